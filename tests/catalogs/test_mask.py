import numpy as np
import pytest
from astropy.table import Table
from scipy import stats

from cicflow.catalogs.surveys.mask import read_mask, write_mask_randoms
from cicflow.errors import InputError

CORNERS = np.array([[0.0, 0], [2, 0], [358, 60], [100, 88]])


def write_mask(path, corners, header="ra dec"):
    np.savetxt(path, corners, header=header)
    return path


def test_randoms_are_uniform_within_the_cells(tmp_path):
    write_mask_randoms(tmp_path / "randoms.fits", write_mask(tmp_path / "mask.dat", CORNERS), 2, 5000, 0)
    randoms = Table.read(tmp_path / "randoms.fits")
    corners = 2 * (np.column_stack([randoms["RA"], randoms["DEC"]]) // 2)
    counts = np.array([np.all(corners == corner, axis=1).sum() for corner in CORNERS])
    areas = 2 * np.degrees(np.sin(np.radians(CORNERS[:, 1] + 2)) - np.sin(np.radians(CORNERS[:, 1])))
    assert counts.sum() == len(randoms) == round(5000 * areas.sum())
    assert np.all(np.abs(counts - 5000 * areas) < 4 * np.sqrt(5000 * areas))
    polar_sine = np.sin(np.radians(randoms["DEC"][randoms["DEC"] > 88]))
    min_sine = np.sin(np.radians(88))
    assert stats.kstest(polar_sine, stats.uniform(min_sine, 1 - min_sine).cdf).pvalue > 0.01


def test_repeated_cells_column_order_and_negative_ra_change_nothing(tmp_path):
    expected = read_mask(write_mask(tmp_path / "clean.dat", CORNERS), 2)
    messy = np.vstack([CORNERS[::-1], CORNERS[:2], [-2, 60]])[:, ::-1]
    assert np.array_equal(read_mask(write_mask(tmp_path / "messy.dat", messy, "DEC RA"), 2), expected)


@pytest.mark.parametrize(
    ("corners", "cell_size", "message"),
    [
        (CORNERS[:, ::-1], 2, "column dec has 358"),
        (CORNERS + 1, 2, "lower corner"),
        (np.radians(CORNERS), 2, "in degrees"),
        (CORNERS, 1, "2 degrees apart"),
        (CORNERS[:3], 4, "not a multiple"),
        (np.vstack([CORNERS, [np.nan, 0]]), 2, "missing"),
    ],
    ids=["swapped columns", "centres", "radians", "cells too small", "cells too large", "missing value"],
)
def test_a_mistaken_mask_is_refused(corners, cell_size, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_mask(write_mask(tmp_path / "mask.dat", corners), cell_size)


def test_too_many_randoms_are_refused_before_any_is_drawn(tmp_path):
    with pytest.raises(InputError, match="random_density.*past its limit"):
        write_mask_randoms(tmp_path / "randoms.fits", write_mask(tmp_path / "mask.dat", CORNERS), 2, 1e9, 0)
