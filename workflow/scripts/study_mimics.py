import pandas as pd

from cicflow.pipeline.job import log, running
from cicflow.storage import write_text
from cicflow.validation.mimics import study_mimics

with running(snakemake) as job:
    frame = pd.DataFrame(study_mimics(**job.settings))
    write_text(snakemake.output[0], frame.to_csv(index=False, float_format="%.4g"))
    log.info("\n%s", frame.round(3).to_string(index=False))
