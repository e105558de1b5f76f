"""w_p's panel in the figures."""

from typing import Any

import numpy as np

from cicflow.statistics.pairs.draw import separation_axis
from cicflow.statistics.statistic import Block
from cicflow.statistics.wp import ProjectedClustering


def panel(statistic: ProjectedClustering, block: Block, axes: Any) -> tuple[np.ndarray, Any]:
    """Label the axes. Returns where to draw the entries, and what to multiply them by."""
    rp = statistic.rp_centres
    separation_axis(axes, rp, r"r_{\rm p}")
    axes.set_ylabel(r"$r_{\rm p}\,w_{\rm p}$ [$h^{-2}\,{\rm Mpc}^2$]")
    return rp, rp
