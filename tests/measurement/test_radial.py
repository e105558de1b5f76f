from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.examples import FIDUCIAL, as_survey, patch_catalogues

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.samples.radial import RadialSelection

SLOPING = RadialSelection([290.0, 570.0], [0, -0.9, -0.2])


def test_wp_of_a_sloping_sample_is_that_of_the_whole(tmp_path):
    galaxies, randoms = patch_catalogues(groups=3000)
    kept = np.random.default_rng(0).random(len(galaxies)) < SLOPING.completeness(
        Cosmology().distance(galaxies["Z"])
    )
    bins = {"rp_edges": [0.5, 2, 5, 10]}
    whole = cicflow.measure(as_survey(tmp_path, galaxies, randoms), (0.1, 0.2), **bins)
    survey = as_survey(tmp_path, galaxies[kept], randoms)
    followed, ignored = (
        cicflow.measure(survey, (0.1, 0.2), radial_selection=r, **bins) for r in ("auto", "uniform")
    )
    assert (whole.radial_selection, followed.radial_selection) == ("uniform", "fitted")
    assert followed.wp == pytest.approx(whole.wp, abs=1.5)
    assert np.all(ignored.wp > whole.wp + 10)
    followed.save(tmp_path / "stats.h5")
    assert cicflow.load(tmp_path / "stats.h5").selection == followed.selection


def test_distances_are_drawn_from_the_curve_and_give_it_back():
    distance = SLOPING.distance(np.random.default_rng(0).random(200_000))
    nodes = np.linspace(300, 560, 9)
    again = SLOPING.refitted(distance, np.ones(len(distance)), 2)
    assert again.density(nodes) == pytest.approx(SLOPING.density(nodes), rel=0.02)


def test_thinning_matches_dropping_galaxies_at_random():
    rng = np.random.default_rng(0)
    chance = SLOPING.completeness(np.cbrt(rng.uniform(290**3, 570**3, 400_000)))
    is_seen = rng.random(len(chance)) < chance
    seen = rng.binomial(rng.poisson(6, is_seen.sum()), chance[is_seen])
    kept, matrix = SLOPING.mean_completeness, SLOPING.thinning(40)
    assert kept == pytest.approx(is_seen.mean(), rel=0.01)
    expected = np.bincount(seen, minlength=40) / len(seen)
    assert stats.poisson(6).pmf(np.arange(40)) @ matrix == pytest.approx(expected, abs=0.003)


def test_the_model_is_thinned_as_the_sample_is(table):
    kept, matrix = SLOPING.mean_completeness, SLOPING.thinning(256)
    whole, thin = table.predict(FIDUCIAL), table.for_sample(None, SLOPING).predict(FIDUCIAL)
    assert thin.n == pytest.approx(kept * float(whole.n), rel=1e-5)
    assert np.asarray(thin.wp) == pytest.approx(np.asarray(whole.wp), rel=1e-4)
    assert np.asarray(thin.cic_pmf) == pytest.approx(np.asarray(whole.cic_pmf) @ matrix, abs=1e-5)
    assert table.for_sample(None, replace(SLOPING, coefficients=[0.0])) is table
