from cicflow.pipeline.job import running
from cicflow.catalogs.halos.simulation import Halos
from cicflow.measurement.observed import Observed
from cicflow.validation.chains import compare_chains

with running(snakemake) as job:
    options = dict(job.settings)
    halos = Halos.load(snakemake.input.halos).cropped(options.pop("box_size"))
    observed = Observed.load(snakemake.input.observed[0])
    compare_chains(halos, observed, **options).save(snakemake.output[0], job.provenance)
