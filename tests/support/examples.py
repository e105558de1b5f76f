"""Small synthetic inputs."""

from pathlib import Path

import numpy as np
from astropy.table import Table

import cicflow
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.measurement.measure import estimator
from cicflow.measurement.observed import Observed
from cicflow.sky import ra_dec, tangent_basis, unit_vectors
from cicflow.statistics import StatisticSet

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
FIDUCIAL = {
    "logMmin": 12.265, "sigma_logM": 0.3, "alpha": 0.95, "logM1": 13.454, "logM0": 12.617,
    "A_cen": 0.5, "A_sat": -0.15,
}  # fmt: skip
# Of the synthetic surveys, at their anchor's threshold.
SURVEY_TRUTH = {
    "logMmin": 12.35, "sigma_logM": 0.45, "alpha": 1.0, "logM1": 13.45, "Q_0": 0.3,
    "A_cen": 0.7, "A_sat": -0.2,
}  # fmt: skip
SMALL_TABLE = {"axes": "z", "cylinders_searched": 30_000, "cylinders_kept": 6656, "pairs": 2e7}
PAPER = StatisticSet.of({})
SIDE = 3.0  # degrees
DENSITY = 2500.0


def patch_directions(offsets, centre=(30.0, 10.0)):
    """RA and Dec at tangent-plane offsets in degrees."""
    local = np.column_stack([np.radians(offsets), np.ones(len(offsets))])
    return ra_dec(local @ tangent_basis(unit_vectors(*centre)))


def quadrant(offsets):
    return (offsets[:, 0] > 0) + 2 * (offsets[:, 1] > 0)


def patch_catalogues(seed=0, groups=250, centre=(30.0, 10.0), size=0.08):
    """Clustered galaxies with bitweights, and randoms, in a square of four touching regions."""
    rng = np.random.default_rng(seed)
    member_of = rng.integers(groups, size=4 * groups)
    offsets = rng.uniform(-SIDE / 2, SIDE / 2, (groups, 2))[member_of]
    offsets += rng.normal(0, size, offsets.shape)
    redshift = np.cbrt(rng.uniform(0.08**3, 0.22**3, groups))[member_of]
    inside = np.all(np.abs(offsets) < SIDE / 2, axis=1)
    offsets, count = offsets[inside], inside.sum()
    bits = rng.random((count, 128)) < rng.uniform(0.6, 1.2, (count, 1))
    ra, dec = patch_directions(offsets, centre)
    galaxies = Table(
        {
            "TARGETID": 4 * 10**16 + np.arange(count),
            "RA": ra,
            "DEC": dec,
            "Z": redshift[inside] + rng.normal(0, 0.001, count),
            "ABSMAG_R": rng.uniform(-22, -19.8, count),
            "ROSETTE_NUMBER": quadrant(offsets),
            "BITWEIGHTS": np.packbits(bits, axis=1).view(np.int64),
        }
    )
    offsets = rng.uniform(-SIDE / 2, SIDE / 2, (int(DENSITY * SIDE**2), 2))
    ra, dec = patch_directions(offsets, centre)
    return galaxies, Table({"RA": ra, "DEC": dec, "ROSETTE_NUMBER": quadrant(offsets)})


def as_survey(folder, galaxies, randoms, random_density=DENSITY, **options):
    for name, table in (("galaxies", galaxies), ("randoms", randoms)):
        table.write(folder / f"{name}.fits", overwrite=True)
    files = (folder / "galaxies.fits", folder / "randoms.fits")
    return cicflow.read_survey(*files, random_density, **options)


def halos_at(position, log_mass, box_size=100.0, concentration=6.0):
    """Halos at rest, by hand."""
    mass = 10 ** np.broadcast_to(np.asarray(log_mass, float), len(position))
    return Halos(
        mass=mass,
        concentration=np.broadcast_to(concentration, len(mass)),
        radius=Cosmology().halo_radius(mass, 0.15),
        position=position,
        velocity=np.zeros_like(position),
        box_size=box_size,
        redshift=0.15,
    )


def number_density(sample):
    """For the whole sample, then with each region left out."""
    return estimator(PAPER["n"], None, {})(sample, None).values["n"]


def noise_free(table, truth, scale=1.0):
    """A table's own prediction as data, with errors a little under SV3's."""
    vector = np.asarray(table.data_vector(truth, *PAPER.blocks), float)
    clustering, counts = 0.02 * np.abs(vector[:13]) + [0, *[0.3] * 12], np.sqrt(vector[13:42] / 2e4) + 5e-5
    error = scale * np.concatenate([clustering, counts, 0.02 * vector[42:]])
    return Observed(vector, np.diag(error**2), list(PAPER.blocks), PAPER)
