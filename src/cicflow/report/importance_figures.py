"""Figures 3 and 9: SHAP importance, and its beeswarms."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.stats import rankdata

from cicflow.importance.result import Importance
from cicflow.report.style import TWO_COLUMNS, colour, new_figure, parameter_label

KINDS = {
    "n": "number density",
    "wp": r"$w_{\rm p}$ at $r_{\rm p}$ in $h^{-1}\,{\rm Mpc}$",
    "cic_moments": "CiC moments",
    "cic_pmf": r"$P(N_{\rm CiC})$",
}
SWARM_BINS = 60


def draw_importance(study: Importance, labels: Mapping[str, str]) -> Figure:
    """Mean |SHAP| of each feature, with its standard error."""
    figure, panels = _panels(study)
    kinds = list(dict.fromkeys(study.kinds))
    shades = [colour(kinds.index(kind)) for kind in study.kinds]
    for axes, name, values in zip(panels, study.parameters, np.abs(study.shap), strict=True):
        error = values.std(axis=0) / np.sqrt(len(values))
        axes.barh(
            np.arange(len(shades)), values.mean(axis=0), 0.75, xerr=error, color=shades, error_kw={"lw": 0.7}
        )
        axes.set(xscale="log", xlabel="Mean |SHAP value|", title=parameter_label(name, labels))
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, high / 30), high)
    handles = [Patch(color=colour(n), label=KINDS.get(kind, kind)) for n, kind in enumerate(kinds)]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def draw_beeswarms(study: Importance, labels: Mapping[str, str], rng: np.random.Generator) -> Figure:
    """Every point's SHAP value, coloured by its feature's percentile."""
    figure, panels = _panels(study)
    percentile = 100 * rankdata(study.features, axis=0) / len(study.features)
    for axes, name, values in zip(panels, study.parameters, study.shap, strict=True):
        slot = np.rint(SWARM_BINS * (values - values.min()) / (np.ptp(values) or 1)).astype(int)
        crowd = np.column_stack([np.bincount(column)[column] for column in slot.T])
        height = np.arange(values.shape[1]) + 0.4 * np.sqrt(crowd / crowd.max(axis=0)) * rng.uniform(
            -1, 1, values.shape
        )
        dots = axes.scatter(
            values, height, 1.2, percentile, cmap="coolwarm", vmin=0, vmax=100, lw=0, rasterized=True
        )
        axes.axvline(0, color="0.6", lw=0.5, zorder=0)
        axes.set(xlabel="SHAP value", title=parameter_label(name, labels))
        axes.locator_params(axis="x", nbins=4)
    figure.colorbar(dots, ax=panels, label="Percentile of the feature", aspect=50, pad=0.015)
    return figure


def _panels(study: Importance) -> tuple[Figure, list[Axes]]:
    count = len(study.parameters)
    columns = min(count, 4 if count in (4, 7, 8) else 3)
    rows = -(-count // columns)
    figure = new_figure(TWO_COLUMNS, 0.3 + rows * (0.7 + 0.125 * len(study.kinds)))
    forms = {
        "n": "$n$",
        "wp": r"$w_{{\rm p}}({:.2g})$",
        "cic_moments": r"CiC$_{{{:g}}}$",
        "cic_pmf": "$P({:g})$",
    }
    names = [
        forms.get(kind, kind + "({:.2g})").format(place)
        for kind, place in zip(study.kinds, study.places, strict=True)
    ]
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for number, axes in enumerate(panels):
        axes.set_yticks(range(len(names)), names if number % columns == 0 else [""] * len(names), size=7)
        axes.set_ylim(len(names) - 0.3, -0.7)
        axes.tick_params(axis="y", length=0)
    return figure, panels
