"""A replica of one sample's volume, in which mock galaxies are measured as the real ones were."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from cicflow.catalogs.surveys.survey import Galaxies, Randoms, Survey, always_assigned
from cicflow.cosmology import Cosmology
from cicflow.covariance.footprint import Footprint, Seen
from cicflow.measurement.assembly import assemble
from cicflow.measurement.measure import estimator
from cicflow.measurement.result import Measurement
from cicflow.mocks.focal_plane import Tiling
from cicflow.mocks.galaxies import BoxGalaxies
from cicflow.mocks.light_cone import TiledBox
from cicflow.randomness import stream
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample, select_sample
from cicflow.samples.visibility import Visibility
from cicflow.statistics import StatisticSet

DENSITY_GALAXIES, MAX_DENSITY_STRIDE = 10_000, 4


@dataclass(frozen=True, eq=False)
class Replica:
    """The footprint, regions, n(z) and random density of a sample, with estimators that are prepared once."""

    survey: Survey
    sample: Sample
    statistics: StatisticSet
    cosmology: Cosmology
    options: Mapping[str, Any]
    seed: int = 0
    tiling: Tiling | None = None  # for the holes that mock fibres leave
    randoms: Randoms | None = None  # by default, new ones that fit the footprint exactly

    @cached_property
    def footprint(self) -> Footprint:
        """Where mock galaxies are seen."""
        return Footprint(self.survey)

    @cached_property
    def mock_survey(self) -> Survey:
        """The survey, with the mocks' randoms."""
        randoms = self.randoms or self.footprint.randoms(stream(self.seed, "replica randoms"), self._reached)
        return replace(self.survey, randoms=randoms)

    @cached_property
    def estimators(self) -> dict[str, Estimate]:
        """By statistic."""
        observing = Observing(self.mock_survey, self.sample, self.seed, for_mocks=True)
        return {member.name: estimator(member, observing, self.options) for member in self.statistics.members}

    @property
    def z_range(self) -> list[float]:
        """The sample's."""
        return self.sample.z_range

    @property
    def distances(self) -> list[float]:
        """Between which the sample has members or neighbours, Mpc/h."""
        margin, geometry = max(member.margin for member in self.statistics.members), self.sample.geometry
        (near, far), (first, last) = geometry.distance_range, geometry.catalogue_distances
        return [max(near - margin, first), min(far + margin, last)]

    def of(self, survey: Survey, sample: Sample) -> "Replica":
        """For another sample of the same footprint and range, with all that this one has prepared."""
        replica = replace(self, survey=survey, sample=sample)
        vars(replica).update(
            {name: getattr(self, name) for name in ("footprint", "mock_survey", "estimators")}
        )
        return replica

    def with_holes(self, tiling: Tiling) -> "Replica":
        """With no galaxy or random where no positioner of the ``tiling`` reaches."""
        replica = replace(self, tiling=tiling)
        vars(replica)["footprint"] = self.footprint
        return replica

    def cut(self, box: TiledBox, rng: np.random.Generator) -> Galaxies:
        """The galaxies that an observer at a random place, facing a random way, would see."""
        _, direction, distance, region = self._look(box, rng)
        bitweights, weight = always_assigned(len(distance)), np.ones(len(distance))
        galaxies = Galaxies(direction, self.cosmology.redshift(distance), None, bitweights, weight, region)
        return self._reached(galaxies[self.selected(distance, rng)])

    def selected(self, distance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows, nearest first, that the sample's range and n(z) keep of galaxies at these distances."""
        (near, far), chance = self.distances, self.sample.geometry.selection.completeness(distance)
        rows = np.flatnonzero((distance > near) & (distance < far) & (rng.random(len(distance)) < chance))
        return rows[np.argsort(distance[rows])]

    def density_scatter(self, box: TiledBox, cuts: int, rng: np.random.Generator) -> float:
        """The relative scatter of n among many surveys cut from one box."""
        # A large sample is counted on some of its galaxies, and the shot noise that this adds is taken out.
        stride = int(np.clip(self.sample.is_member.sum() // DENSITY_GALAXIES, 1, MAX_DENSITY_STRIDE))
        rows = rng.random(len(box.order)) < 1 / stride
        box = TiledBox(BoxGalaxies(*(column[rows] for column in box.galaxies)), box.box_size)
        (near, far), counts = self.sample.geometry.distance_range, []
        for _ in range(cuts):
            distance = self._look(box, rng).distance
            counts.append(len(self.selected(distance[(distance > near) & (distance < far)], rng)))
        variance = np.var(counts, ddof=1) - (1 - 1 / stride) * np.mean(counts)
        return float(np.sqrt(max(variance, 0)) / np.mean(counts))

    def measure(
        self, galaxies: Galaxies, visibility: Visibility | None = None, upweights: Any = None
    ) -> Measurement:
        """Every statistic and its jackknife, for galaxies sorted by redshift and cut in magnitude."""
        survey, selection = replace(self.mock_survey, galaxies=galaxies), self.sample.geometry.selection
        sample = replace(
            select_sample(survey, self.z_range, None, self.cosmology, "uniform"), upweights=upweights
        )
        if selection.degree:
            # A fit to n(z) takes some real structure with it, which the mocks must lose too.
            members = (sample.distance[sample.is_member], galaxies.total_weight[sample.is_member])
            sample = sample.following(selection.refitted(*members, selection.degree))
        counts = {name: estimate(sample, visibility) for name, estimate in self.estimators.items()}
        return assemble(sample, self.statistics, counts, {})

    def _look(self, box: TiledBox, rng: np.random.Generator) -> Seen:
        observer, turn = rng.uniform(0, box.box_size, 3), Rotation.random(rng=rng).as_matrix()
        return self.footprint.cut(box, observer, turn, self.distances, rng)

    def _reached(self, objects: Any) -> Any:
        return objects[self.tiling.ntile(objects.direction) > 0] if self.tiling else objects
