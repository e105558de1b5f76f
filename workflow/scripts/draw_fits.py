from cicflow.pipeline.job import running
from cicflow.model.hod.extras import EXTRAS
from cicflow.prediction.table import Table
from cicflow.report.best_fit_figure import draw_best_fits, draw_predictive
from cicflow.report.results import load_results
from cicflow.report.style import save

with running(snakemake, digest_inputs=False) as job:
    results, files = load_results(job.settings), snakemake.output
    truths = []
    for sample, path in zip(results.samples, snakemake.input.tables, strict=True):
        # The truth is the paper's HOD, which a table made for another cannot predict.
        if sample.truth and job.settings["occupation"] == "zheng":
            table = Table.load(path).for_sample(None, sample.observed.selection)
            extras = {name: each.typical for name, each in EXTRAS.items() if name in table.range}
            truths.append(table.predict({name: [value] for name, value in (extras | sample.truth).items()}))
        else:
            truths.append(None)
    save(draw_best_fits(results, truths), files.best_fits, results.origin)
    save(draw_predictive(results), files.predictive, results.origin)
