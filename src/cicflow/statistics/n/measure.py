"""n from inverse individual probability weights."""

from cicflow.samples.jackknife import resample, resample_sum
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.statistics.n import NumberDensity
from cicflow.statistics.statistic import Counts


def estimator(statistic: NumberDensity, observing: Observing) -> Estimate:
    """The function that measures n in a sample."""

    def estimate(sample: Sample, visibility: Visibility | None) -> Counts:
        members, volume = sample.galaxies[sample.is_member], sample.geometry.region_volume
        weight = resample_sum(members.region, members.total_weight, sample.regions)
        return Counts({"n": weight / resample(volume.sum(), volume)})

    return estimate
