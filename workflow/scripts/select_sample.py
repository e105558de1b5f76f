from dataclasses import replace

from cicflow.pipeline.job import log, running
from cicflow.catalogs.surveys.survey import Survey
from cicflow.cosmology import Cosmology
from cicflow.samples.sample import select_sample

with running(snakemake) as job:
    options = job.settings | {"cosmology": Cosmology(job.settings["cosmology"])}
    survey = Survey.load(snakemake.input.survey[0])
    # The run's folder may have moved since the survey was read.
    files = {key: list(snakemake.input[key]) for key in ("galaxies", "fastspecfit")}
    sample = select_sample(replace(survey, sources=survey.sources | files), **options)
    sample.save(snakemake.output[0], job.provenance)
    log.info("%d galaxies", sample.is_member.sum())
