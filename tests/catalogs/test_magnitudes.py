import numpy as np
import pytest
from support.examples import as_survey, patch_catalogues

from cicflow import InputError
from cicflow.cosmology import Cosmology
from cicflow.synthetic.survey_files import write_fits

VERSIONS = {
    "fuji v1.0": ("FASTPHOT", "ABSMAG_SDSS_R", 5 * np.log10(0.7)),
    "fuji v2.0": ("FASTSPEC", "ABSMAG_SDSS_R", 0),
    "iron v1.0, photometry": ("FASTPHOT", "ABSMAG_SDSS_R", 0),
    "fuji v3.2": ("FASTSPEC", "ABSMAG01_SDSS_R", 0),
    "iron v3.0": ("SPECPHOT", "ABSMAG01_SDSS_R", 0),
}


@pytest.fixture
def catalogues():
    galaxies, randoms = patch_catalogues()
    galaxies.sort("Z")
    apparent = galaxies["ABSMAG_R"] + Cosmology().distance_modulus(galaxies["Z"])
    galaxies["FLUX_R_DERED"] = 10 ** (0.4 * (22.5 - apparent))
    return galaxies, randoms


def write_fastspecfit(path, rows, version):
    hdu, column, offset = VERSIONS[version]
    tables = {"METADATA": {"TARGETID": rows["TARGETID"], "Z": rows["Z"]}}
    if hdu == "SPECPHOT":
        tables["FASTSPEC"] = {"TARGETID": rows["TARGETID"]}
    write_fits(path, tables | {hdu: {"TARGETID": rows["TARGETID"], column: rows["ABSMAG_R"] + offset}})
    return path


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_joins_on_targetid_in_unit_h(version, catalogues, tmp_path):
    galaxies, randoms = catalogues
    path = write_fastspecfit(tmp_path / "fastspec.fits", galaxies[:4:-1], version)
    truth = galaxies["ABSMAG_R"][5:].copy()
    galaxies["ABSMAG_R"] = -10.0
    survey = as_survey(tmp_path, galaxies, randoms, fastspecfit=path)
    assert survey.galaxies.magnitude[5:] == pytest.approx(truth.data)
    assert survey.dropped == {"not in fastspecfit": 5}


def test_a_repeated_target_takes_the_row_at_its_redshift(catalogues, tmp_path):
    galaxies, randoms = catalogues
    rows = galaxies[[0, *range(len(galaxies))]]
    rows["Z"][0], rows["ABSMAG_R"][0] = 0.9, -25
    survey = as_survey(
        tmp_path, galaxies, randoms, fastspecfit=write_fastspecfit(tmp_path / "f.fits", rows, "fuji v3.2")
    )
    assert survey.galaxies.magnitude == pytest.approx(galaxies["ABSMAG_R"].data)


def test_another_programs_catalogue_is_refused(catalogues, tmp_path):
    galaxies, randoms = catalogues
    path = write_fastspecfit(tmp_path / "f.fits", galaxies[::2], "fuji v3.2")
    with pytest.raises(InputError, match="have no TARGETID in"):
        as_survey(tmp_path, galaxies, randoms, fastspecfit=path)


def test_a_wrong_h_is_caught_and_can_be_stated(catalogues, tmp_path):
    galaxies, randoms = catalogues
    truth = galaxies["ABSMAG_R"].copy()
    with pytest.raises(InputError, match="h is near 1.00, not 0.7"):
        as_survey(tmp_path, galaxies, randoms, magnitude_h=0.7)
    galaxies["ABSMAG_R"] += 5 * np.log10(0.7)
    with pytest.raises(InputError, match="ABSMAG_R is -0.77 mag .* h is near 0.70"):
        as_survey(tmp_path, galaxies, randoms)
    assert as_survey(tmp_path, galaxies, randoms, magnitude_h=0.7).galaxies.magnitude == pytest.approx(
        truth.data
    )


def test_the_old_column_without_fluxes_is_ambiguous(catalogues, tmp_path):
    galaxies, randoms = catalogues
    del galaxies["FLUX_R_DERED"]
    with pytest.raises(InputError, match="magnitude_h"):
        as_survey(
            tmp_path,
            galaxies,
            randoms,
            fastspecfit=write_fastspecfit(tmp_path / "f.fits", galaxies, "fuji v1.0"),
        )
