import json
from pathlib import Path

from cicflow.pipeline.job import log, running
from cicflow.report import latex, tables
from cicflow.report.results import load_results
from cicflow.storage import FORMAT_VERSION, write_text

with running(snakemake) as job:
    results = load_results(job.settings)
    samples, fits = tables.samples_table(results), tables.best_fits_table(results)
    constraints, published = tables.constraints_table(results), tables.published_table(results)
    made = {
        "samples": (samples, latex.samples_latex(samples, results)),
        "best_fits": (fits, latex.best_fits_latex(fits, results)),
        "constraints": (constraints, latex.constraints_latex(constraints, fits, results)),
    }
    derived = tables.derived_table(results)
    made["derived"] = (derived, latex.derived_latex(derived, results))
    if len(published):
        made["published"] = (published, latex.published_latex(published, results))
        log.info("Published values beside this run's:\n%s", published.to_string(index=False))
    folder = Path(snakemake.output.document).parent
    for name, (frame, source) in made.items():
        write_text(folder / f"{name}.csv", tables.as_csv(frame))
        write_text(folder / f"{name}.tex", source)
    write_text(snakemake.output.document, latex.document(source for _, source in made.values()))
    provenance = {"format_version": FORMAT_VERSION} | job.provenance
    write_text(snakemake.output.provenance, json.dumps(provenance, indent=1))
