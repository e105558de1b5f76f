from cicflow.pipeline.job import running
from cicflow import read_upweights

with running(snakemake) as job:
    read_upweights(**job.settings).save(snakemake.output[0], job.provenance)
