from dataclasses import replace

import numpy as np
import pytest
from support import plain
from support.examples import SIDE, as_survey, patch_catalogues

from cicflow.catalogs.surveys.survey import always_assigned
from cicflow.cosmology import Cosmology
from cicflow.samples.sample import select_sample
from cicflow.sky import unit_vectors
from cicflow.statistics.pairs.measure import draw_randoms, landy_szalay
from cicflow.statistics.pairs.measure.upweighting import EDGES, measure_upweights, read_upweights
from cicflow.statistics.wp import ProjectedClustering
from cicflow.synthetic.fibres import Fibres, assign_fibres


def angular_shares(first, second, weights):
    angles = 2 * np.arcsin(np.linalg.norm(first[:, None] - second, axis=-1) / 2)
    return np.histogram(angles, EDGES, weights=np.broadcast_to(weights, angles.shape))[0]


def test_upweights_are_parent_over_weighted_fibred_counts(tmp_path):
    targets, randoms = patch_catalogues(groups=400)
    randoms = randoms[: len(targets)]
    everyone, random = (unit_vectors(t["RA"].data, t["DEC"].data) for t in (targets, randoms))
    fibres = Fibres(density=len(targets) / SIDE**2, passes=1, dither=False)
    observed, bits = assign_fibres(everyone, unit_vectors(30, 10), fibres, np.random.default_rng(0))
    targets["BITWEIGHTS"], targets["LOCATION_ASSIGNED"] = bits.view(np.int64), observed
    targets.write(tmp_path / "full.fits")
    randoms.write(tmp_path / "randoms.fits")
    upweights = read_upweights(tmp_path / "full.fits", tmp_path / "randoms.fits")

    fibred, count, bins = everyone[observed], len(everyone), slice(22, 40)
    iip = 129 / (1 + plain.set_bits(bits[observed]))
    parent_dd = angular_shares(everyone, everyone, 1 / (count * (count - 1)))
    dd = angular_shares(fibred, fibred, plain.pair_weights(bits[observed]) / (iip.sum() ** 2 - iip @ iip))
    parent_dr = angular_shares(everyone, random, 1 / count)
    dr = angular_shares(fibred, random, iip[:, None] / iip.sum())
    assert upweights.galaxy_pairs[bins] == pytest.approx(parent_dd[bins] / dd[bins], rel=1e-6)
    assert upweights.random_pairs[bins] == pytest.approx(parent_dr[bins] / dr[bins], rel=1e-6)
    assert upweights.galaxy_pairs[22] > 1.5


def test_weighted_wp_is_the_complete_catalogues_on_average(tmp_path):
    survey = as_survey(tmp_path, *patch_catalogues(groups=400))
    targets, statistic = survey.galaxies, ProjectedClustering(rp_edges=np.geomspace(0.16, 2, 5)).bins
    fibres, rng = Fibres(density=300, passes=2, dither=False), np.random.default_rng(0)

    def sample_of(bits, observed):
        galaxies = replace(targets, bitweights=bits)[observed]
        return select_sample(replace(survey, galaxies=galaxies), (0.1, 0.2), None, Cosmology())

    complete = sample_of(always_assigned(len(targets)), slice(None))
    drawn, weighted, unweighted = draw_randoms(survey, complete, statistic, 0, 10_000, 10_000), [], []
    for _ in range(16):
        observed, bits = assign_fibres(targets.direction, unit_vectors(30, 10), fibres, rng)
        upweights = measure_upweights(targets.direction, bits, observed, survey.randoms.direction[::8], 0)
        weighted.append(landy_szalay(sample_of(bits, observed), drawn, statistic, upweights)[0])
        unweighted.append(
            landy_szalay(sample_of(complete.galaxies.bitweights, observed), drawn, statistic)[0]
        )
    truth = landy_szalay(complete, drawn, statistic)[0]
    assert np.mean(weighted, axis=0) == pytest.approx(truth, rel=0.04)
    assert np.mean(unweighted, axis=0)[0] < 0.9 * truth[0]
