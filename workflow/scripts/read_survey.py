from cicflow.pipeline.job import running
from cicflow import read_survey

with running(snakemake) as job:
    read_survey(**job.settings).save(snakemake.output[0], job.provenance)
