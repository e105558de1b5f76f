"""n in a periodic box."""

import numpy as np

from cicflow.samples.box import BoxSample
from cicflow.samples.jackknife import resample, resample_sum
from cicflow.statistics.n import NumberDensity
from cicflow.statistics.statistic import Counts


def count(statistic: NumberDensity, box: BoxSample) -> Counts:
    """The galaxies over the volume."""
    volume = np.full(box.regions, box.box_size**3 / box.regions)
    galaxies = resample_sum(box.region, np.ones(len(box.region)), box.regions)
    return Counts({"n": galaxies / resample(volume.sum(), volume)})
