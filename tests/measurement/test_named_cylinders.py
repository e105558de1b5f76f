import numpy as np
import pytest
from support import plain
from support.examples import FIDUCIAL, SMALL_TABLE, as_survey, patch_catalogues

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.mocks.galaxies import populate
from cicflow.model.grid import cell_occupations
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.samples.radial import RadialSelection
from cicflow.samples.sample import select_sample

CHANCES = np.array([0.05, 0.3, 1.0])
CYLINDERS = {
    "ring": {"radius": 3, "inner_radius": 1, "half_length": 6},
    "sparse": {"radius": 2, "inner_radius": 0.6, "thinning": CHANCES},
    "usual": {"radius": 2},
    "void": {"radius": 3, "half_length": 8, "centres": "random"},
}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return as_survey(tmp_path_factory.mktemp("patch"), *patch_catalogues(groups=500, size=0.12))


@pytest.fixture(scope="module")
def stats(survey):
    return cicflow.measure(survey, (0.1, 0.2), cylinders=CYLINDERS, statistics=["n", "cic", "cylinders"])


@pytest.fixture(scope="module")
def model(halos):
    # Keeping every cylinder skips their reduction, which takes most of the time and has tests of its own.
    whole = {"cylinders_kept": 10**6}
    return cicflow.tabulate(
        halos, FIDUCIAL, cylinders=CYLINDERS, statistics=["n", "cylinders"], **SMALL_TABLE | whole
    )


def test_measured_cylinders_match_brute_force(survey, stats):
    sample = select_sample(survey, (0.1, 0.2), None, Cosmology())
    weight = sample.galaxies.total_weight[sample.is_member]
    neighbours, f_rand = plain.cylinder_weights(sample, survey, 3, 6, 1)
    mean = np.average([each.sum() for each in neighbours], weights=weight * (f_rand >= 0.9))
    assert stats["ring"] @ np.arange(len(stats["ring"])) == pytest.approx(mean, rel=1e-9)
    neighbours, f_rand = plain.cylinder_weights(sample, survey, 2, 10, 0.6)
    products = [np.prod(np.maximum(1 - np.outer(each, CHANCES), -1), axis=0) for each in neighbours]
    assert stats["sparse"] == pytest.approx(np.average(products, axis=0, weights=weight * (f_rand >= 0.7)))
    assert stats["usual"] == pytest.approx(stats.cic_pmf)


def test_counts_about_random_centres_match_brute_force(survey, stats):
    sample, rng = select_sample(survey, (0.1, 0.2), None, Cosmology()), np.random.default_rng(0)
    centres = survey.randoms[rng.integers(len(survey.randoms), size=4000)].direction
    distance = sample.geometry.selection.distance(rng.random(len(centres)))
    counts = []
    for direction, d in zip(centres, distance, strict=True):
        edge = 1 - 3 * 3**2 * 8 / ((d + 8) ** 3 - (d - 8) ** 3)
        f_rand = (np.sum(survey.randoms.direction @ direction > edge) - 1) / (
            2 * np.pi * (1 - edge) * np.degrees(1) ** 2 * 2500
        )
        inside = (sample.galaxies.direction @ direction > edge) & (np.abs(sample.distance - d) < 8)
        counts += [sample.galaxies.total_weight[inside].sum() / f_rand] * int(f_rand >= 0.9)
    expected = np.clip(1 - np.abs(np.subtract.outer(counts, np.arange(8))), 0, 1).mean(axis=0)
    assert stats["void"][:8] == pytest.approx(expected, abs=0.015)
    assert stats["void"] @ np.arange(256) == pytest.approx(np.mean(counts), rel=0.05)


def test_they_share_a_covariance_and_survive_saving(stats, tmp_path):
    stats.save(tmp_path / "stats.h5")
    again = cicflow.load(tmp_path / "stats.h5")
    assert again.statistics == stats.statistics and np.array_equal(
        again.errors["sparse"], stats.errors["sparse"]
    )
    assert again.statistics.resolve(["cylinders"]) == ("ring", "sparse", "usual", "void")
    covariance = again.covariance("cic_pmf", "usual")
    assert covariance[:29, 29:] == pytest.approx(covariance[:29, :29]) and covariance[0, 0] > 0


def test_predicted_cylinders_match_counts_among_mock_galaxies(model, halos):
    hosts, rng = prepare_hosts(halos, PhaseSpace(), Cosmology()), np.random.default_rng(0)
    occupation, counts = cell_occupations(hosts.grid, model.hod, FIDUCIAL), {"ring": [], "sparse": []}
    voids, about_random = [], {"cylinders": {"void": CYLINDERS["void"]}, "statistics": ["void"]}
    for number in range(40):
        galaxies = populate(hosts, occupation, rng)
        position = galaxies.position + np.outer(galaxies.halo_shift[:, 2] + galaxies.own_shift, [0, 0, 1])
        counts["ring"].append(plain.box_counts(position % 100, 100, 3, 6, 1))
        counts["sparse"].append(plain.box_counts(position % 100, 100, 2, 10, 0.6))
        voids += (
            [cicflow.measure_box(position % 100, 100, seed=number, **about_random)["void"]]
            if number < 8
            else []
        )
    ring, sparse = map(np.concatenate, counts.values())
    predicted = model.predict(FIDUCIAL)
    assert predicted["void"] @ np.arange(256) == pytest.approx(float(predicted.n) * np.pi * 9 * 16, rel=0.01)
    assert np.asarray(predicted["void"][:15]) == pytest.approx(np.mean(voids, axis=0)[:15], abs=0.004)
    assert np.asarray(predicted["ring"][:15]) == pytest.approx(np.bincount(ring)[:15] / len(ring), abs=0.004)
    assert np.asarray(predicted["sparse"]) == pytest.approx(
        np.mean((1 - CHANCES) ** sparse[:, None], axis=0), abs=0.004
    )


def test_a_sample_that_is_thinned_already_is_thinned_further(model, tmp_path):
    model.save(tmp_path / "model.h5")
    selection = RadialSelection([300.0, 500.0], [0, -0.9, -0.2])
    complete = cicflow.load(tmp_path / "model.h5")
    thin, whole = (each.predict(FIDUCIAL) for each in (complete.for_sample(None, selection), complete))
    assert np.all(thin["sparse"] > whole["sparse"])
    assert np.asarray(thin["usual"]) == pytest.approx(
        np.asarray(whole["usual"]) @ selection.thinning(256), abs=1e-6
    )


def test_a_table_of_other_cylinders_is_refused(model, survey):
    other = cicflow.measure(
        survey, (0.1, 0.2), cylinders={"ring": {"radius": 3}}, statistics=["n", "cylinders"]
    )
    with pytest.raises(cicflow.InputError, match="ring.*tabulate it too"):
        cicflow.log_posterior(model, other)


@pytest.mark.parametrize(
    ("cylinders", "cause"),
    [
        ({"wp": {"radius": 2}}, "cannot be named"),
        ({"a/b": {"radius": 2}}, "cannot be named"),
        ({"ring": {"half_length": 2}}, "needs a radius"),
        ({"ring": {"radius": 2, "length": 2}}, "takes only"),
        ({"ring": {"radius": 2, "inner_radius": 2}}, "inner_radius"),
        ({"ring": {"radius": 2, "centres": "halos"}}, "centres"),
        ({"ring": {"radius": 200}}, "ring.radius"),
        ({"ring": {"radius": 2, "thinning": [1.5]}}, "thinning"),
        ({f"c{k}": {"radius": 1} for k in range(13)}, "number of `cylinders`"),
    ],
)
def test_unusable_cylinders_are_refused_by_name(cylinders, cause, survey):
    with pytest.raises(cicflow.InputError, match=cause):
        cicflow.measure(survey, (0.1, 0.2), cylinders=cylinders)
