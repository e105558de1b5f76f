from cicflow.pipeline.job import running
from cicflow import read_data_vector

with running(snakemake) as job:
    read_data_vector(**job.settings).save(snakemake.output[0], job.provenance)
