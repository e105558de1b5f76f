import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from support.examples import DENSITY, patch_catalogues

import cicflow
from cicflow.catalogs.expression import parse
from cicflow.synthetic.survey_files import write_fits


@pytest.fixture(scope="module")
def catalogues():
    (galaxies, randoms), rng = patch_catalogues(), np.random.default_rng(0)
    del galaxies["BITWEIGHTS"]
    galaxies["LOGMSTAR"], galaxies["G_R"] = (
        rng.uniform(10, 11, len(galaxies)),
        rng.uniform(0.5, 1, len(galaxies)),
    )
    galaxies["TYPE"], galaxies["BITS"] = (
        rng.choice(["DEV", "EXP"], len(galaxies)),
        2**60 + rng.integers(4, size=len(galaxies)),
    )
    galaxies["GOOD"], galaxies["FRAC_TLOBS_TILES"] = (
        rng.random(len(galaxies)) < 0.7,
        np.arange(len(galaxies)) % 50,
    )
    return galaxies, randoms


def counted(folder, galaxies, randoms, where, ending="fits", **options):
    files = [folder / f"{part}.{ending}" for part in "ab"]
    galaxies[:300].write(files[0], overwrite=True)
    galaxies[300:].write(files[1], overwrite=True)
    randoms.write(folder / "r.fits", overwrite=True)
    cicflow.read_survey(files, folder / "r.fits", DENSITY, **options).save(folder / "survey.h5")
    return cicflow.measure(cicflow.load(folder / "survey.h5"), (0.1, 0.2), where=where, statistics=["n"])


def in_sample(galaxies):
    return (galaxies["Z"] > 0.1) & (galaxies["Z"] < 0.2) & (galaxies["FRAC_TLOBS_TILES"] > 0)


@pytest.mark.parametrize("ending", ["fits", "csv", "ecsv"])
@pytest.mark.parametrize(
    ("where", "twin"),
    [
        ("LOGMSTAR > 10.5 and G_R > 0.8", lambda g: (g["LOGMSTAR"] > 10.5) & (g["G_R"] > 0.8)),
        ("(10.2 < logmstar <= 10.7) | ~GOOD", lambda g: (abs(g["LOGMSTAR"] - 10.45) < 0.25) | ~g["GOOD"]),
        ("TYPE == 'DEV' and not BITS & 1 << 1 != 0", lambda g: (g["TYPE"] == "DEV") & (g["BITS"] & 2 == 0)),
        ("G_R > 0.1 * log10(10 ** LOGMSTAR) - abs(-0.3)", lambda g: g["G_R"] > 0.1 * g["LOGMSTAR"] - 0.3),
    ],
)
def test_it_selects_as_numpy_does(catalogues, tmp_path, where, twin, ending):
    stats = counted(tmp_path, *catalogues, where, ending)
    assert stats.galaxies == np.sum(twin(catalogues[0]) & in_sample(catalogues[0])) and stats.where == where


def test_vectors_fastspecfit_and_missing_values(catalogues, tmp_path):
    galaxies, randoms = Table(catalogues[0], copy=True), catalogues[1]
    galaxies["FLUX"] = np.column_stack([galaxies["G_R"], galaxies["LOGMSTAR"]])
    columns = {
        "TARGETID": galaxies["TARGETID"],
        "ABSMAG01_SDSS_R": galaxies["ABSMAG_R"],
        "SFR": galaxies["G_R"],
    }
    write_fits(
        tmp_path / "f.fits", {"SPECPHOT": {name: np.array(values)[::-1] for name, values in columns.items()}}
    )
    stats = counted(
        tmp_path, galaxies, randoms, "FLUX[1] > 10.5 and SFR > 0.8", fastspecfit=tmp_path / "f.fits"
    )
    assert stats.galaxies == np.sum(
        (galaxies["LOGMSTAR"] > 10.5) & (galaxies["G_R"] > 0.8) & in_sample(galaxies)
    )
    whole = counted(tmp_path, galaxies, randoms, "G_R > 0")
    galaxies["G_R"] = MaskedColumn(galaxies["G_R"], mask=np.arange(len(galaxies)) % 15 == 1)
    fewer = counted(tmp_path, galaxies, randoms, "not G_R < 0")
    assert fewer.galaxies < 0.95 * whole.galaxies and fewer.n == pytest.approx(whole.n)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("MSTAR > 10", "no column.*LOGMSTAR"),
        ("LOGMSTAR", "must be a condition"),
        ("LOGMSTAR > 10.5 & G_R > 0.8", "brackets"),
        ("TYPE > 1", "do not go together"),
        ("LOGMSTAR = 10", "cannot be read"),
        ("LOGMSTAR > 20", "No galaxy"),
        ("ROSETTE_NUMBER < 2", "randoms but no galaxies"),
    ],
)
def test_mistakes_are_named(catalogues, tmp_path, where, cause):
    with pytest.raises(cicflow.InputError, match=cause):
        counted(tmp_path, *catalogues, where)


@pytest.mark.parametrize(
    "where",
    [
        "__import__('os')",
        "Z.real > 0",
        "open('f')",
        "(lambda: 1)()",
        "[z for z in Z]",
        "f'{Z}'",
        "Z[Z] > 0",
        "(a := 1)",
    ],
)
def test_it_can_run_no_code(where):
    with pytest.raises(cicflow.InputError, match="cannot use"):
        parse(where)


def test_a_file_that_changed_after_it_was_read_is_refused(catalogues, tmp_path):
    counted(tmp_path, *catalogues, None)
    catalogues[0][:300][::-1].write(tmp_path / "a.fits", overwrite=True)
    with pytest.raises(cicflow.InputError, match="has changed"):
        cicflow.measure(cicflow.load(tmp_path / "survey.h5"), (0.1, 0.2), where="G_R > 0.8")
