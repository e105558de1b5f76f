"""A multipole's panel in the figures."""

from typing import Any

import numpy as np

from cicflow.statistics.multipoles import Multipoles
from cicflow.statistics.pairs.draw import separation_axis
from cicflow.statistics.statistic import Block


def panel(statistic: Multipoles, block: Block, axes: Any) -> tuple[np.ndarray, Any]:
    """Label the axes. Returns where to draw the entries, and what to multiply them by."""
    s = block.positions
    separation_axis(axes, s, "s")
    axes.set_ylabel(rf"$s\,\xi_{block.name[-1]}$ [$h^{{-1}}\,{{\rm Mpc}}$]")
    return s, s
