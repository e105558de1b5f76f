"""Halos from other codes than Rockstar, and in other units."""

import sys

import h5py
import numpy as np
import pytest
from astropy.table import Table
from colossus.halo.profile_nfw import NFWProfile
from scipy.spatial import KDTree
from support.examples import FIDUCIAL, SHARED

import cicflow
from cicflow.catalogs.halos.concentration import from_mass_radii
from cicflow.cosmology import NEWTON, Cosmology

H = Cosmology().astropy.h


def vmax_of(halos):
    """By search along each NFW rotation curve."""
    x = np.geomspace(0.02, 1, 200)[:, None]
    curve = NFWProfile.mu(x * halos.concentration) / NFWProfile.mu(halos.concentration) / x
    return np.sqrt(curve.max(axis=0) * NEWTON * halos.mass * (1 + halos.redshift) / halos.radius)


def assert_same(read, halos):
    for name in ("mass", "radius", "position", "velocity"):
        np.testing.assert_allclose(getattr(read, name), getattr(halos, name), rtol=1e-5)
    usual = (halos.concentration > 4) & (halos.concentration < 50)
    np.testing.assert_allclose(read.concentration[usual], halos.concentration[usual], rtol=0.01)
    assert (read.box_size, read.redshift) == pytest.approx((halos.box_size, halos.redshift))


@pytest.mark.parametrize("length", [1, 1000], ids=["TNG", "Gadget in Mpc/h"])
def test_group_files_in_chunks(halos, tmp_path, length):
    count, per_unit = len(halos), 1000 / length
    groups = {
        "GroupPos": per_unit * halos.position,
        "GroupVel": halos.velocity / (1 + halos.redshift),
        "Group_M_TopHat200": halos.mass / 1e10,
        "Group_R_TopHat200": per_unit * halos.radius,
        "GroupFirstSub": 2 * np.arange(count),
    }
    subhalos = {"SubhaloVmax": np.column_stack([vmax_of(halos), np.ones(count)]).ravel()}
    paths = [tmp_path / f"fof_subhalo_tab_099.{number}.hdf5" for number in range(12)]
    for number, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            header = {
                "BoxSize": per_unit * halos.box_size,
                "Redshift": halos.redshift,
                "NumFiles": 12,
                "Omega0": 0.3089,
            }
            file.create_group("Header").attrs.update(header)
            file.create_group("Parameters").attrs.update({"UnitLength_in_cm": 3.085678e21 * length})
            # Groups and subhalos are split at different places, and the last file has no groups.
            for kind, columns, parts in (("Group", groups, 11), ("Subhalo", subhalos, 12)):
                own = file.create_group(kind)
                own.update(
                    {k: np.array_split(v, parts)[number] for k, v in columns.items() if number < parts}
                )
    assert_same(cicflow.read_halos(sorted(paths)), halos)
    with pytest.raises(cicflow.InputError, match="one of 12 files, and 11"):
        cicflow.read_halos(paths[:-1])


def test_vector_columns_in_other_units(halos, tmp_path):
    columns = {"M": halos.mass / H, "R": 1e3 * halos.radius / H / 1.15, "pos": halos.position / H}
    Table(columns | {"vel": 1e3 * halos.velocity, "vmax": 1e3 * vmax_of(halos)}).write(tmp_path / "h.fits")
    options = {
        "box_size": 100,
        "redshift": 0.15,
        "columns": {"mass": "M", "radius": "R", "position": "pos", "velocity": "vel"},
    }
    options |= {
        "mass_unit": "Msun",
        "position_unit": "cMpc",
        "radius_unit": "physical kpc",
        "velocity_unit": "m/s",
    }
    assert_same(cicflow.read_halos(tmp_path / "h.fits", concentration="vmax", **options), halos)
    related = cicflow.read_halos(
        tmp_path / "h.fits", concentration="diemer19", secondary="environment", **options
    )
    assert np.median(related.concentration[abs(halos.mass / 1e12 - 1) < 0.1]) == pytest.approx(9, abs=1.5)
    assert related.secondary_name == "environment" and related.secondary.max() > 1e14
    for change, cause in (
        ({}, "no column rs or concentration"),
        ({"concentration": "diemer19"}, "secondary"),
        ({"concentration": "vmax", "mass_unit": "furlong"}, "mass_unit"),
        ({"concentration": "vmax", "velocity_unit": "km/s"}, "Vmax is"),
    ):
        with pytest.raises(cicflow.InputError, match=cause):
            cicflow.read_halos(tmp_path / "h.fits", **options | change)


def test_the_environment_matches_brute_force(halos):
    around = KDTree(halos.position, boxsize=100).query_ball_point(halos.position[:500], 5)
    expected = [halos.mass[rows].sum() for rows in around] - halos.mass[:500]
    assert halos.by_environment().secondary[:500] == pytest.approx(expected, rel=1e-6, abs=1e3)


def test_concentration_from_two_radii():
    x = np.geomspace(1e-3, 1, 5000)
    inner = np.interp(0.25, NFWProfile.mu(7 * x) / NFWProfile.mu(7.0), x)
    assert from_mass_radii(np.array([inner]), np.ones(1), 0.25) == pytest.approx(7, rel=0.005)


def test_abacus_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "abacusnbody.data.compaso_halo_catalog", None)
    (tmp_path / "halo_info_000.asdf").touch()
    with pytest.raises(cicflow.InputError, match="abacusutils"):
        cicflow.read_halos(tmp_path / "halo_info_000.asdf")


@pytest.mark.shared
def test_a_real_abacus_box():
    catalogue = pytest.importorskip("abacusnbody.data.compaso_halo_catalog")
    files = sorted((SHARED / "data/abacus_mini").glob("*.asdf"))
    halos, own = cicflow.read_halos(files), catalogue.CompaSOHaloCatalog(files, cleaned=False).halos
    assert (halos.box_size, halos.redshift, halos.mass_definition) == (32, 0, "369m")
    assert halos.mass == pytest.approx(1.088239739e10 * own["N"].data)
    assert np.array_equal(halos.velocity, own["v_L2com"]) and np.allclose(halos.position, own["x_L2com"] % 32)
    assert np.corrcoef(halos.concentration, own["r98_L2com"] / own["r25_L2com"])[0, 1] > 0.9
    bins = {"rp_edges": [0.3, 1, 3, 8], "pi_max": 12, "pairs": 1e6, "statistics": ["n", "wp"]}
    assert np.all(cicflow.tabulate(halos, FIDUCIAL, **bins).predict(FIDUCIAL).wp > 0)


@pytest.mark.shared
def test_tng_files_without_first_subhalos_need_a_relation():
    path = SHARED / "cases/tng_layout.hdf5"
    with pytest.raises(cicflow.InputError, match="no column vmax.*relation"):
        cicflow.read_halos(path)
    halos = cicflow.read_halos(path, concentration="diemer19", secondary="environment")
    assert (len(halos), halos.box_size, halos.mass[0], halos.radius[0]) == pytest.approx(
        (300, 1024, 1.482e11, 0.10948)
    )
