"""The data as they were fitted: with the best fits (Figure 7), and with the posterior predictive bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cicflow.randomness import stream
from cicflow.report.panels import Panel, panel_grid
from cicflow.report.results import Results, SampleResults, fit_label, variant_title
from cicflow.report.style import colour
from cicflow.statistics import Statistics

BAND = "0.78"
DASHES = ("-", "--", ":", "-.")
ROW_HEIGHT = 2.4  # inches
# Draws of the data's noise for each draw from the posterior.
NOISE_DRAWS = 50


def draw_best_fits(results: Results, truths: Sequence[Statistics | None]) -> Figure:
    """For each sample and statistic: the data as a 1-sigma band, the best fits, and their residuals below.

    ``truths`` are the predictions at each sample's true parameters, where those are known.
    """
    figure, grid = panel_grid(results.samples, ROW_HEIGHT, residuals=True)
    for sample, truth, panels in zip(results.samples, truths, grid, strict=True):
        fits = {variant_title(name): fit for name, _ in sample.fits if (fit := sample.variant(name))}
        curves: list[tuple[Statistics, dict[str, Any]]] = [
            (fit.prediction, {"color": colour(n), "ls": DASHES[n % len(DASHES)], "label": title})
            for n, (title, fit) in enumerate(fits.items())
        ]
        curves += [(truth, {"color": "black", "lw": 0.6, "label": "true HOD"})] if truth else []
        for panel in panels:
            (_, block, x, scale, axes, below), (value, error) = panel, _data(sample, panel)
            band = (scale * (value - error), scale * (value + error))
            axes.fill_between(x, *band, color=BAND, lw=0, label=r"data as fitted, $1\sigma$")
            below.axhspan(-1, 1, color=BAND, lw=0)
            for prediction, look in curves:
                model = np.broadcast_to(np.ravel(block.entries(prediction[block.name])), x.shape)
                axes.plot(x, scale * model, **look)
                below.plot(x, (model - value) / error, **look)
        notes = [fit_label(f"{title}: $p$ = {fit.p_value:.2g}", fit) for title, fit in fits.items()]
        panels[-1].axes.text(0.03, 0.06, "\n".join(notes), size=6.5, transform=panels[-1].axes.transAxes)
    return _finished(figure, grid)


def draw_predictive(results: Results) -> Figure:
    """The data against what the main fit's posterior predicts that a survey like this one would measure."""
    (figure, grid), rng = (
        panel_grid(results.samples, ROW_HEIGHT, residuals=True),
        stream(0, "predictive noise"),
    )
    for sample, panels in zip(results.samples, grid, strict=True):
        assert sample.main_fit.predictive
        for panel in panels:
            (_, block, x, scale, axes, below), (value, error) = panel, _data(sample, panel)
            model = np.repeat(block.entries(sample.main_fit.predictive[block.name]), NOISE_DRAWS, axis=0)
            noisy = model + np.nan_to_num(error)[: len(block)] * rng.standard_normal(model.shape)
            *bands, middle = np.broadcast_to(
                np.percentile(noisy, [2.5, 97.5, 16, 84, 50], axis=0), (5, len(x))
            )
            for ends, alpha, share in ((np.array(bands[:2]), 0.18, 95), (np.array(bands[2:]), 0.35, 68)):
                look = {"color": colour(0), "alpha": alpha, "lw": 0}
                axes.fill_between(x, *(scale * ends), **look, label=f"predicted, {share}%")
                below.fill_between(x, *((ends - middle) / error), **look)
            # n is drawn across its panel, and has a single point.
            shown = slice(None) if len(x) == len(block) else slice(1, 2)
            axes.plot(x[shown], (scale * value)[shown], "o", color="black", ms=2.5, label="data as fitted")
            below.plot(x[shown], ((value - middle) / error)[shown], "o", color="black", ms=2.5)
        note = fit_label(f"$p$ = {sample.main_fit.p_value:.2g}", sample.main_fit)
        panels[-1].axes.text(0.03, 0.06, note, size=6.5, transform=panels[-1].axes.transAxes)
    return _finished(figure, grid)


def _data(sample: SampleResults, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The values and errors to draw, or NaN. It marks on the panel whatever the main fit left out."""
    (statistic, block, x, _, axes, below), fit, observed = panel, sample.main_fit, sample.observed
    # Moments stand for the P(N) that is drawn; thinned counts have a panel of their own.
    like = [each.name for each in statistic.blocks if each.is_fibre_robust == block.is_fibre_robust]
    if not set(like) & set(fit.statistics):
        axes.text(0.97, 0.95, "not fitted", size=6.5, ha="right", va="top", transform=axes.transAxes)
    elif block.name in fit.statistics and fit.is_fitted is not None:
        is_cut = ~fit.is_fitted[observed.statistics.rows([block.name], fit.statistics)]
        if is_cut.any():
            below.plot(
                x[is_cut], [0.1] * is_cut.sum(), "x", color="0.4", ms=3, transform=below.get_xaxis_transform()
            )
            axes.plot([], [], "x", color="0.4", ms=3, label="cut from the fit")
    if block.name not in observed.names:
        return np.full(x.shape, np.nan), np.full(x.shape, np.nan)
    value, error = (
        np.broadcast_to(each[observed.rows([block.name])], x.shape) for each in sample.as_fitted()
    )
    return value, np.where(error > 0, error, np.nan)


def _finished(figure: Figure, grid: list[list[Panel]]) -> Figure:
    entries: dict[str, Any] = {}
    for panel in (panel for panels in grid for panel in panels):
        reach = np.clip(np.abs(panel.below.get_ylim()).max(), 3, 10)
        panel.below.set_ylim(-reach, reach)
        entries |= {
            label: handle for handle, label in zip(*panel.axes.get_legend_handles_labels(), strict=True)
        }
    figure.legend(handles=entries.values(), loc="outside lower center", ncols=5)
    return figure
