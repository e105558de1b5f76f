"""Figures 5 and 6: posterior contours."""

from collections.abc import Mapping, Sequence
from typing import Any

import corner
import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cicflow.report.results import Results, fit_label, interval, variant_title
from cicflow.report.style import (
    ONE_COLUMN,
    TWO_COLUMNS,
    colour,
    cuts_label,
    literal,
    new_figure,
    parameter_label,
)

LEVELS = (0.68, 0.95)
BINS = 30
CONTOURS: dict[str, Any] = {
    "levels": LEVELS,
    "smooth": 1.6,
    "plot_datapoints": False,
    "plot_density": False,
    "quiet": True,
}
TRUTH = Line2D([], [], color="black", marker="s", ms=3.5, lw=0.8, label="truth")


def draw_corner(results: Results) -> Figure:
    """The main fit of the focus sample, with logM0 in place of Q_0."""
    sample, fit = results.focus, results.focus.main_fit
    names = ["logM0" if name == "Q_0" and "logM0" in fit.best else name for name in fit.names]
    samples = fit.samples()
    side = min(TWO_COLUMNS, 1.6 + len(names))
    figure = Figure(figsize=(side, side))
    corner.corner(
        np.column_stack([samples[name] for name in names]),
        fig=figure,
        bins=BINS,
        range=[_span([samples[name]], sample.truth.get(name)) for name in names],
        labels=[parameter_label(name, results.labels) for name in names],
        truths=[sample.truth.get(name) for name in names] if sample.truth else None,
        truth_color="black",
        color=colour(0),
        max_n_ticks=3,
        labelpad=0.12,
        **CONTOURS,
        **_fills(colour(0)),
    )
    for axes, name in zip(figure.axes[:: len(names) + 1], names, strict=True):
        low, median, high = interval(samples[name])
        axes.set_title(f"${median:.2f}^{{+{high - median:.2f}}}_{{-{median - low:.2f}}}$")
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_locator(), MaxNLocator):
                axis.set_major_locator(MaxNLocator(4, prune="both", steps=[1, 2, 5, 10]))
        for line in axes.lines:
            line.set(linewidth=0.7, markersize=3)
    variant = variant_title(next(iter(sample.fits))[0])
    handles = [
        Line2D([], [], color=colour(0), lw=5, alpha=0.6, label=fit_label(f"{variant}: 68% and 95%", fit))
    ]
    cuts = cuts_label(sample.z_range, sample.mag_max, sample.where)
    title = f"{literal(sample.name)}\n{cuts}\n{fit.likelihood} likelihood"
    figure.legend(
        handles=handles + [TRUTH] * bool(sample.truth),
        title=title,
        loc="upper right" if len(names) > 2 else "upper left",
        bbox_to_anchor=(0.95, 0.95),
        fontsize=9,
    )
    return figure


def draw_assembly_bias(results: Results) -> Figure:
    """A_cen against A_sat with and without CiC; without those, the last two free parameters."""
    sample = results.focus
    free = sample.main_fit.names
    names = sorted(free, key=lambda name: name in ("A_cen", "A_sat"))[-2:]
    fits = [sample.main_fit] + [
        fit for fit in [sample.variant("no_cic")] if fit and fit is not sample.main_fit
    ]
    titles = {"n": "$n$", "wp": r"$w_{\rm p}$", "cic_pmf": r"$P(N_{\rm CiC})$", "cic_moments": "CiC moments"}
    titles |= {f"xi_{order}": rf"$\xi_{order}$" for order in (0, 2, 4)}
    posteriors = {
        fit_label(", ".join(titles.get(n, n) for n in fit.statistics), fit): fit.samples() for fit in fits
    }
    return draw_contours(
        posteriors,
        names,
        results.labels,
        sample.truth,
        cuts_label(sample.z_range, sample.mag_max, sample.where),
    )


def draw_contours(
    posteriors: Mapping[str, Mapping[str, np.ndarray]],
    names: Sequence[str],
    labels: Mapping[str, str],
    truth: Mapping[str, float],
    title: str,
) -> Figure:
    """68% and 95% contours of two parameters, the first posterior filled; of one, its histograms."""
    figure = new_figure(ONE_COLUMN, 3.5 + 0.12 * len(posteriors))
    axes = figure.subplots()
    spans = [
        (-1, 1)
        if name in ("A_cen", "A_sat")
        else _span([p[name] for p in posteriors.values()], truth.get(name))
        for name in names
    ]
    handles = []
    for number, (label, samples) in enumerate(posteriors.items()):
        dashes = ["-", "--", "-."][number % 3]
        if len(names) == 1:
            axes.hist(
                samples[names[0]],
                BINS,
                range=spans[0],
                density=True,
                histtype="step",
                color=colour(number),
                ls=dashes,
            )
        else:
            look = _fills(colour(number)) if number == 0 else {"no_fill_contours": True}
            lines = {"linestyles": dashes, "linewidths": [0.7, 1.3], "zorder": 3}
            corner.hist2d(
                *(samples[name] for name in names),
                ax=axes,
                bins=BINS,
                range=spans,
                color=colour(number),
                # A posterior that fills the panel has few samples in each bin.
                **CONTOURS | {"smooth": max(CONTOURS["smooth"], 0.4 * BINS * _spread(samples, names, spans))},
                **look | {"contour_kwargs": lines},
            )
        handles.append(Line2D([], [], color=colour(number), ls=dashes, label=label))
    if all(name in truth for name in names):
        axes.plot(
            *[*(truth[name] for name in names), 0][:2], "s", color="black", ms=4, zorder=5, clip_on=False
        )
        handles.append(Line2D([], [], color="black", marker="s", ms=4, ls="", label="truth"))
    for name, draw_zero in zip(names, (axes.axvline, axes.axhline), strict=False):
        if name in ("A_cen", "A_sat"):
            draw_zero(0, color="0.6", lw=0.6, ls=":")
    axis_labels = [*(parameter_label(name, labels) for name in names), "Posterior density"]
    axes.set(xlabel=axis_labels[0], ylabel=axis_labels[1], title=title)
    axes.locator_params(nbins=5)
    figure.legend(handles=handles, loc="outside lower center", ncols=2, columnspacing=1)
    return figure


def _spread(samples: Mapping[str, np.ndarray], names: Sequence[str], spans: Sequence[Any]) -> float:
    return min(samples[name].std() / np.ptp(span) for name, span in zip(names, spans, strict=True))


def _fills(shade: str) -> dict[str, Any]:
    colours = [to_rgba(shade, alpha) for alpha in (0, 0.25, 0.55)]
    return {
        "fill_contours": True,
        "contourf_kwargs": {"colors": colours},
        "contour_kwargs": {"linewidths": 0.7},
    }


def _span(chains: Sequence[np.ndarray], truth: float | None) -> tuple[float, float]:
    ends = [*np.percentile(np.concatenate(chains), [0.05, 99.95]), *([] if truth is None else [truth])]
    margin = 0.03 * np.ptp(ends) + 1e-9
    return min(ends) - margin, max(ends) + margin
