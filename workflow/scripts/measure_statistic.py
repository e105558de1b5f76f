from cicflow.pipeline.job import log, running
from cicflow import InputError, load
from cicflow.catalogs.surveys.survey import Survey
from cicflow.measurement.measure import estimator
from cicflow.samples.observing import Observing
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import pair_visibility
from cicflow.statistics import StatisticSet
from cicflow.statistics.statistic import Counts

with running(snakemake) as job:
    files, options = snakemake.input, dict(job.settings["options"])
    options["upweights"] = next(map(load, files.upweights), None)
    statistic = StatisticSet.of(options)[snakemake.wildcards.statistic]
    survey, sample = Survey.load(files.survey), Sample.load(files.sample)
    try:
        estimate = estimator(statistic, Observing(survey, sample, job.settings["seed"]), options)
        counts = estimate(sample, pair_visibility(survey.galaxies))
    except InputError as error:
        if not job.settings["may_fail"]:
            raise
        log.warning("%s is not measured, and no fit needs it. %s", statistic.name, error)
        counts = Counts({})
    counts.save(snakemake.output[0], job.provenance)
