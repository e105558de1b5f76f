from cicflow.pipeline.job import log, running
from cicflow.report.coverage import ORIGIN
from cicflow.report.fibre_figure import draw_fibres
from cicflow.report.style import save
from cicflow.storage import write_text
from cicflow.validation.tiled_bias import study_tiled_bias

with running(snakemake) as job:
    frame, calibration = study_tiled_bias(**job.settings)
    write_text(snakemake.output.table, frame.to_csv(index=False, float_format="%.4g"))
    save(draw_fibres([calibration]), snakemake.output.figure, ORIGIN)
    log.info("Shifts, in errors:\n%s", frame.round(3).to_string(index=False))
