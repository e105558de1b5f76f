"""The mean of halotools mocks, and errors of SV3's size, for judging a table."""

from typing import NamedTuple

import numpy as np

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.statistics.cic import pmf_moments
from cicflow.validation.halotools_mocks import HalotoolsMocks

SV3_VOLUME = 2.83e6
REGIONS, JACKKNIVES = 216, 3
LONGEST, RANDOM_CENTRES = 2048, 30_000


class Oracle(NamedTuple):
    statistics: object
    values: dict  # by block, with a row for each mock
    covariance: np.ndarray  # of a survey of SV3's volume

    @property
    def moments(self):
        """Of the mean P(N), and their standard errors."""
        pmfs = self.values["cic_pmf"]
        return pmf_moments(pmfs.mean(axis=0)), pmf_moments(pmfs).std(axis=0, ddof=1) / np.sqrt(len(pmfs))

    def chi_squared(self, prediction, names):
        """Net of what the mocks' own noise would give."""
        vectors, rows = (
            self.statistics.vector(self.values, names),
            self.statistics.rows(names, self.statistics.resolve()),
        )
        dof = JACKKNIVES * (REGIONS - 1)
        precision = (dof - len(rows) - 1) / dof * np.linalg.inv(self.covariance[np.ix_(rows, rows)])
        miss = np.asarray(self.statistics.vector(prediction, names), float) - vectors.mean(axis=0)
        return miss @ precision @ miss - np.sum(precision * np.cov(vectors.T)) / len(vectors)


def consult(halos, params, statistics, mocks, seed):
    maker, rng, box = HalotoolsMocks(halos, params, Cosmology()), np.random.default_rng(seed), halos.box_size
    rows, covariances = [], []
    for number in range(mocks):
        position = maker.draw(params, rng)
        own = {"n": len(position) / box**3, "wp": maker.wp(position, statistics["wp"])}
        own["cic_pmf"] = maker.count_histogram(position, statistics["cic"].cylinder, LONGEST) / len(position)
        if "void" in statistics.blocks:
            centres, multipoles = rng.uniform(0, box, (RANDOM_CENTRES, 3)), statistics["multipoles"]
            own["void"] = maker.count_histogram(
                position, *statistics["void"].cylinders, LONGEST, centres
            ) / len(centres)
            own |= zip(multipoles.block_names, maker.multipoles(position, multipoles.bins), strict=True)
        rows.append(own)
        if number < JACKKNIVES:
            moved = (position + rng.uniform(0, box, 3)) % box
            covariances.append(
                cicflow.measure_box(
                    moved, box, regions=REGIONS, seed=number, **statistics.settings
                ).covariance()
            )
    # No survey measures a bin of P(N) to better than one galaxy.
    blocks = [statistics.blocks[name] for name in statistics.resolve()]
    floor = [
        1 / (own["n"] * SV3_VOLUME * np.diff(b.edges)) if b.sums_to_one else np.zeros(len(b)) for b in blocks
    ]
    covariance = np.mean(covariances, axis=0) * box**3 / SV3_VOLUME + np.diag(np.concatenate(floor) ** 2)
    return Oracle(statistics, {name: np.array([row[name] for row in rows]) for name in own}, covariance)
