from cicflow.pipeline.job import running
from cicflow.catalogs.surveys.survey import Survey
from cicflow.report.results import origin
from cicflow.report.style import save
from cicflow.report.survey_figures import draw_footprint, draw_samples
from cicflow.samples.sample import Sample
from cicflow.statistics.statistic import Counts

with running(snakemake, digest_inputs=False) as job:
    survey = Survey.load(snakemake.input.survey)
    shown = (Sample.load(snakemake.input.sample[0]), Counts.load(snakemake.input.cylinders[0]))
    label = origin(survey.synthetic, False)
    save(draw_footprint(survey, *shown, job.settings["min_f_rand"]), snakemake.output.footprint, label)
    save(draw_samples(survey, job.settings["samples"]), snakemake.output.samples, label)
