"""Halos that would give a healthy-looking wrong fit, and sound ones that look a little like them."""

from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from support.examples import FIDUCIAL, SMALL_TABLE

import cicflow
from cicflow import InputError
from cicflow.catalogs.halos.checks import check_simulation
from cicflow.cosmology import Cosmology
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.synthetic.halo_files import rockstar_columns, write_hlist

COSMOLOGY = Cosmology()
COLUMNS = ("mass", "concentration", "radius", "position", "velocity")


def rows_of(halos, rows):
    return replace(halos, **{name: getattr(halos, name)[rows] for name in COLUMNS})


def shuffled(halos):
    return np.random.default_rng(0).permutation(len(halos))


def with_subhalos(halos):
    rng = np.random.default_rng(0)
    host = rng.choice(len(halos), len(halos) // 8, p=halos.mass / halos.mass.sum())
    both = rows_of(halos, np.append(np.arange(len(halos)), shuffled(halos)[: len(host)]))
    both.position[len(halos) :] = halos.position[host] + halos.radius[host, None] * rng.normal(
        0, 0.4, (len(host), 3)
    )
    return replace(both)


FAULTS = {
    "a slab": (lambda h: rows_of(h, h.position[:, 2] < 90), "filling", "none has z between"),
    "a missing corner": (lambda h: rows_of(h, h.position.max(axis=1) > 50), "filling", "empty around"),
    "a box size in Mpc": (lambda h: replace(h, box_size=147), "filling", "box of 147"),
    "positions from 0 to 1": (lambda h: replace(h, position=h.position / 100), "filling", "do not fill"),
    "40% of the rows": (lambda h: rows_of(h, shuffled(h)[:13_000]), "abundance", "0.3. times"),
    "the lightest 40%": (lambda h: rows_of(h, np.argsort(h.mass)[:13_000]), "abundance", "row limit"),
    "the lightest 95%": (lambda h: rows_of(h, np.argsort(h.mass)[:-1700]), "abundance", "above its heaviest"),
    "every row twice": (lambda h: rows_of(h, np.tile(shuffled(h), 2)), "overlap", "listed twice"),
    "subhalos": (with_subhalos, "overlap", "taken for hosts"),
    "masses in Msun": (lambda h: replace(h, mass=h.mass / 0.68), "radius", "1.47 times the density"),
    "physical radii": (lambda h: replace(h, radius=h.radius / 1.15), "radius", "comoving"),
    "M200c in the virial radius": (lambda h: replace(h, mass=0.83 * h.mass), "radius", "mass_definition"),
    "another definition": (lambda h: replace(h, mass_definition="500c"), "radius", "mass_definition` 500c"),
    "another cosmology": (lambda h: replace(h, matter_density=0.25), "cosmology", "Om = 0.25"),
}
SOUND = {
    "a mass cut": lambda h: rows_of(h, h.mass > 1e13),
    "incomplete near its floor": lambda h: rows_of(h, shuffled(h) / len(h) < (h.mass / 1e12) ** 2),
    "a small box": lambda h: h.cropped(32),
    "a corner": lambda h: h.cropped(80),
    "a similar cosmology": lambda h: replace(h, matter_density=0.315),
}


@pytest.mark.parametrize("name", FAULTS)
def test_faults_are_refused_with_the_key_that_overrules(halos, name):
    spoil, key, message = FAULTS[name]
    with pytest.raises(InputError, match=f"{message}.*`{key}` to `halos.skip_checks`"):
        cicflow.tabulate(spoil(halos), FIDUCIAL)


@pytest.mark.parametrize("name", SOUND)
def test_sound_halos_pass_and_would_not_with_half_their_mass(halos, name):
    sound = SOUND[name](halos)
    check_simulation(sound, COSMOLOGY)
    with pytest.raises(InputError):
        check_simulation(replace(sound, mass=sound.mass / 2), COSMOLOGY)


def test_a_check_can_be_skipped_by_name(halos):
    check_simulation(replace(rows_of(halos, shuffled(halos)[:9000]), skip_checks=["abundance"]), COSMOLOGY)
    with pytest.raises(InputError, match="the checks are"):
        replace(halos, skip_checks=["abundence"])


@pytest.mark.parametrize(
    ("name", "factor", "message"),
    [
        ("concentration", 1e3, "median concentration"),
        ("concentration", 1e-3, "same unit"),
        ("velocity", 1e-3, "km/s"),
    ],
)
def test_wrong_units_are_refused_at_once(halos, name, factor, message):
    with pytest.raises(InputError, match=message):
        replace(halos, **{name: factor * getattr(halos, name)})


def test_halos_at_another_redshift_are_refused_unless_meant(table):
    assert table.for_sample([0.3, 0.5], None) is table
    with pytest.raises(InputError, match="z = 0.15 and the galaxies at z = 1.35.*`redshift`"):
        table.for_sample([1.1, 1.6], None)
    assert replace(table, skip_checks=["redshift"]).for_sample([1.1, 1.6], None).redshift == 0.15


def test_a_snapshot_in_several_files_is_the_same_snapshot(halos, tmp_path):
    parts = [rows_of(halos, rows) for rows in np.array_split(np.arange(len(halos)), 2)]
    paths = [tmp_path / f"{number}.list" for number in range(2)]
    for path, part in zip(paths, parts, strict=True):
        write_hlist(path, part, 0)
    read = cicflow.read_halos(paths, box_size=[100] * 3)
    assert read.mass == pytest.approx(halos.mass, rel=1e-6) and read.matter_density == pytest.approx(0.30712)
    write_hlist(paths[1], replace(parts[1], redshift=0.5), 0)
    with pytest.raises(InputError, match="mixes snapshots"):
        cicflow.read_halos(paths)


def test_a_box_with_unequal_sides_is_refused(halos, tmp_path):
    with h5py.File(tmp_path / "slab.h5", "w") as file:
        file["data"] = pd.DataFrame(rockstar_columns(halos, 0)).to_records(index=False)
        file.attrs["Lbox"] = [100, 100, 50]
    with pytest.raises(InputError, match="periodic cube"):
        cicflow.read_halos(tmp_path / "slab.h5")


def test_a_stated_mass_definition_sets_the_radius_and_the_satellites_speed(halos, tmp_path):
    halos = halos.cropped(40)
    frame = pd.DataFrame(rockstar_columns(halos, 0))
    frame.assign(M200c=0.83 * frame.mvir).to_csv(tmp_path / "h.csv", index=False)
    read = cicflow.read_halos(
        tmp_path / "h.csv", box_size=40, mass_definition="200c", columns={"radius": None}
    )
    check_simulation(read, COSMOLOGY)
    critical = 2.775e11 * COSMOLOGY.astropy.efunc(0.15) ** 2
    assert 0.83 * halos.mass == pytest.approx(
        200 * critical * 4 / 3 * np.pi * (read.radius / 1.15) ** 3, rel=1e-3
    )
    assert read.concentration == pytest.approx(halos.concentration * read.radius / halos.radius, rel=1e-5)
    ours, virial = (prepare_hosts(h, PhaseSpace(), COSMOLOGY) for h in (read, halos))
    assert ours.speed**2 * ours.radius == pytest.approx(0.83 * virial.speed**2 * virial.radius, rel=1e-4)


def test_ties_in_the_secondary_property_make_no_assembly_bias(halos):
    scattered = np.random.default_rng(0).uniform(0, 100, halos.position.shape)
    tied = replace(halos, position=scattered, secondary=np.ones(len(halos)))
    table = cicflow.tabulate(tied, FIDUCIAL, **SMALL_TABLE | {"statistics": ["wp"]})
    wp = table.predict(FIDUCIAL | {"sigma_logM": 0.7, "A_cen": np.array([-1.0, 0, 1])}).wp
    assert np.abs(np.asarray(wp)[:, 8:10]).max() < 1
