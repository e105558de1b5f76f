"""The forecast's table and figure."""

import textwrap
from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cicflow.report.latex import number, table_float, text
from cicflow.report.style import TWO_COLUMNS, colour, literal, new_figure, parameter_label

COLUMNS = 4
CASE = ["choice", "satellites", "volume_ratio"]


def forecast_latex(frame: pd.DataFrame, labels: Mapping[str, str], origin: str) -> str:
    """From the rows of `compare_choices`."""
    names, blocks = list(dict.fromkeys(frame["parameter"])), []
    for sample, own in frame.groupby("sample", sort=False):
        rows: list[list[str]] = []
        for (choice, satellites, ratio), case in own.groupby(CASE, sort=False):
            errors = case.set_index("parameter")["error"]
            about = ["" if rows else text(sample), text(choice), satellites, number(ratio, "g")]
            rows.append(about + [number(errors.get(name), ".3f") for name in names])
        blocks.append(rows)
    header = [
        "Sample",
        "Statistics",
        "Satellites",
        "Volume",
        *(labels.get(name) or text(name) for name in names),
    ]
    caption = (
        "Forecast errors, each marginalised over the other parameters. Volumes are over the survey's own."
    )
    return table_float("forecast", caption, header, blocks, origin)


def draw_forecast(frame: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    """One sample's rows of `compare_choices`: a panel for each parameter, and a row for each choice."""
    names, choices = (list(dict.fromkeys(frame[column])) for column in ("parameter", "choice"))
    forms, ratios = (list(dict.fromkeys(frame[column])) for column in CASE[1:])
    rows = -(-len(names) // COLUMNS)
    figure = new_figure(TWO_COLUMNS, 0.5 + rows * (0.6 + 0.3 * len(choices)))
    grid = figure.subplots(rows, min(COLUMNS, len(names)), sharey=True, squeeze=False).ravel()
    handles, cases = {}, list(product(forms, ratios))
    for axes, name in zip(grid, names, strict=False):
        for (form, ratio), nudge in zip(
            cases, 0.12 * (np.arange(len(cases)) - (len(cases) - 1) / 2), strict=True
        ):
            own = frame[
                (frame.parameter == name) & (frame.satellites == form) & (frame.volume_ratio == ratio)
            ]
            shade, label = colour(ratios.index(ratio)), rf"{ratio:g} $\times$ the volume, satellites {form}"
            places = np.array([choices.index(each) for each in own.choice]) + nudge
            face = shade if form == "fixed" else "white"
            (handles[label],) = axes.plot(own.error, places, "o", ms=3.5, color=shade, mfc=face, label=label)
        axes.set_xlabel(f"Error of {parameter_label(name, labels)}")
        axes.set_xlim(0, 1.1 * frame.error[frame.parameter == name].max())
        axes.grid(axis="y", color="0.9", lw=0.5)
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    grid[0].set_yticks(range(len(choices)), [literal(textwrap.fill(each, 26)) for each in choices])
    grid[0].set_ylim(len(choices) - 0.5, -0.5)
    figure.legend(handles=handles.values(), loc="outside lower center", ncols=2)
    return figure
