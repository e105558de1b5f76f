"""Time and memory at ten times the usual size, and at DR1's."""

from itertools import product
from pathlib import Path

import numpy as np
from timing import Run, alone, show, timed

import cicflow
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.mocks.galaxies import populate
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.grid import cell_occupations
from cicflow.model.hod.zheng import DECORATED, published_hod
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.sky import SQUARE_DEGREE, ra_dec
from cicflow.synthetic.survey_files import write_fits

# Sides in Mpc/h, and how many of the heaviest halos each is to hold.
LARGE_BOXES = ((1024.0, 9e3), (2000.0, 5e7))
HLIST_BYTES = 5e9
RANDOM_DENSITY, REGIONS = 20e6 / 7500, 100
Z_RANGE = (0.1, 0.225)


def tile_halos(halo_file: Path, path: Path, side: float, count: float) -> None:
    """Copies of the box's heaviest halos, cut to a larger box."""
    halos = cicflow.load(halo_file)
    is_heavy = halos.mass >= np.sort(halos.mass)[-round(count * (halos.box_size / side) ** 3)]
    shifts = halos.box_size * np.array(list(product(range(int(np.ceil(side / halos.box_size))), repeat=3)))
    rows = [np.flatnonzero(is_heavy & np.all(halos.position + shift < side, axis=1)) for shift in shifts]
    position = np.concatenate([halos.position[own] + shift for own, shift in zip(rows, shifts, strict=True)])
    columns = {
        name: getattr(halos, name)[np.concatenate(rows)]
        for name in ("mass", "concentration", "radius", "velocity")
    }
    Halos(
        **columns,
        position=position,
        # Copies meet at the seams, and share their coordinates, which leaves gaps between those.
        skip_checks=["overlap", "filling"],
        box_size=side,
        redshift=halos.redshift,
        synthetic=True,
    ).save(path)


def tabulate(halo_file: Path) -> Run:
    """The result says what was tabulated."""
    halos = cicflow.load(halo_file)
    fiducial = cicflow.matched_fiducial(halos, min(3e-3, 0.2 * len(halos) / halos.box_size**3))
    return timed(cicflow.tabulate, halos, fiducial)._replace(
        result=f"{len(halos):,} halos in {halos.box_size:g} Mpc/h"
    )


def read_hlist(path: Path) -> Run:
    """As in a real hlist, most rows are left out."""
    return timed(lambda: len(cicflow.read_halos(path, min_mass=2e12)))


def of_halos(results: Path) -> None:
    """Tabulating a large box, and reading a large file."""
    usual, large = results / "inputs/hosts.h5", results.parent / "large_box.h5"
    for box in (None, *LARGE_BOXES):
        if box:
            alone(tile_halos, usual, large, *box)
        run = alone(tabulate, large if box else usual)
        show(f"Tabulating {run.result}", "", f"{run.seconds:.0f} s, {run.gigabytes:.1f} GB")
    large.unlink()
    usual, large = next(results.glob("inputs/hlist*")), results.parent / "large.list"
    with large.open("wb") as file:
        while file.tell() < HLIST_BYTES:
            file.write(usual.read_bytes())
    for path in (usual, large):
        run = alone(read_hlist, path)
        show(
            f"Reading an hlist of {path.stat().st_size / 1e9:.1f} GB",
            "",
            f"{run.seconds:.0f} s, {run.gigabytes:.1f} GB",
        )
    large.unlink()


def write_cap(halo_file: Path, area: float, files: list[Path]) -> None:
    """Synthetic M_r < -20 galaxies, and randoms, in a cap of ``area`` deg² about the pole."""
    cosmology, rng = Cosmology(), np.random.default_rng(0)
    hosts = prepare_hosts(cicflow.load(halo_file), PhaseSpace(), cosmology)
    galaxies = populate(hosts, cell_occupations(hosts.grid, DECORATED, published_hod(-20)), rng)
    edge = 1 - area * SQUARE_DEGREE / (2 * np.pi)
    cone = (np.zeros(3), np.eye(3), np.eye(3)[2], np.arccos(edge), cosmology.distance(Z_RANGE) + [-11, 11])
    _, direction, distance = TiledBox(galaxies, hosts.box_size).cone(*cone)
    bits = np.packbits(rng.random((len(distance), 128), np.float32) < 0.98, axis=1).view(np.int64)
    columns = dict(zip(("RA", "DEC"), ra_dec(direction), strict=True))
    write_fits(files[0], {"LSS": columns | {"Z": cosmology.redshift(distance), "BITWEIGHTS": bits}})
    count = round(area * RANDOM_DENSITY)
    randoms = {"RA": rng.uniform(0, 360, count), "DEC": np.degrees(np.arcsin(rng.uniform(edge, 1, count)))}
    write_fits(files[1], {"LSS": randoms})


def measure(files: list[Path]) -> Run:
    """From the files; the result is the number of galaxies in the sample."""
    return timed(
        lambda: (
            cicflow.measure(cicflow.read_survey(*files, RANDOM_DENSITY, regions=REGIONS), Z_RANGE).galaxies
        )
    )


def of_survey(results: Path) -> None:
    """A contiguous survey of DR1's area, and of a tenth of it."""
    files = [results.parent / f"{name}.fits" for name in ("galaxies", "randoms")]
    for area in (750, 7500):
        alone(write_cap, results / "inputs/hosts.h5", area, files)
        run = alone(measure, files)
        work = f"Measuring {run.result / 1e6:.2f}M galaxies and {area * RANDOM_DENSITY / 1e6:.0f}M randoms"
        show(work, "", f"{run.seconds:.0f} s, {run.gigabytes:.1f} GB")
    for path in files:
        path.unlink()
