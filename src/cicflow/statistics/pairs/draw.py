"""The axis of separation that the panels of pair statistics share."""

from typing import Any

import numpy as np
from matplotlib.ticker import NullFormatter

MARGIN = 1.15


def separation_axis(axes: Any, centres: np.ndarray, symbol: str) -> None:
    """Make x logarithmic, about bins at ``centres`` in Mpc/h, and label it with a ``symbol`` in TeX."""
    axes.set(xscale="log", xlim=(centres[0] / MARGIN, centres[-1] * MARGIN))
    axes.set_xlabel(rf"${symbol}$ [$h^{{-1}}\,{{\rm Mpc}}$]")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
