"""Surveys that would give a wrong n without a word, and sound ones that look a little like them."""

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table, vstack
from support.examples import DENSITY, as_survey, number_density, patch_catalogues

import cicflow
from cicflow import InputError
from cicflow.cosmology import Cosmology
from cicflow.samples.sample import select_sample


@pytest.fixture
def galaxies():
    return patch_catalogues(groups=400)[0]


@pytest.fixture
def density(tmp_path):
    randoms = patch_catalogues()[1]

    def measure(galaxies, mag_max=None, z_range=(0.1, 0.2), **options):
        survey = as_survey(tmp_path, galaxies, randoms, **options)
        return number_density(select_sample(survey, z_range, mag_max, Cosmology()))[0]

    return measure


@pytest.mark.parametrize("regions", [None, 20])
@pytest.mark.parametrize("kept", [2, 3])
def test_randoms_without_galaxies_are_refused(galaxies, density, kept, regions):
    with pytest.raises(InputError, match="no galaxies.*`footprint` to `survey.skip_checks`"):
        density(galaxies[galaxies["ROSETTE_NUMBER"] < kept], regions=regions)


@pytest.mark.parametrize(("stray", "too_wide"), [(3.0, (0.1, 0.25)), (0.001, (0.0, 0.12))])
def test_a_stray_redshift_does_not_stretch_the_catalogue(galaxies, density, stray, too_wide):
    galaxies["Z"][0] = stray
    assert density(galaxies) == density(galaxies[1:])
    with pytest.raises(InputError, match="of the volume is empty"):
        density(galaxies, z_range=too_wide)


def test_galaxies_listed_twice_are_refused(galaxies, density):
    del galaxies["TARGETID"]
    again = galaxies[::10].copy()
    again["RA"], again["Z"] = again["RA"].astype("f4"), again["Z"] + 1e-4
    with pytest.raises(InputError, match="listed twice"):
        density(vstack([galaxies, again]))
    assert density(vstack([galaxies, again]), skip_checks=["repeats"]) > 1.08 * density(galaxies)


@pytest.mark.parametrize("word", ["u1", "i4", "u4", "u8"])
def test_narrow_bit_words_hold_the_same_bits(galaxies, density, word):
    expected = density(galaxies)
    galaxies["BITWEIGHTS"] = galaxies["BITWEIGHTS"].data.view(word)
    assert density(galaxies) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda bits: bits.view("i4") & (2**31 - 1), "Only 124 of the 128 bits"),
        (lambda bits: 0 * bits, "Only 0 of"),
        (lambda bits: bits.view("i4").astype("i8"), "32-bit words"),
        (lambda bits: bits.view("u1")[:, :5], "40 bits"),
        (lambda bits: bits * (np.arange(len(bits)) % 3 > 0)[:, None], "33% .* bitweights of 0"),
    ],
)
def test_bitweights_with_idle_bits_are_refused(galaxies, density, spoil, message):
    galaxies["BITWEIGHTS"] = spoil(galaxies["BITWEIGHTS"].data)
    with pytest.raises(InputError, match=message):
        density(galaxies)


@pytest.mark.parametrize("ending", ["fits", "ecsv"])
@pytest.mark.parametrize("column", ["BITWEIGHTS", "WEIGHT_SYS", "Z"])
def test_null_values_are_counted_and_made_up_for(galaxies, density, column, ending, tmp_path):
    galaxies["WEIGHT_SYS"] = 1
    whole = as_survey(tmp_path, galaxies, patch_catalogues()[1]).galaxies.total_weight.sum()
    galaxies[column] = MaskedColumn(galaxies[column])
    galaxies[column].mask[:80] = True
    galaxies.write(path := tmp_path / f"masked.{ending}")
    survey = cicflow.read_survey(path, tmp_path / "randoms.fits", DENSITY)
    assert list(survey.dropped.values()) == [80] and len(survey.galaxies) == len(galaxies) - 80
    assert survey.galaxies.total_weight.sum() == pytest.approx(whole, rel=0.003)
    galaxies[column].mask[:400] = True
    with pytest.raises(InputError, match="missing|lack a weight"):
        density(galaxies)


def test_a_failed_redshift_is_not_made_up_for_twice(galaxies, tmp_path):
    galaxies["WEIGHT_ZFAIL"], galaxies["Z"][:50] = 1.03, -99
    survey = as_survey(tmp_path, galaxies, patch_catalogues()[1])
    assert survey.dropped == {"no usable redshift": 50} and np.all(survey.galaxies.weight == 1.03)


def test_missing_magnitudes_cost_nothing_until_they_are_cut_on(galaxies, density):
    everything, bright = density(galaxies), density(galaxies, -20)
    galaxies["ABSMAG_R"][::15] = np.nan
    assert density(galaxies, -20) == pytest.approx(bright, rel=0.015)
    galaxies["ABSMAG_R"][::2] = np.nan
    assert density(galaxies) == everything
    with pytest.raises(InputError, match="no usable magnitude"):
        density(galaxies, -20)


def test_a_threshold_fainter_than_the_catalogue_is_refused(galaxies, density):
    assert density(galaxies, -19.8) == density(galaxies)
    galaxies["ABSMAG_R"][:3] = -15
    with pytest.raises(InputError, match="between M = -19.8. and mag_max.*check_volume_limited"):
        density(galaxies, -18)


def test_too_many_bright_galaxies_mean_another_h(galaxies, density):
    expected = density(galaxies, -20.5)
    galaxies["ABSMAG_R"] += 5 * np.log10(0.7)
    with pytest.raises(InputError, match="times the known abundance.*magnitude_h"):
        density(galaxies, -20.6)
    assert density(galaxies, -20.5, magnitude_h=0.7) == pytest.approx(expected)
    assert density(galaxies, -20.6, magnitude_h=1) > expected


def test_columns_of_arrays_are_refused_by_name(galaxies, density):
    with pytest.raises(InputError, match="column RA holds arrays"):
        density(Table({name: [galaxies[name]] for name in ("RA", "DEC", "Z")}))
    galaxies["ABSMAG_R"] = np.outer(galaxies["ABSMAG_R"], np.ones(5))
    with pytest.raises(InputError, match="column ABSMAG_R holds arrays"):
        density(galaxies)


def test_regions_named_in_words_are_not_jackknife_regions(galaxies, tmp_path):
    galaxies["REGION"] = np.where(galaxies["ROSETTE_NUMBER"] < 2, "NGC", "SGC")
    del galaxies["ROSETTE_NUMBER"]
    assert len(as_survey(tmp_path, galaxies, patch_catalogues()[1]).region_labels) == 20


def test_rows_that_no_fibre_could_reach_are_left_out(galaxies, tmp_path):
    randoms = patch_catalogues()[1]
    for table in (galaxies, randoms):
        table["FRAC_TLOBS_TILES"] = 0.9 * (table["ROSETTE_NUMBER"] > 0)
    survey = as_survey(tmp_path, galaxies, randoms)
    assert survey.region_labels == [1, 2, 3] and survey.area == pytest.approx(6.75, rel=0.02)


@pytest.mark.parametrize("arcseconds", [45, 90, 180])
def test_a_footprint_full_of_holes_is_sound(galaxies, arcseconds, tmp_path):
    # Round holes on a square grid, which take a quarter of the area.
    def outside_holes(table):
        phase = np.column_stack([table["RA"], table["DEC"]]) * 3600 / (3.545 * arcseconds) % 1
        return table[np.linalg.norm(phase - 0.5, axis=1) > 0.282]

    holed = outside_holes(galaxies), outside_holes(patch_catalogues()[1])
    assert as_survey(tmp_path, *holed).area == pytest.approx(6.75, rel=0.02)
    with pytest.raises(InputError, match="random_density is 5000"):
        as_survey(tmp_path, *holed, random_density=2 * DENSITY)
