"""Whether halos are the whole of one simulation's hosts, in the units and cosmology stated."""

import numpy as np
from scipy.spatial import KDTree

from cicflow.catalogs.halos.simulation import HALO_CHECKS, Halos
from cicflow.cosmology import Cosmology
from cicflow.errors import Checks

MATTER_DENSITY_TOLERANCE = 0.1
# Of a halo's mean density. A missing h changes it by 45%, and M200c in a virial radius by 15%.
HALO_DENSITY_TOLERANCE = 0.1
# The heaviest halos tell as much as all of them would.
MAX_PROBES = 200_000
# Halo finders, baryons and sigma_8 move a mass function by up to this, in dex of mass and in number.
MASS_TOLERANCE, COUNT_TOLERANCE = 0.08, 1.23
# Mass functions are calibrated up to about here.
MAX_CALIBRATED_REDSHIFT = 4.0
# Space that should hold this many halos is never empty by chance.
MIN_EXPECTED = 50


def check_simulation(halos: Halos, cosmology: Cosmology) -> None:
    """Raise an InputError for any fault among `HALO_CHECKS` that ``halos.skip_checks`` does not name."""
    checks = Checks("halos", HALO_CHECKS, halos.skip_checks)
    ours, theirs = cosmology.astropy.Om0, halos.matter_density
    if theirs:
        if abs(theirs / ours - 1) > MATTER_DENSITY_TOLERANCE:
            fault = f"The halos are from a simulation with Om = {theirs:g}, and `cosmology` has {ours:.3f}."
            checks.refuse("cosmology", fault)
        cosmology = Cosmology({"H0": cosmology.astropy.H0.value, "Om0": theirs})
    heavy = np.argpartition(-halos.mass, min(MAX_PROBES, len(halos)) - 1)[:MAX_PROBES]
    heavy = heavy[np.argsort(-halos.mass[heavy])]
    checks.refuse("radius", _wrong_radius(halos, heavy, cosmology))
    checks.refuse("filling", _empty_space(halos.position[heavy], halos.box_size))
    checks.refuse("overlap", _overlap(halos.position[heavy], halos.radius[heavy], halos.box_size))
    checks.refuse("abundance", _wrong_abundance(halos, cosmology))


def _wrong_radius(halos: Halos, rows: np.ndarray, cosmology: Cosmology) -> str | None:
    expected = cosmology.halo_radius(halos.mass[rows], halos.redshift, halos.mass_definition)
    density = np.median(expected / halos.radius[rows]) ** 3
    if abs(np.log(density)) < HALO_DENSITY_TOLERANCE:
        return None
    return (
        f"The halos' mass and radius give {density:.2f} times the density of `mass_definition` "
        f"{halos.mass_definition} at z = {halos.redshift:.3g}. Masses must be in Msun/h and radii comoving, "
        "both of that definition; check the redshift and `cosmology` too."
    )


def _empty_space(position: np.ndarray, box_size: float) -> str | None:
    cure = "Check `box_size`, that positions are in comoving Mpc/h, and that every file is listed."
    for axis, values in zip("xyz", np.sort(position.T), strict=True):
        gaps = np.diff(values, append=values[0] + box_size)
        if gaps.max() > max(1.0, 2 * MIN_EXPECTED * box_size / len(values)):
            start = values[gaps.argmax()]
            return (
                f"The halos do not fill their box of {box_size:g} Mpc/h: none has {axis} between "
                f"{start:.4g} and {start + gaps.max():.4g}. {cure}"
            )
    # Cells of under 30 Mpc/h could lie within a void.
    cells = int(np.clip(min(box_size / 30, np.cbrt(len(position) / MIN_EXPECTED)), 1, 8))
    counts = np.histogramdd(position, cells, [(0, box_size)] * 3)[0]
    if counts.min() < 0.02 * counts.mean():
        place = (np.array(np.unravel_index(counts.argmin(), counts.shape)) + 0.5) * box_size / cells
        return f"The halos do not fill their box: it is empty around {place.round().tolist()}. {cure}"
    return None


def _overlap(position: np.ndarray, radius: np.ndarray, box_size: float) -> str | None:
    """Rows run from the heaviest halo down."""
    tree = KDTree(position, boxsize=box_size, balanced_tree=False, compact_nodes=False)
    probes = max(20, len(radius) // 50)
    depth = tree.query(position[:probes], [2])[0][:, 0] / radius[:probes]
    if np.sum(depth < 1e-3) > 2:
        return "Some halos are listed twice. Check for files or queries that overlap."
    # Halo finders let the edges of hosts overlap, but not their inner parts.
    if np.sum(depth < 0.7) > max(4, 0.15 * len(depth)):
        return (
            f"{np.mean(depth < 0.7):.0%} of the heaviest halos have another inside them, so subhalos "
            "are being taken for hosts. Name the column that is -1 for hosts as `columns: {parent: ...}`."
        )
    return None


def _wrong_abundance(halos: Halos, cosmology: Cosmology) -> str | None:
    """Against Tinker et al. (2008). Near its floor a catalogue may lack halos, so any threshold may pass."""
    log_mass = np.sort(np.log10(halos.mass))
    if halos.redshift > MAX_CALIBRATED_REDSHIFT or len(halos) < MIN_EXPECTED or np.ptp(log_mass) < 0.01:
        return None
    thresholds = np.arange(log_mass[0], log_mass[-MIN_EXPECTED] + 1e-9, 0.1)
    found = len(halos) - np.searchsorted(log_mass, thresholds)
    nodes = np.arange(log_mass[0] - 0.2, 17, 0.01)
    above = _halos_above(nodes, halos, cosmology)
    fewest, expected, most = (np.interp(thresholds - k * MASS_TOLERANCE, nodes, above) for k in (-1, 0, 1))
    # A small box cut from a larger one has a mean density of its own. This allows for a deep void.
    slack = COUNT_TOLERANCE * (1 + 4 * (10 / halos.box_size) ** 1.4) * (1 + 3 / np.sqrt(found))
    heavier = np.interp(log_mass[-1] + MASS_TOLERANCE, nodes, above)
    cure = "Check for a query cut at its row limit, and check `box_size`, the redshift and the unit of mass."
    if not np.any(found > fewest / slack) or np.all(found > most * slack):
        return (
            f"The box has {found[0]} hosts above {10 ** thresholds[0]:.2g} "
            f"Msun/h, {found[0] / expected[0]:.2g} "
            f"times the abundance expected at z = {halos.redshift:.3g}. {cure}"
        )
    # A catalogue sorted by mass and cut short has its light halos, and the missing ones complete the count.
    if heavier > MIN_EXPECTED and fewest[0] / slack[0] < found[0] + heavier < most[0] * COUNT_TOLERANCE:
        return f"The box lacks about {heavier:.0f} halos above its heaviest, {10 ** log_mass[-1]:.2g}. {cure}"
    return None


def _halos_above(log_mass: np.ndarray, halos: Halos, cosmology: Cosmology) -> np.ndarray:
    """The number expected in the box above each of the evenly spaced ``log_mass``."""
    from colossus.lss.mass_function import massFunction

    with cosmology.in_colossus():
        per_log = massFunction(
            10**log_mass, halos.redshift, mdef=halos.mass_definition, model="tinker08", q_out="dndlnM"
        )
    return np.cumsum(per_log[::-1])[::-1] * np.log(10) * (log_mass[1] - log_mass[0]) * halos.box_size**3
