from cicflow.pipeline.job import running
from cicflow.validation.tiled_coverage import cover_tiled_batch

with running(snakemake) as job:
    cover_tiled_batch(int(snakemake.wildcards.batch), **job.settings).save(
        snakemake.output[0], job.provenance
    )
