from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table
from support import plain
from support.examples import PAPER, as_survey, patch_catalogues, patch_directions

from cicflow import InputError
from cicflow.cosmology import Cosmology
from cicflow.samples.observing import Observing
from cicflow.samples.sample import select_sample
from cicflow.sky_index import SkyIndex
from cicflow.statistics.cic.measure import estimator


def counted(survey, z_range=(0.1, 0.2), mag_max=None, **options):
    sample = select_sample(survey, z_range, mag_max, Cosmology())
    counts = estimator(PAPER["cic"], Observing(survey, sample, 0), **options)(sample, None)
    return sample, SimpleNamespace(**counts.by_galaxy, pmf=counts.values["cic_pmf"])


@pytest.mark.parametrize("centre", [(30, 10), (0, -20), (123, 89.7)])
def test_counts_match_the_papers_equations(centre, tmp_path):
    galaxies, randoms = patch_catalogues(centre=centre)
    galaxies["WEIGHT_SYS"] = np.linspace(0.9, 1.1, len(galaxies))
    survey = as_survey(tmp_path, galaxies, randoms)
    sample, cylinders = counted(survey, mag_max=-20.2)
    count, f_rand = plain.cylinder_counts(sample, survey)
    assert cylinders.f_rand == pytest.approx(f_rand)
    assert 0.5 < cylinders.kept.mean() < 0.95
    assert cylinders.count[f_rand >= 0.9] == pytest.approx(count[f_rand >= 0.9])

    members = sample.galaxies[sample.is_member]
    for row, left_out in enumerate([None, 0, 1, 2, 3]):
        used = (f_rand >= 0.9) & (members.region != left_out)
        shares = np.maximum(1 - np.abs(count[used, None] - np.arange(256)), 0)
        expected = np.average(shares, axis=0, weights=members.total_weight[used])
        assert cylinders.pmf[row] == pytest.approx(expected, abs=1e-12)


def test_the_randoms_completeness_scales_the_volume_and_the_counts(tmp_path):
    galaxies, randoms = patch_catalogues()
    whole_sample, whole = counted(as_survey(tmp_path, galaxies, randoms))
    randoms["FRAC"], randoms["WEIGHT"] = 0.8, 1.3
    sample, partial = counted(as_survey(tmp_path, galaxies, randoms, columns={"random_weights": ["FRAC"]}))
    assert sample.geometry.region_volume == pytest.approx(0.8 * whole_sample.geometry.region_volume)
    assert partial.count == pytest.approx(whole.count / 0.8, nan_ok=True)
    with pytest.raises(InputError, match="WEIGHT has 1.3.*a completeness"):
        as_survey(tmp_path, galaxies, randoms, columns={"random_weights": ["WEIGHT"]})


def few_galaxies(tmp_path, redshifts, z_limits=(0, 0.3)):
    ra, dec = patch_directions(np.full((len(redshifts), 2), 0.2))
    galaxies = Table({"RA": ra, "DEC": dec, "Z": redshifts})
    return as_survey(tmp_path, galaxies, patch_catalogues()[1], z_limits=z_limits)


def test_a_lone_galaxy_has_none_and_twins_have_one_each(tmp_path):
    _, cylinders = counted(few_galaxies(tmp_path, [0.12, 0.15, 0.15]))
    assert cylinders.count * cylinders.f_rand == pytest.approx([0, 1, 1])


def test_neighbours_need_not_be_in_the_redshift_range(tmp_path):
    _, cylinders = counted(few_galaxies(tmp_path, [0.0995, 0.1005]))
    assert cylinders.count * cylinders.f_rand == pytest.approx([1])


def test_cylinders_cut_off_by_the_catalogue_or_the_observer_are_dropped(tmp_path):
    _, cylinders = counted(few_galaxies(tmp_path, [0.001, 0.15, 0.299]), z_range=(0, 0.3))
    assert cylinders.kept.tolist() == [False, True, False]
    with pytest.raises(InputError, match="z_limits"):
        counted(few_galaxies(tmp_path, [0.15], z_limits=None))


def test_too_few_randoms_are_refused(tmp_path):
    galaxies, randoms = patch_catalogues()
    survey = as_survey(tmp_path, galaxies, randoms[::10], random_density=250)
    with pytest.raises(InputError, match=r"Give at least \d+ randoms per deg²"):
        counted(survey)
    assert counted(survey, min_randoms_per_cylinder=0)[1].kept.any()


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ({"mag_max": -25}, "No galaxy"),
        ({"z_range": (0.2, 0.1)}, "low < high"),
        ({"z_range": (0.1, 0.3)}, "of the volume is empty"),
    ],
)
def test_unusable_samples_are_refused(cuts, message, tmp_path):
    with pytest.raises(InputError, match=message):
        counted(as_survey(tmp_path, *patch_catalogues()), **cuts)


def test_a_flux_limited_sample_is_told_from_a_volume_limited_one(tmp_path):
    galaxies, randoms = patch_catalogues(groups=1000)
    bright = galaxies["ABSMAG_R"] + Cosmology().distance_modulus(galaxies["Z"]) < 17.7
    survey = as_survey(tmp_path, galaxies[bright], randoms, magnitude_h=1)
    select_sample(survey, (0.1, 0.2), -21.5, Cosmology())
    with pytest.raises(InputError, match="not volume-limited"):
        select_sample(survey, (0.1, 0.2), -19.8, Cosmology())


@pytest.mark.parametrize("widest", [0.05, 0.5, 2.0])
def test_the_sky_index_matches_brute_force_at_the_poles_and_the_seam(widest):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20_000, 3))
    points = points[np.lexsort([points[:, 0], np.round(20 * points[:, 1]), np.round(20 * points[:, 2])])]
    centres = np.vstack([np.eye(3), -np.eye(3), [[-1, 1e-3, 0.3], [0.01, 0, 1]], rng.normal(size=(200, 3))])
    points, centres = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (points, centres))
    chords = rng.uniform(0.2 * widest, widest, len(centres))
    expected = np.sum(np.linalg.norm(centres[:, None] - points, axis=-1) <= chords[:, None], axis=1)
    assert SkyIndex(points).count(centres, chords).tolist() == expected.tolist()
