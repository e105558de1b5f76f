"""Figure 4: a sketch of the method."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from cicflow.report.style import COLOURS, GREY, TWO_COLUMNS, new_figure
from cicflow.statistics import Statistics
from cicflow.statistics.cic import pmf_moments

# x, y, radius and the chance of a central, for a made-up patch of halos.
HALOS = np.array(
    [
        [4.6, 5.4, 1.7, 1.0], [7.9, 7.9, 1.05, 1.0], [1.9, 2.0, 0.95, 0.95], [6.3, 2.6, 0.6, 0.6],
        [1.5, 8.3, 0.6, 0.55], [8.6, 4.4, 0.45, 0.3], [4.9, 8.4, 0.42, 0.25], [8.5, 1.3, 0.35, 0.12],
        [1.2, 5.2, 0.35, 0.12], [4.2, 1.2, 0.3, 0.07],
    ]
)  # fmt: skip
CENTRAL, SATELLITE, CYLINDER = COLOURS[:3]
# A geometric distribution, which is drawn for a sample whose table has no counts.
EXAMPLE_PMF = 0.25 * 0.75 ** np.arange(64)


def draw_method(prediction: Statistics) -> Figure:
    """Halos, their weighted placeholders, one cylinder, and the P(N) of ``prediction``."""
    figure = new_figure(TWO_COLUMNS, 2.3)
    halos, placeholders, cylinder, result = figure.subplots(1, 4, width_ratios=[1, 1, 1, 1.15])
    rng = np.random.default_rng(4)
    host = np.repeat(np.arange(len(HALOS)), np.ceil(9 * HALOS[:, 2] ** 3 - 0.8).astype(int))
    turn, reach = (rng.uniform(0, 2 * np.pi, len(host)), HALOS[host, 2] * rng.uniform(0.25, 0.95, len(host)))
    satellites = HALOS[host, :2] + reach[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    for axes, name in (
        (halos, "1. Halos"),
        (placeholders, "2. Weighted placeholders"),
        (cylinder, "3. Count in each cylinder"),
    ):
        axes.set(xlim=(0, 10), ylim=(0, 10), xticks=[], yticks=[], aspect="equal", title=name, anchor="N")
        for x, y, radius, _ in HALOS:
            axes.add_patch(Circle((x, y), radius, facecolor="0.88", edgecolor="0.6", lw=0.5))
    halos.set(xlabel="Across the sky", ylabel="Line of sight")
    _draw_placeholders(placeholders, satellites, np.ones(len(HALOS)), np.ones(len(host)))
    placeholders.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        handletextpad=0,
        columnspacing=0.5,
        borderaxespad=0.1,
    )

    centre, half = np.array([5.5, 5.5]), np.array([1.25, 3.6])
    cylinder.add_patch(
        Rectangle(tuple(centre - half), *(2 * half), fill=False, color=CYLINDER, lw=1.3, zorder=4)
    )
    inside = [
        np.where(np.all(np.abs(p - centre) < half, axis=1), 1, 0.15) for p in (HALOS[:, :2], satellites)
    ]
    _draw_placeholders(cylinder, satellites, *inside)
    cylinder.plot(*centre, "*", color=CYLINDER, ms=9, mec="white", mew=0.4, zorder=5)
    cylinder.set_xlabel(r"Poisson $\ast$ Bernoulli")

    pmf = prediction.get("cic_pmf", EXAMPLE_PMF)
    mean, width = prediction.get("cic_moments", pmf_moments(EXAMPLE_PMF))[:2]
    shown = np.arange(min(int(mean + 3 * width) + 2, len(pmf)))
    result.axvspan(max(mean - width, -0.6), mean + width, color="0.88", lw=0, label="width")
    result.bar(shown, pmf[shown], 0.8, color=CENTRAL)
    result.axvline(mean, color=GREY, ls="--", label="mean")
    result.set(
        xlabel=r"$N_{\rm CiC}$",
        ylabel=r"$P(N_{\rm CiC})$",
        title="4. Weighted sum",
        xlim=(-0.6, shown[-1] + 0.6),
    )
    result.xaxis.get_major_locator().set_params(integer=True)
    result.legend(
        title="best fit" if "cic_pmf" in prediction else "sketch", title_fontsize=8, handlelength=1.2
    )
    return figure


def _draw_placeholders(axes: Axes, satellites: np.ndarray, central_ink: Any, satellite_ink: Any) -> None:
    x, y, _, chance = HALOS.T
    axes.scatter(x, y, s=3 + 32 * chance, c=CENTRAL, alpha=central_ink, lw=0, label="central", zorder=3)
    x, y = satellites.T
    axes.scatter(x, y, s=4, c=SATELLITE, alpha=satellite_ink, lw=0, label="satellite", zorder=2)
