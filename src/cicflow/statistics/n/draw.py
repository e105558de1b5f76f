"""n's panel in the figures."""

from typing import Any

import numpy as np

from cicflow.statistics.n import NumberDensity
from cicflow.statistics.statistic import Block


def panel(statistic: NumberDensity, block: Block, axes: Any) -> tuple[np.ndarray, Any]:
    """Label the axes. Returns where to draw the entries, and what to multiply them by."""
    axes.set(xticks=[], xlim=(0, 1), xlabel="$n$", ylabel=r"$n$ [$10^{-3}\,h^3\,{\rm Mpc}^{-3}$]")
    axes.margins(y=0.5)
    return np.array([0, 0.5, 1]), 1e3
