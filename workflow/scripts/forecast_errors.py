from pathlib import Path

import pandas as pd

from cicflow.pipeline.job import log, running
from cicflow import load
from cicflow.inference.forecast import compare_choices
from cicflow.model.hod.user_file import import_occupation
from cicflow.report.forecast import draw_forecast, forecast_latex
from cicflow.report.results import origin
from cicflow.report.style import save
from cicflow.report.tables import as_csv
from cicflow.storage import write_text

with running(snakemake, digest_inputs=False) as job:
    settings, files, frames = job.settings, snakemake.input, []
    errors = {Path(path).parent: load(path) for path in files.errors}
    for options, table_file, data_file in zip(settings["samples"], files.tables, files.observed, strict=True):
        table, observed = (
            load(table_file, occupation=import_occupation(settings["occupation"])),
            load(data_file),
        )
        rows = compare_choices(table, observed, errors.get(Path(table_file).parent), **options)
        label = origin(observed.synthetic, table.synthetic)
        frames.append(pd.DataFrame(rows).assign(origin=label or "observed"))
    frame = pd.concat(frames)
    write_text(snakemake.output.table[0], forecast_latex(frame, settings["labels"], label))
    write_text(snakemake.output.table[1], as_csv(frame))
    save(
        draw_forecast(frame[frame["sample"] == settings["focus"]], settings["labels"]),
        snakemake.output.figure,
        label,
    )
    log.info("%d forecasts", len(frame.groupby(["sample", "choice", "satellites", "volume_ratio"])))
