import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import erf
from support.examples import SURVEY_TRUTH

from cicflow.cosmology import Cosmology
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.synthetic import rosettes
from cicflow.synthetic.fibres import Fibres, assign_fibres
from cicflow.synthetic.survey import populate_with_magnitudes
from cicflow.synthetic.truth import true_hod


@pytest.fixture(scope="module")
def populated(halos):
    return populate_with_magnitudes(
        prepare_hosts(halos, PhaseSpace(), Cosmology()), SURVEY_TRUTH, np.random.default_rng(0)
    )


@pytest.mark.parametrize("threshold", [-20, -20.5, -21])
def test_each_threshold_has_its_true_hods_abundance(populated, halos, threshold):
    hod = true_hod(SURVEY_TRUTH, threshold)
    expected = np.sum(1 + erf((np.log10(halos.mass) - hod["logMmin"]) / hod["sigma_logM"])) / 2
    expected += np.sum(np.maximum(halos.mass - 10 ** hod["logM0"], 0) / 10 ** hod["logM1"])
    assert np.sum(populated[1] < threshold) == pytest.approx(expected, abs=3 * np.sqrt(expected))


def test_a_cone_matches_tiling_by_brute_force(populated):
    galaxies, rng = populated[0], np.random.default_rng(1)
    observer, turn, centre = (
        rng.uniform(0, 100, 3),
        Rotation.random(rng=rng).as_matrix(),
        rosettes.CENTRES[3],
    )
    rows, direction, distance = TiledBox(galaxies, 100).cone(observer, turn, centre, 0.2, (20.0, 170.0))
    offsets = (
        galaxies.position + 100 * (np.indices((5, 5, 5)).reshape(3, -1, 1).transpose(1, 2, 0) - 2) - observer
    )
    true = np.linalg.norm(offsets, axis=-1)
    seen = true + np.sum(offsets * galaxies.halo_shift, axis=-1) / true + galaxies.own_shift
    inside = (offsets @ turn @ centre > np.cos(0.2) * true) & (seen > 20) & (seen < 170)
    assert np.sort(distance) == pytest.approx(np.sort(seen[inside]))
    assert np.sort(rows).tolist() == np.sort(np.nonzero(inside)[1]).tolist()
    assert np.all(direction @ centre > np.cos(0.2))


def test_inverse_probabilities_restore_the_targets_that_collisions_remove():
    rng = np.random.default_rng(0)
    targets, _ = rosettes.rosette_randoms(1500, rng, 1)
    surveys = [assign_fibres(targets, rosettes.CENTRES[0], Fibres(), rng) for _ in range(10)]
    assert 0.8 < np.mean([observed for observed, _ in surveys]) < 0.95
    totals = [np.sum(129 / (1 + np.bitwise_count(bits[observed]).sum(axis=1))) for observed, bits in surveys]
    assert np.mean(totals) == pytest.approx(len(targets), rel=0.01)
