"""What a statistic is given to make its part of a table."""

from typing import Any, NamedTuple

import numpy as np

from cicflow.model.grid import Occupancy
from cicflow.model.hosts import Hosts


class TablePlan(NamedTuple):
    """The halos, and what the table's range of parameters asks of them."""

    hosts: Hosts
    axes: list[int]  # the lines of sight to average over
    importance: np.ndarray  # (2, cells) how much a halo's centrals and satellites matter over the range
    points: Occupancy  # at points over the range, for calibrating
    reference: np.ndarray  # (2, cells) the occupation at the fiducial, or at the placeholders' point
    seed: int
    # What a statistic works out at the first node of the satellites' settings, and keeps for the others.
    shared: dict[Any, Any]
