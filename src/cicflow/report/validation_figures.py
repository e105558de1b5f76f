"""Figures 10 and 11: the predictors against halotools mocks."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from cicflow.model.hod import DECORATED
from cicflow.report.posterior_figures import draw_contours
from cicflow.report.style import MPC, TWO_COLUMNS, colour, new_figure
from cicflow.validation.results import ChainComparison, MomentComparison


def draw_accuracy(comparison: MomentComparison) -> Figure:
    """Each moment's departure from that of all mocks together, against W_max and against run time."""
    figure = new_figure(TWO_COLUMNS, 7.4)
    grid = figure.subplots(comparison.mocks.shape[1], 2, sharex="col", sharey="row")
    mocks, placeholders, exact = (
        100 * (m / comparison.pooled - 1)
        for m in (comparison.mocks, comparison.placeholders, comparison.exact)
    )
    for order, (by_weight, by_time) in enumerate(grid):
        for axes in (by_weight, by_time):
            scatter = mocks[:, order].std(ddof=1)
            axes.axhspan(-scatter, scatter, color="0.87", lw=0, label="scatter of one mock")
            axes.axhline(0, color="0.55", lw=0.5)
            for number, quantile in enumerate(comparison.min_quantiles):
                x = comparison.max_weights if axes is by_weight else comparison.placeholder_seconds[number]
                values = placeholders[number, :, :, order]
                middle, spread = values.mean(axis=1), values.std(axis=1, ddof=1)
                label = rf"$Q_{{\rm min}} = 10^{{{np.log10(quantile):.0f}}}$"
                axes.plot(
                    x, middle, marker="osD^"[number % 4], ms=2.8, color=colour(number), lw=0.9, label=label
                )
                axes.fill_between(x, middle - spread, middle + spread, color=colour(number), alpha=0.13, lw=0)
            axes.set_xscale("log")
        middle, spread = exact[:, order].mean(), exact[:, order].std(ddof=1)
        by_weight.axhline(middle, color="black", ls="--", lw=0.9, label="exact predictor")
        by_time.errorbar(
            comparison.exact_seconds,
            middle,
            spread,
            marker="*",
            color="black",
            ms=8,
            capsize=2,
            ls="",
            label="exact predictor",
            zorder=5,
        )
        by_time.axvline(comparison.mock_seconds, color="0.4", ls=":", lw=0.9, label="time of one mock")
        by_weight.set_ylabel(rf"$\Delta$CiC$_{order + 1}$ [%]")
    grid[-1, 0].set(xlabel=r"$W_{\rm max}$", xlim=(1.1, 0.008))
    grid[-1, 0].xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    grid[-1, 1].set_xlabel("Seconds per prediction")
    figure.legend(*grid[0, 1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(
        f"{len(mocks)} halotools mocks and {len(exact)} tabulations, "
        f"in a box of {comparison.box_size:g} {MPC}",
        size=9,
    )
    return figure


def draw_chains(comparison: ChainComparison) -> Figure:
    """A_cen against A_sat for each way of predicting CiC, at the same number of trial points."""
    posteriors = {
        f"{method} ({accepted:.0%} accepted)": dict(
            zip(comparison.names, chain.reshape(-1, chain.shape[-1]).T, strict=True)
        )
        for method, chain, accepted in zip(
            comparison.methods, comparison.chains, comparison.acceptance, strict=True
        )
    }
    title = (
        f"{comparison.chains[0, :, :, 0].size:,} trial points each, in a box of {comparison.box_size:g} {MPC}"
    )
    return draw_contours(posteriors, ["A_cen", "A_sat"], DECORATED.labels, comparison.truth, title)
