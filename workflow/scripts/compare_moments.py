from cicflow.pipeline.job import running
from cicflow.catalogs.halos.simulation import Halos
from cicflow.validation.moments import compare_moments

with running(snakemake) as job:
    options = dict(job.settings)
    halos = Halos.load(snakemake.input.halos).cropped(options.pop("box_size"))
    compare_moments(halos, **options).save(snakemake.output[0], job.provenance)
