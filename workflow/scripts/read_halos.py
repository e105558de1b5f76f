from cicflow.pipeline.job import running
from cicflow import read_halos

with running(snakemake) as job:
    read_halos(**job.settings).save(snakemake.output[0], job.provenance)
