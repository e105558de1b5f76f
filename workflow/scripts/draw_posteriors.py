from cicflow.pipeline.job import running
from cicflow.model.hod.user_file import import_occupation
from cicflow.report.fibre_figure import draw_fibres
from cicflow.report.likelihood_figures import draw_errors, draw_likelihoods
from cicflow.report.method_figure import draw_method
from cicflow.report.occupation_figure import draw_occupation
from cicflow.report.posterior_figures import draw_assembly_bias, draw_corner
from cicflow.report.results import load_results
from cicflow.report.style import save
from cicflow.report.trend_figure import draw_trends

with running(snakemake, digest_inputs=False) as job:
    results, files = load_results(job.settings), snakemake.output
    save(draw_method(results.focus.main_fit.prediction), files.method, results.origin)
    save(draw_corner(results), files.corner, results.origin)
    save(draw_assembly_bias(results), files.assembly_bias, results.origin)
    save(draw_likelihoods(results), files.likelihoods, results.origin)
    if files.errors:
        save(draw_errors(results), files.errors, results.origin)
    if files.fibres:
        save(draw_fibres(results.calibrations), files.fibres, results.origin)
    occupation = import_occupation(job.settings["occupation"])
    save(draw_occupation(results, occupation), files.occupation, results.origin)
    save(draw_trends(results, occupation), files.trends, results.origin)
