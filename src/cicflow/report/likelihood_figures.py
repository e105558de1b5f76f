"""The two likelihoods' posteriors together, and the mocks' errors beside the jackknife's."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from cicflow.report.panels import panel_grid
from cicflow.report.results import Results, fit_label
from cicflow.report.style import TWO_COLUMNS, colour, literal, new_figure, parameter_label

COLUMNS = 4
# Entries with larger errors hold too few galaxies for either estimate to mean much.
MAX_PERCENT = 100


def draw_likelihoods(results: Results) -> Figure:
    """Medians with 68% and 95% intervals, for each sample's first variant."""
    names = results.focus.main_fit.names
    samples, rows = results.samples, -(-len(names) // COLUMNS)
    figure = new_figure(TWO_COLUMNS, 0.4 + rows * (0.7 + 0.3 * len(samples)))
    grid = figure.subplots(rows, min(COLUMNS, len(names)), sharey=True, squeeze=False).ravel()
    handles = {}
    for place, sample in enumerate(samples):
        variant = next(iter(sample.fits))[0]
        fits = [fit for key, fit in sample.fits.items() if key[0] == variant]
        for number, fit in enumerate(fits):
            y, values = place + 0.3 * (number - (len(fits) - 1) / 2), fit.samples()
            look: dict[str, Any] = {"color": colour(number), "marker": "os"[number], "ms": 4}
            look["mfc"] = colour(number) if fit.converged and not fit.rejected else "white"
            label = fit_label(f"{fit.likelihood} likelihood", fit)
            handles[label] = Line2D([], [], label=label, **look)
            for axes, name in zip(grid, names, strict=False):
                ends = np.percentile(values[name], [2.5, 16, 50, 84, 97.5])
                axes.hlines([y, y], ends[:2], ends[:2:-1], colour(number), linewidths=[0.7, 2.2])
                axes.plot(ends[2], y, **look)
        for axes, name in zip(grid, names, strict=False):
            if name in sample.truth:
                axes.vlines(sample.truth[name], place - 0.4, place + 0.4, "black", linewidths=0.8)
                handles["truth"] = Line2D([], [], color="black", marker="|", ms=8, ls="", label="truth")
    for axes, name in zip(grid, names, strict=False):
        axes.set_xlabel(parameter_label(name, results.labels))
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    grid[0].set_yticks(range(len(samples)), [literal(sample.name) for sample in samples])
    grid[0].set_ylim(len(samples) - 0.5, -0.5)
    figure.legend(handles=[handles[label] for label in sorted(handles)], loc="outside lower center", ncols=2)
    return figure


def draw_errors(results: Results) -> Figure:
    """A row for each measured sample: each statistic's errors, over the mocks' or the data's values."""
    samples = [sample for sample in results.samples if sample.errors]
    figure, grid = panel_grid(samples, 1.7, residuals=False)
    for sample, row in zip(samples, grid, strict=True):
        model, observed = sample.errors, sample.observed
        assert model and model.mock_errors is not None
        scale = 100 / np.abs(model.expected).clip(1e-30)
        scale[(scale * model.mock_errors > MAX_PERCENT) | (model.mock_errors == 0)] = np.nan
        for _, block, x, _, axes, _ in row:
            name = block.name
            if name in observed.names:
                rows, jackknife = observed.rows([name]), np.sqrt(np.diag(observed.covariance))
                x = x if len(x) == len(rows) else x[1:2]
                axes.plot(
                    x, (scale * model.mock_errors)[rows], "-o", ms=3, color=colour(0), label="mock surveys"
                )
                axes.plot(
                    x, (scale * jackknife)[rows], "s", ms=3.5, mfc="none", color=colour(1), label="jackknife"
                )
            axes.set(yscale="log", ylabel=f"Error of {name} [%]", ylim=(0.3, 1.5 * MAX_PERCENT))
            axes.yaxis.set(
                major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_formatter=NullFormatter()
            )
        note = f"fitted with: {model.source},\n{model.dof:.0f} degrees of freedom"
        row[-1].axes.text(0.97, 0.05, note, size=6.5, ha="right", transform=row[-1].axes.transAxes)
    figure.legend(*grid[0][0].axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
