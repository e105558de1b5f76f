"""Named cylinders in a periodic box, counted as the paper's is."""

from cicflow.samples.box import BoxSample
from cicflow.statistics.cic.box import count_cylinders
from cicflow.statistics.cylinders import NamedCylinders
from cicflow.statistics.statistic import Counts


def count(statistic: NamedCylinders, box: BoxSample) -> Counts:
    """Each one's P(N), or its thinned counts."""
    return Counts(dict(zip(statistic.block_names, count_cylinders(statistic.cylinders, box), strict=True)))
