"""A mock of a whole survey's targets, observed with fibres that are calibrated to the survey's own."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from cicflow.catalogs.surveys.fibre_record import FibreRecord, pixel_of
from cicflow.catalogs.surveys.fibre_summary import FibreCalibration
from cicflow.catalogs.surveys.survey import Galaxies, always_assigned
from cicflow.covariance.fibre_calibration import calibrate
from cicflow.covariance.replica import Replica
from cicflow.errors import InputError
from cicflow.measurement.result import Measurement
from cicflow.mocks.focal_plane import as_observed
from cicflow.mocks.rivals import FluxLimitedBox
from cicflow.model.hosts import Hosts
from cicflow.randomness import stream
from cicflow.statistics.pairs.measure.upweighting import Upweights, upweights_of

# For the upweights at wide angles. Their mean over the assignments has little noise, so few pairs will do.
WIDE_PAIRS = 1e7


class FibreMock(NamedTuple):
    """Every target of a mock survey. The first are the sample's, and are also ``complete``."""

    replica: Replica  # with the holes that the fibres leave
    targets: np.ndarray  # (N, 3) directions
    bits: np.ndarray  # (N, 3) as `Tiling.assign` gives them
    complete: Galaxies

    def measurements(self, assignments: int) -> list[Measurement]:
        """The sample's mean over every assignment, and then the sample after each of so many."""
        ones = np.ones(len(self.targets))
        parent = Galaxies(
            self.targets, ones, None, always_assigned(len(ones)), ones, np.zeros(len(ones), int)
        )
        own, rng = slice(len(self.complete)), stream(self.replica.seed, "mock upweights")

        def observe(observed: np.ndarray, wide_pairs: float, **columns: Any) -> tuple[Galaxies, Upweights]:
            galaxies = replace(self.complete, **{name: values[own] for name, values in columns.items()})
            return galaxies[observed[own]], upweights_of(
                replace(parent, **columns), observed, None, wide_pairs, rng
            )

        # All of these come before the replica makes its randoms, since the two together take too much memory.
        catalogues = [observe(self.bits.max(axis=1) > 0, WIDE_PAIRS, assignments=self.bits)]
        for assignment in range(assignments):
            observed, bitweights = as_observed(self.bits, assignment)
            catalogues.append(observe(observed, 0, bitweights=bitweights))
        return [self.replica.measure(galaxies, upweights=upweights) for galaxies, upweights in catalogues]


def mock_with_fibres(
    record: FibreRecord, replica: Replica, hosts: Hosts, occupation: np.ndarray, seed: int
) -> tuple[FibreMock, FibreCalibration]:
    """For the sample of ``replica``, whose galaxies have the mean ``occupation`` in ``hosts``."""
    rng, survey = stream(seed, "fibre mock"), replica.survey
    box, density = FluxLimitedBox(hosts, occupation, rng), _target_density(record, replica)
    catalogue = (
        replica.cosmology.distance(survey.galaxies.redshift),
        survey.galaxies.total_weight / survey.area,
    )
    limit = box.limit(*catalogue, density, replica.distances)
    observer, turn = rng.uniform(0, hosts.box_size, 3), Rotation.random(rng=rng).as_matrix()
    own, rivals = [], []
    for shell, abundance, distances in box.shells(limit, replica.distances):
        rows, direction, distance, region = replica.footprint.cut(shell, observer, turn, distances, rng)
        bright = np.flatnonzero(abundance[rows] < box.sample_density)
        chosen = bright[replica.selected(distance[bright], rng)]
        is_rival = abundance[rows] < np.interp(distance, *limit)
        is_rival[chosen] = False
        own.append((direction[chosen], distance[chosen], region[chosen]))
        rivals.append(direction[is_rival])
    direction, distance, region = map(np.concatenate, zip(*own, strict=True))
    targets = np.vstack([direction, *rivals])

    tiling, calibration = calibrate(record, replica.footprint, targets, seed)
    is_reached, count = tiling.ntile(targets) > 0, len(distance)
    galaxies = Galaxies(
        direction, replica.cosmology.redshift(distance), None, always_assigned(count), np.ones(count), region
    )
    targets, complete = targets[is_reached], galaxies[is_reached[:count]]
    return FibreMock(replica.with_holes(tiling), targets, tiling.assign(targets), complete), calibration


def _target_density(record: FibreRecord, replica: Replica) -> float:
    """Per deg² of the survey's own footprint."""
    pixels = pixel_of(replica.survey.randoms.direction)
    if (share := np.isin(pixels, record.pixels, kind="table").mean()) < 0.9:
        raise InputError(
            f"The parent catalogue covers only {share:.0%} of the survey. Give `survey.parent` and "
            "`survey.parent_randoms` for all of it."
        )
    return record.targets[np.isin(record.pixels, pixels, kind="table")].sum() / replica.survey.area / share
