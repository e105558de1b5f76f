"""The known HOD of the synthetic survey, at any magnitude threshold."""

from collections.abc import Mapping

import numpy as np

from cicflow.model.hod.zheng import DECORATED, published_hod

ANCHOR = -20.5
MAGNITUDE_STEP = 0.05
THRESHOLDS = np.round(np.arange(-19.5, -23.01, -MAGNITUDE_STEP), 2)


def true_hod(anchor: Mapping[str, float], mag_max: float | None) -> dict[str, float]:
    """The HOD at a threshold, given the one at ANCHOR: its masses move as the published fits' do."""
    here = published_hod(THRESHOLDS[0] if mag_max is None else mag_max)
    there = published_hod(ANCHOR)
    moved = {name: anchor[name] + here[name] - there[name] for name in ("logMmin", "logM1")}
    others = {name: value for name, value in DECORATED.complete(anchor).items() if name != "logM0"}
    return DECORATED.complete(others | moved)
