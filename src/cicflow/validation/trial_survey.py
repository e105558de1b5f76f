"""The demo's survey and one of its samples, for studies that observe it many times."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cicflow.catalogs.halos.simulation import Halos
from cicflow.catalogs.surveys.survey import Galaxies, Randoms, Survey
from cicflow.cosmology import Cosmology
from cicflow.covariance.replica import Replica
from cicflow.measurement.assembly import assemble
from cicflow.measurement.measure import estimator
from cicflow.measurement.result import Measurement
from cicflow.model.hosts import Hosts, prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.randomness import stream
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample, select_sample
from cicflow.samples.visibility import pair_visibility
from cicflow.spatial import space_filling_order
from cicflow.statistics import StatisticSet
from cicflow.statistics.pairs.measure.upweighting import Upweights
from cicflow.synthetic.halos import synthetic_halos
from cicflow.synthetic.rosettes import ROSETTES, rosette_randoms
from cicflow.synthetic.survey import Z_LIMITS, Targets
from cicflow.synthetic.truth import ANCHOR

Z_RANGE = (0.1, 0.2)
RANDOM_DENSITY = 7500.0  # per deg²


def trial_halos(box_size: float, rng: np.random.Generator) -> Halos:
    """A new synthetic box at the sample's redshift."""
    return synthetic_halos(box_size, float(np.mean(Z_RANGE)), seed=int(rng.integers(2**31)))


def trial_hosts(halos: Halos, cosmology: Cosmology) -> Hosts:
    """With satellites that trace their halos."""
    return prepare_hosts(halos, PhaseSpace(), cosmology)


class Measurer:
    """Measures the sample in many surveys of one footprint, and prepares their randoms only once."""

    def __init__(
        self, statistics: StatisticSet, cosmology: Cosmology, seed: int, mag_max: float = ANCHOR
    ) -> None:
        self.statistics, self.cosmology, self.seed, self.mag_max = statistics, cosmology, seed, mag_max
        self._estimators: dict[str, Estimate] = {}

    def __call__(self, survey: Survey, upweights: Upweights | None = None) -> tuple[Sample, Measurement]:
        """As `cicflow.measure` does by default."""
        sample = replace(select_sample(survey, Z_RANGE, self.mag_max, self.cosmology), upweights=upweights)
        visibility = pair_visibility(survey.galaxies)
        observing, members = Observing(survey, sample, self.seed), self.statistics.members
        self._estimators = self._estimators or {each.name: estimator(each, observing, {}) for each in members}
        counts = {name: estimate(sample, visibility) for name, estimate in self._estimators.items()}
        return sample, assemble(sample, self.statistics, counts, {})


class TrialSurvey:
    """What depends on the footprint alone is made for the first survey, and shared by the rest."""

    def __init__(
        self, box_size: float, bins: Mapping[str, Any], cosmology: Any, seed: int, mag_max: float = ANCHOR
    ) -> None:
        self.box_size, self.seed, self.mag_max = box_size, seed, mag_max
        self.statistics, self.cosmology = StatisticSet.of(bins), Cosmology(cosmology)
        direction, region = rosette_randoms(RANDOM_DENSITY, stream(seed, "trial randoms"))
        randoms = Randoms(direction, np.ones(len(region)), region)[space_filling_order(direction, -1, 1)]
        self._randoms = randoms[np.argsort(randoms.region, kind="stable")]
        self._measure = Measurer(self.statistics, self.cosmology, seed, mag_max)
        self._replica: Replica | None = None

    def measure(self, targets: Targets) -> tuple[Survey, Sample, Measurement]:
        """The targets that got a fibre."""
        columns = (targets.direction, targets.redshift, targets.magnitude, targets.bitweights)
        galaxies = Galaxies(*columns, np.ones(len(targets.redshift)), targets.rosette)[targets.observed]
        galaxies, labels = galaxies[np.argsort(galaxies.redshift)], list(range(len(ROSETTES)))
        survey = Survey(galaxies, self._randoms, RANDOM_DENSITY, labels, list(Z_LIMITS), {}, synthetic=True)
        return survey, *self._measure(survey)

    def replica(self, survey: Survey, sample: Sample) -> Replica:
        """For the mocks of a sample's covariance."""
        self._replica = self._replica or Replica(
            survey, sample, self.statistics, self.cosmology, {}, self.seed
        )
        return self._replica.of(survey, sample)
