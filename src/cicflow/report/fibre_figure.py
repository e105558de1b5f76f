"""The mock fibres beside the survey's."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cicflow.catalogs.surveys.fibre_summary import (
    ANGLES,
    CROWDING,
    NTILE_CLASSES,
    FibreCalibration,
    FibreSummary,
)
from cicflow.report.style import TWO_COLUMNS, colour, new_figure

# A share of fewer targets or pairs than this is mostly noise.
MIN_COUNT = 200


def draw_fibres(calibrations: Sequence[FibreCalibration]) -> Figure:
    """Completeness by NTILE and by crowding, and the share of pairs observed by angle."""
    figure = new_figure(TWO_COLUMNS, 2.7)
    by_ntile, by_crowding, by_angle = figure.subplots(1, 3, sharey=True, width_ratios=[0.7, 1, 1])
    if not calibrations:
        figure.suptitle("The parent catalogue has no NTILE, so the mocks have no fibres.")
    classes = [f"{number + 1}" + "+" * (number == NTILE_CLASSES - 1) for number in range(NTILE_CLASSES)]
    crowding = (CROWDING[:-1] + np.minimum(CROWDING[1:], 1.5 * CROWDING[-2]) - 1) / 2

    def draw(summary: FibreSummary, style: str) -> None:
        by_ntile.plot(classes, _shares(summary.by_crowding.sum(axis=-1)), style, color="black", ms=3)
        for number in range(NTILE_CLASSES):
            look = {"color": colour(number), "ms": 3, "lw": 0.9}
            by_crowding.plot(crowding, _shares(summary.by_crowding)[number], style, **look)
            by_angle.plot((ANGLES[1:] + ANGLES[:-1]) / 2, _shares(summary.by_angle)[number], style, **look)

    for calibration in calibrations:
        draw(calibration.mock, "-")
        draw(calibration.survey, "o")
    by_ntile.set(xlabel="NTILE", ylabel="Share with fibres", title="Targets", ylim=(0, 1.03))
    by_crowding.set(xlabel=f"Other targets within {ANGLES[-1] / 60:g} arcmin", title="Targets")
    by_angle.set(xlabel="Separation [arcsec]", title="Pairs, outside clusters")
    handles = [
        Line2D([], [], color="black", ls="", marker="o", ms=3, label="survey"),
        Line2D([], [], color="black", label="mocks"),
        *(Line2D([], [], color=colour(k), label=f"NTILE = {name}") for k, name in enumerate(classes)),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=6)
    return figure


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts[0] / np.where(counts[1] >= MIN_COUNT, counts[1], np.nan)
