import numpy as np
import pytest
from support.examples import DENSITY, SIDE, as_survey, patch_catalogues

import cicflow
from cicflow import InputError
from cicflow.catalogs.surveys.survey import assignment_probability


@pytest.fixture
def catalogues():
    return patch_catalogues()


def test_signed_words_weigh_from_1_to_129():
    words = np.array([[-1, -1], [0, 0], [-1, 0]], np.int64).view(np.uint64)
    assert 1 / assignment_probability(words) == pytest.approx([1, 129, 129 / 65])


def test_weight_is_never_applied_on_top_of_bitweights(catalogues, tmp_path):
    galaxies, randoms = catalogues
    galaxies["WEIGHT"] = np.linspace(1, 2, len(galaxies))
    galaxies["WEIGHT_SYS"], galaxies["WEIGHT_ZFAIL"] = 1.5, 2.0
    assert np.all(as_survey(tmp_path, galaxies, randoms).galaxies.weight == 3)
    with pytest.raises(InputError, match="WEIGHT already corrects"):
        as_survey(tmp_path, galaxies, randoms, columns={"weights": ["WEIGHT"]})


def test_a_weight_without_bitweights_is_not_guessed_at(catalogues, tmp_path):
    galaxies, randoms = catalogues
    del galaxies["BITWEIGHTS"]
    galaxies["weight"] = np.linspace(1, 2, len(galaxies))
    with pytest.raises(InputError, match="columns.weights"):
        as_survey(tmp_path, galaxies, randoms)
    survey = as_survey(tmp_path, galaxies, randoms, columns={"weights": ["weight"]})
    assert survey.galaxies.total_weight.mean() == pytest.approx(1.5)


def test_a_plain_catalogue_gets_compact_regions_of_equal_area(catalogues, tmp_path):
    galaxies, randoms = catalogues
    survey = as_survey(tmp_path, galaxies["RA", "DEC", "Z"], randoms["RA", "DEC"], regions=7)
    assert survey.area == pytest.approx(SIDE**2)
    assert np.all(survey.galaxies.total_weight == 1)
    assert np.ptp(np.bincount(survey.randoms.region, minlength=7)) <= 2
    for region in range(7):
        patch = survey.randoms.direction[survey.randoms.region == region]
        spread = np.degrees(np.linalg.norm(patch - patch.mean(axis=0), axis=1))
        assert np.sqrt(np.mean(spread**2)) < 1.35 * SIDE / np.sqrt(7 * 6)
    nearest = np.argmax(survey.galaxies.direction @ survey.randoms.direction.T, axis=1)
    assert np.mean(survey.randoms.region[nearest] == survey.galaxies.region) > 0.97


def test_text_with_split_words_and_ra_from_minus_180_is_the_same_survey(tmp_path):
    galaxies, randoms = patch_catalogues(centre=(0.3, 0))
    clean = as_survey(tmp_path, galaxies, randoms)
    galaxies["bitweights_0"], galaxies["bitweights_1"] = galaxies["BITWEIGHTS"].T
    del galaxies["BITWEIGHTS"]
    galaxies["RA"] = (galaxies["RA"] + 180) % 360 - 180
    galaxies.rename_column("ROSETTE_NUMBER", "rosette_number")
    galaxies["rosette_number"] = galaxies["rosette_number"].astype(float)
    galaxies[::-1].write(tmp_path / "galaxies.csv")
    text = cicflow.read_survey(tmp_path / "galaxies.csv", tmp_path / "randoms.fits", DENSITY)
    for name, values in vars(clean.galaxies).items():
        if values is not None and name != "row":
            assert getattr(text.galaxies, name) == pytest.approx(values, abs=1e-14, rel=0)


def test_failed_magnitudes_are_counted_and_dropped(catalogues, tmp_path):
    galaxies, randoms = catalogues
    galaxies["ABSMAG_R"][:3] = [np.nan, -np.inf, -35]
    survey = as_survey(tmp_path, galaxies, randoms)
    assert (np.isfinite(survey.galaxies.magnitude).sum(), survey.dropped) == (
        len(galaxies) - 3,
        {"no usable magnitude": 3},
    )


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("Z", lambda z: z * 3e5, "column Z .* not a velocity"),
        ("DEC", lambda dec: np.where(dec > 11, np.nan, dec), "column DEC has nan"),
        ("RA", lambda ra: ra / 15, "no randoms near them"),
        ("ABSMAG_R", lambda m: m + 39, "ABSMAG_R .* no absolute magnitudes"),
        ("TARGETID", lambda ids: ids // 2, "more than once"),
        ("ROSETTE_NUMBER", lambda region: region + 1, r"Regions \[4\] have galaxies but no randoms"),
    ],
)
def test_wrong_columns_are_refused(column, change, message, catalogues, tmp_path):
    galaxies, randoms = catalogues
    galaxies[column] = change(galaxies[column])
    with pytest.raises(InputError, match=message):
        as_survey(tmp_path, galaxies, randoms)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_density_that_the_randoms_contradict_is_refused(factor, catalogues, tmp_path):
    with pytest.raises(InputError, match=r"spacing gives about 2[45]\d\d"):
        as_survey(tmp_path, *catalogues, random_density=factor * DENSITY)


def test_a_file_listed_twice_is_refused(catalogues, tmp_path):
    as_survey(tmp_path, *catalogues)
    with pytest.raises(InputError, match="each once"):
        cicflow.read_survey(tmp_path / "galaxies.fits", [tmp_path / "randoms.fits"] * 2, 2 * DENSITY)
