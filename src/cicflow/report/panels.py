"""The layout of figures that have a panel for each statistic of each sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cicflow.report.results import SampleResults
from cicflow.report.style import TWO_COLUMNS, cuts_label, literal, new_figure
from cicflow.statistics.statistic import Block, Statistic

COLUMNS = 3
# Of the column for n, and of the row of residuals, over the usual panel's.
NARROW, LOW = 0.3, 0.4


class Panel(NamedTuple):
    """One block of one sample, with its axes labelled."""

    statistic: Statistic
    block: Block
    x: np.ndarray  # where to draw the entries
    scale: Any  # what to multiply them by
    axes: Any
    below: Any  # for residuals, if there are any


def panel_grid(
    samples: Sequence[SampleResults], height: float, residuals: bool
) -> tuple[Figure, list[list[Panel]]]:
    """A titled row of so many inches for each sample, or more rows if it has many statistics."""
    wide = [sum(block.name != "n" for _, block in sample.panels) for sample in samples]
    # As few as fill the same number of rows.
    columns = int(np.ceil(max(*wide, 1) / np.ceil(max(*wide, 1) / COLUMNS)))
    has_n = any("n" in each.observed.names for each in samples)
    starts, step = np.cumsum([0, *(max(-(-count // columns), 1) for count in wide)]), 1 + residuals
    figure = new_figure(TWO_COLUMNS, 0.5 + height * starts[-1])
    grid = figure.add_gridspec(
        step * starts[-1],
        has_n + columns,
        width_ratios=[NARROW] * has_n + [1] * columns,
        height_ratios=[1, LOW][:step] * starts[-1],
    )
    by_sample = []
    for sample, start in zip(samples, starts, strict=False):
        panels = []
        for number, (statistic, block) in enumerate(sample.panels, -("n" in sample.observed.names)):
            row, column = (start, 0) if number < 0 else (start + number // columns, has_n + number % columns)
            axes = figure.add_subplot(grid[step * row, column])
            below = figure.add_subplot(grid[step * row + 1, column], sharex=axes) if residuals else None
            x, scale = statistic.code("draw").panel(statistic, block, axes)
            panels.append(Panel(statistic, block, x, scale, axes, below))
            if below:
                below.set(xlabel=axes.get_xlabel(), ylabel=r"Residual [$\sigma$]" if not column else "")
                axes.set_xlabel("")
                axes.tick_params(labelbottom=False)
        title = f"{literal(sample.name)}: {cuts_label(sample.z_range, sample.mag_max, sample.where)}"
        panels[min("n" in sample.observed.names, len(panels) - 1)].axes.set_title(title, loc="left", pad=3)
        by_sample.append(panels)
    return figure, by_sample
