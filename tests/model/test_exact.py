from itertools import product

import jax
import numpy as np
import pytest
from scipy import stats

from cicflow.model.grid import Occupancy, build_grid
from cicflow.statistics.cic import pmf_moments
from cicflow.statistics.cic.predict.cumulants import bernoulli_cumulants, mixture_moments
from cicflow.statistics.cic.predict.exact import Cylinders

# A halo in each of twelve classes, so that a class's occupation is its one cell's.
GRID, CELLS = build_grid(11 + 0.101 * np.arange(12), np.zeros(12, int), 1, 1e6)
LENGTH = 256


def predicted(chances, satellites, cylinders, order=5, traced=False):
    """`cylinders` lists each one's weight, central halos and satellite shares."""
    cells = np.zeros((2, len(GRID.cell_halos)), np.float32)
    cells[:, CELLS] = chances, satellites
    occupancy = Occupancy(cells[None], GRID.cells_to_classes(cells)[None], cells.sum()[None])
    weights, centrals, shares = zip(*cylinders, strict=True)
    by_class = np.array([np.bincount(halos, minlength=12) for halos in centrals])
    counts = Cylinders(
        np.array(weights, float), np.full(len(weights), CELLS[-1]), by_class, np.array(shares)
    ).packed()[0]

    def evaluate(occupancy):
        return counts.pmf(occupancy, LENGTH)[0], counts.moments(occupancy, order)[0]

    return (jax.jit(evaluate) if traced else evaluate)(occupancy)


def enumerated(chances, rate, length=LENGTH):
    pmf = np.zeros(length)
    for present in product((0, 1), repeat=len(chances)):
        chance = np.prod(np.where(present, chances, 1 - chances))
        pmf += chance * stats.poisson.pmf(np.arange(length) - sum(present), rate)
    return pmf


@pytest.mark.parametrize("seed", range(6))
def test_convolution_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    chances, satellites = (
        np.append(rng.choice([0, 1, *rng.random(6)], 11), 1),
        3.0**seed / 20 * rng.random(12),
    )
    cylinders = [
        (rng.random(), rng.integers(12, size=rng.integers(10)), rng.random(12) ** 3) for _ in range(7)
    ]
    expected = np.average(
        [enumerated(chances[halos], shares @ satellites) for _, halos, shares in cylinders],
        axis=0,
        weights=[cylinder[0] for cylinder in cylinders],
    )
    pmf, moments = predicted(chances, satellites, cylinders, order=10, traced=seed == 0)
    assert np.asarray(pmf) == pytest.approx(expected, abs=3e-6)
    assert np.asarray(moments) == pytest.approx(pmf_moments(expected, 10), rel=1e-3)


@pytest.mark.parametrize("rate", [0, 120, 180, 900])
def test_large_rates_in_single_precision(rate):
    chances = np.linspace(0.1, 1, 12)
    pmf, moments = predicted(chances, np.full(12, rate / 12), [(1, np.array([2, 7]), np.ones(12))], order=10)
    expected = enumerated(chances[[2, 7]], rate, 2000)
    assert np.asarray(pmf) == pytest.approx(expected[:LENGTH], rel=5e-4, abs=1e-7)
    assert np.asarray(moments[:5]) == pytest.approx(pmf_moments(expected), rel=1e-3)


def test_a_hundred_centrals():
    pmf, _ = predicted(np.full(12, 0.7), np.zeros(12), [(1, np.arange(100) % 12, np.zeros(12))], order=10)
    assert np.asarray(pmf) == pytest.approx(stats.binom.pmf(np.arange(LENGTH), 100, 0.7), abs=1e-6)


def test_no_count_wraps_round_when_every_halo_has_a_central():
    for halos in (9, 10, 14, 15):
        cylinder = (1, np.arange(halos) % 12, np.zeros(12))
        pmf, _ = predicted(np.ones(12), np.zeros(12), [cylinder], order=10)
        assert np.asarray(pmf) == pytest.approx(np.eye(LENGTH)[halos], abs=5e-6)


def test_cumulants_give_a_binomials_moments_to_order_twelve():
    cumulants = 30 * np.array(bernoulli_cumulants(np.array([0.15]), 12))
    expected = pmf_moments(stats.binom.pmf(np.arange(31), 30, 0.15), 12)
    assert np.asarray(mixture_moments(np.ones(1), cumulants)) == pytest.approx(expected, rel=1e-4)
