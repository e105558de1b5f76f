from cicflow.pipeline.job import running
from cicflow.catalogs.surveys.mask import write_mask_randoms

with running(snakemake) as job:
    write_mask_randoms(snakemake.output[0], **job.settings)
