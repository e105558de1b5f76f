import numpy as np
import pytest
from scipy.special import eval_legendre
from support.examples import FIDUCIAL

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.samples.box import BoxSample

BOX, EDGES = 60.0, np.array([0.7, 2, 5, 12])
BINS = {"rp_edges": EDGES, "pi_max": 15, "multipoles": {"s_edges": EDGES}}
CYLINDERS = {
    "ring": {"radius": 3, "inner_radius": 1, "half_length": 6, "thinning": [0.3]},
    "void": {"radius": 3, "half_length": 4, "centres": "random"},
}


def clumps(rng, groups=300, box=BOX):
    """A Poisson number of groups, each of a Poisson number of galaxies."""
    centres = rng.uniform(0, box, (rng.poisson(groups), 3))
    centres = np.repeat(centres, rng.poisson(4, len(centres)), axis=0)
    return (centres + rng.normal(0, [0.8, 0.8, 2.5], centres.shape)) % box


def separations(first, second):
    apart = (first[:, None] - second + BOX / 2) % BOX - BOX / 2
    return np.hypot(apart[..., 0], apart[..., 1]), np.abs(apart[..., 2])


def test_every_statistic_matches_brute_force():
    position = clumps(np.random.default_rng(0))
    stats, count = cicflow.measure_box(position, BOX, cylinders=CYLINDERS, **BINS), len(position)
    rp, pi = separations(position, position)
    per_pair, s = BOX**3 / (count * (count - 1)), np.hypot(rp, pi) + 1e-30
    assert stats.n == pytest.approx(count / BOX**3)
    assert stats.wp == pytest.approx(
        np.histogram(rp[pi < 15], EDGES)[0] * per_pair / (np.pi * np.diff(EDGES**2)) - 30
    )
    for order in (0, 2, 4):
        pairs = np.histogram(s, EDGES, weights=(2 * order + 1) * eval_legendre(order, pi / s))[0]
        assert stats[f"xi_{order}"] == pytest.approx(
            pairs * per_pair / (4 / 3 * np.pi * np.diff(EDGES**3)) - (order == 0)
        )
    assert stats.cic_pmf == pytest.approx(
        np.bincount(np.sum((rp < 2) & (pi < 10), axis=1) - 1, minlength=256) / count
    )
    assert stats["ring"] == pytest.approx(np.mean(0.7 ** np.sum((rp >= 1) & (rp < 3) & (pi < 6), axis=1)))
    rp, pi = separations(np.random.default_rng(1).uniform(0, BOX, (6000, 3)), position)
    counts = np.sum((rp < 3) & (pi < 4), axis=1)
    assert stats["void"] @ np.arange(256) == pytest.approx(stats.n * np.pi * 9 * 8, rel=0.005)
    assert cicflow.knn_cdf(stats["void"])[:4] == pytest.approx(
        [np.mean(counts >= k) for k in range(4)], abs=0.02
    )


def test_the_jackknife_gives_the_scatter_among_boxes():
    rng, options = np.random.default_rng(0), BINS | {"statistics": ["n", "wp", "multipoles"], "regions": 27}
    boxes = [cicflow.measure_box(clumps(rng, 500, 120), 120, seed=seed, **options) for seed in range(120)]
    scatter = np.std([each.data_vector() for each in boxes], axis=0, ddof=1)
    jackknife = np.sqrt(np.mean([np.diag(each.covariance()) for each in boxes], axis=0))
    assert jackknife / scatter == pytest.approx(1, abs=0.2)


def test_velocities_move_galaxies_along_z_and_a_box_may_be_centred_on_zero():
    rng, options = np.random.default_rng(0), BINS | {"statistics": ["multipoles"]}
    position = clumps(rng)
    velocity = rng.normal(0, 300, position.shape)
    moved = position + velocity * [0, 0, Cosmology().shift_per_velocity(0.5)]
    expected = cicflow.measure_box(moved % BOX, BOX, **options)["xi_2"]
    assert cicflow.measure_box(position - BOX / 2, BOX, velocity=velocity, redshift=0.5, **options)[
        "xi_2"
    ] == pytest.approx(expected)
    assert BoxSample(position, BOX, 3, 0).region.max() == 26


@pytest.mark.parametrize(
    ("scale", "options", "cause"),
    [
        (0.7, {}, "span"),
        (1000, {}, "comoving Mpc/h"),
        (np.nan, {}, "missing"),
        (1, {"velocity": np.zeros(3)}, "redshift"),
        (1, {"regions": 100}, "a cube"),
        (1, {"pi_max": 40}, "under twice"),
    ],
)
def test_unusable_boxes_are_refused(scale, options, cause):
    with pytest.raises(cicflow.InputError, match=cause):
        cicflow.measure_box(scale * clumps(np.random.default_rng(0)), BOX, **BINS | options)


def test_a_populated_box_has_its_hods_galaxies(halos, table):
    galaxies = cicflow.populate(halos, FIDUCIAL, seed=0)
    assert list(galaxies) == ["x", "y", "z", "vx", "vy", "vz", "is_central", "halo_mass"]
    assert len(galaxies) == pytest.approx(1e6 * float(table.predict(FIDUCIAL).n), rel=0.04)
    assert (
        galaxies.equals(cicflow.populate(halos, FIDUCIAL, 0))
        and np.isin(galaxies.halo_mass, halos.mass).all()
    )
    hotter = cicflow.populate(halos, FIDUCIAL | {"velocity_bias": 1.5})
    own = [each.vx - each.groupby("halo_mass").vx.transform("first") for each in (galaxies, hotter)]
    rich = galaxies.halo_mass > 1e13
    assert own[1][rich].std() == pytest.approx(1.5 * own[0][rich].std(), rel=1e-3)
    with pytest.raises(cicflow.InputError, match="amplitudes"):
        cicflow.populate(halos, FIDUCIAL | {"A_cen": 3})
