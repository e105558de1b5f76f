from cicflow.pipeline.job import log, running
from cicflow.measurement.assembly import assemble
from cicflow.measurement.observed import Observed
from cicflow.samples.sample import Sample
from cicflow.statistics import StatisticSet
from cicflow.statistics.statistic import Counts

with running(snakemake) as job:
    counts = dict(zip(job.settings, map(Counts.load, snakemake.input.counts), strict=True))
    settings = {key: value for options in job.settings.values() for key, value in options.items()}
    measurement = assemble(Sample.load(snakemake.input.sample), StatisticSet.of(settings), counts, settings)
    measurement.save(snakemake.output.measurement, job.provenance)
    Observed.of(measurement).save(snakemake.output.observed, job.provenance)
    log.info("n = %.4g (h/Mpc)^3, from %d galaxies", measurement.n, measurement.galaxies)
