"""Figure 8: the HOD against the magnitude threshold."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cicflow.model.hod import DECORATED, Occupation
from cicflow.report.occupation_figure import LOG_MASSES, mean_occupations
from cicflow.report.results import Results, fit_label, interval
from cicflow.report.style import TWO_COLUMNS, colour, cuts_label, literal, new_figure, parameter_label

HOLDING = {"one satellite": 1, "two satellites": 2}
MARKERS = "osD^v"


def draw_trends(results: Results, occupation: Occupation) -> Figure:
    """Medians and 68% intervals, with each redshift range under a marker of its own."""
    fitted = results.parameters
    panels = [*([name] for name in fitted if name in ("logMmin", "sigma_logM")), list(HOLDING)]
    if biases := [name for name in fitted if name in ("A_cen", "A_sat")]:
        panels.append(biases)
    panels += [[name] for name in fitted if name not in DECORATED.labels]
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = -(-len(panels) // columns)
    figure = new_figure(TWO_COLUMNS, 0.5 + 2.1 * rows)
    grid = [figure.add_subplot(rows, columns, number + 1) for number in range(len(panels))]

    thresholds = [sample.mag_max for sample in results.samples]
    places = np.arange(len(thresholds), dtype=float) if None in thresholds else np.array(thresholds, float)
    nudge = 0.035 * (np.ptp(places) or 1)
    shells = list(dict.fromkeys(tuple(sample.z_range) for sample in results.samples))
    for sample, place in zip(results.samples, places, strict=True):
        shell = shells.index(tuple(sample.z_range))
        values, truth = _quantities(sample.main_fit.samples(), sample.truth, occupation)
        for axes, names in zip(grid, panels, strict=True):
            for number, name in enumerate(names):
                x = place - nudge * (number + 2.5 * shell - (len(names) - 1) / 2)
                low, median, high = interval(values[name])
                face = "white" if shell % 2 else colour(number)
                axes.errorbar(
                    x,
                    median,
                    [[median - low], [high - median]],
                    marker=MARKERS[shell % len(MARKERS)],
                    color=colour(number),
                    mfc=face,
                    ms=4.5,
                    capsize=2,
                )
                if name in HOLDING and high == LOG_MASSES[-1]:
                    axes.annotate(
                        "",
                        (x, high + 0.3),
                        (x, high),
                        arrowprops={"arrowstyle": "->", "color": colour(number), "shrinkA": 0},
                    )
                if name in truth:
                    axes.plot(x, truth[name], "x", color="black", ms=4.5, mew=0.9, zorder=4)
    for axes, names in zip(grid, panels, strict=True):
        _label(axes, names, results, places)
    handles = [
        Line2D(
            [],
            [],
            ls="",
            marker=MARKERS[n % len(MARKERS)],
            color="0.3",
            mfc="white" if n % 2 else "0.3",
            label=cuts_label((low, high), None),
        )
        for n, (low, high) in enumerate(shells)
    ]
    if any(sample.truth for sample in results.samples):
        handles.append(Line2D([], [], ls="", marker="x", color="black", label="truth"))
    labels = [(fit_label(literal(each.name), each.main_fit), literal(each.name)) for each in results.samples]
    title = "\n".join(label for label, name in labels if label != name) or None
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=title, title_fontsize=8)
    return figure


def _quantities(
    samples: dict[str, Any], truth: dict[str, float], occupation: Occupation
) -> tuple[dict[str, Any], dict[str, float]]:
    curves = np.maximum.accumulate(mean_occupations(occupation, samples)[1], axis=1)
    # log10 of the halo mass with so many satellites on average; at most 16.
    masses = {
        name: np.array([np.interp(count, curve, LOG_MASSES) for curve in curves])
        for name, count in HOLDING.items()
    }
    if truth:
        # The truth is a built-in HOD, whatever was fitted.
        spans = {
            name: count ** (1 / truth["alpha"]) * 10 ** truth["logM1"] for name, count in HOLDING.items()
        }
        truth = truth | {name: float(np.log10(10 ** truth["logM0"] + span)) for name, span in spans.items()}
    return samples | masses, truth


def _label(axes: Any, names: list[str], results: Results, places: np.ndarray) -> None:
    labels = [parameter_label(name, results.labels) for name in names]
    if len(names) > 1:
        handles = [Line2D([], [], color=colour(n), lw=2, label=label) for n, label in enumerate(labels)]
        axes.legend(handles=handles, loc="upper left", ncols=2, handlelength=1, columnspacing=1)
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.15 * (high - low))
    if names[0] in ("A_cen", "A_sat"):
        axes.axhline(0, color="0.6", lw=0.6, ls=":")
    shared = r"$\log M$ holding" if names[0] in HOLDING else "Assembly bias"
    axes.set_ylabel(shared if len(names) > 1 else labels[0])
    margin = 0.22 * (np.ptp(places) or 2)
    if any(sample.mag_max is None for sample in results.samples):
        axes.set_xticks(
            places, [literal(sample.name) for sample in results.samples], rotation=20 * (len(places) > 2)
        )
        axes.set_xlim(-margin, places[-1] + margin)
    else:
        axes.set(
            xticks=np.unique(places),
            xlabel="$M_r$ threshold",
            xlim=(places.max() + margin, places.min() - margin),
        )
