"""Whether galaxies and randoms are the whole of one survey, each object once."""

import numpy as np
from scipy.spatial import KDTree

from cicflow.catalogs.surveys.survey import NO_TARGET_ID
from cicflow.errors import InputError
from cicflow.sky import SQUARE_DEGREE

SURVEY_CHECKS = ("footprint", "repeats", "random_density")
DENSITY_TOLERANCE = 0.15
# Rows this close on the sky (radians) and in redshift are one galaxy.
SAME_DIRECTION, SAME_REDSHIFT = np.radians(0.5 / 3600), 5e-4
# Discs that should hold so many galaxies, and the share of them that voids may leave empty.
EMPTY_DISCS = {60: 0.03, 600: 0.002}
# With fewer galaxies, the patterns of `check_bitweights` could arise by chance.
MIN_BITWEIGHTS = 50


def check_target_ids(target_id: np.ndarray) -> None:
    """Refuse a TARGETID that comes twice."""
    ids, counts = np.unique(target_id[target_id != NO_TARGET_ID], return_counts=True)
    if np.any(counts > 1):
        raise InputError(
            f"{np.sum(counts > 1)} TARGETIDs, such as {ids[counts > 1][0]}, come more than once "
            "among the galaxies. Check for files that overlap. If the column does not identify "
            "galaxies, set `columns.target_id` to null."
        )


def check_bitweights(words: np.ndarray) -> None:
    """Refuse bitweights of observed galaxies, (N, words) uint64, in which not every bit is an assignment."""
    if len(words) < MIN_BITWEIGHTS:
        return
    cure = "Give 64-bit words with every bit in use; or set `columns.bitweights` to null, and name `weights`."
    used = np.bitwise_count(np.bitwise_or.reduce(words)).sum(dtype=int)
    mixed = words.view(np.int64)[(words != 0) & (~words != 0)]
    if used < 64 * words.shape[1]:
        raise InputError(
            f"Only {used} of the {64 * words.shape[1]} bits of the bitweights are ever set. {cure}"
        )
    if len(mixed) > MIN_BITWEIGHTS and np.all(mixed == mixed.astype(np.int32)):
        raise InputError(f"The bitweights are 32-bit words, stored as 64-bit numbers. {cure}")
    # A galaxy that no simulated assignment observes is rarely observed by the real one.
    if (never := np.mean(~words.any(axis=1))) > 0.05:
        raise InputError(f"{never:.0%} of the galaxies have bitweights of 0, yet were observed. {cure}")


def repeated_galaxies(direction: np.ndarray, redshift: np.ndarray) -> str | None:
    """The fault, if more than a stray few galaxies share their position and redshift with another."""
    places = np.column_stack([direction / SAME_DIRECTION, redshift / SAME_REDSHIFT])
    tree = KDTree(places, balanced_tree=False, compact_nodes=False)
    repeated = np.isfinite(tree.query(places, [2], distance_upper_bound=1)[0]).sum()
    if repeated <= max(4, 0.002 * len(redshift)):
        return None
    return (
        f"{repeated} of {len(redshift)} galaxies have the same position and redshift as another, so some "
        "are listed twice. Check for files that overlap, and for repeated observations."
    )


def wrong_density(randoms: np.ndarray, stated: float) -> str | None:
    """The fault, if the spacing of randoms (N, 3), in space-filling order, belies their density per deg²."""
    neighbours, patch, patches = 12, 4000, 24
    if len(randoms) < patch:
        return None
    starts = np.linspace(0, len(randoms) - patch, min(patches, len(randoms) // patch)).astype(int)
    trees = [KDTree(randoms[start : start + patch]) for start in starts]
    spacing = np.median([tree.query(tree.data[::20], [neighbours + 1])[0] for tree in trees])
    # The area out to the k-th neighbour is gamma-distributed, with a median near k - 1/3.
    found = (neighbours - 1 / 3) * SQUARE_DEGREE / (np.pi * spacing**2)
    # Holes in the footprint lower that, but hardly touch pairs a twentieth as far apart.
    pairs = sum(len(tree.query_pairs(spacing / 20)) for tree in trees)
    per_pair = 2 * SQUARE_DEGREE / (np.pi * (spacing / 20) ** 2 * patch * len(trees))
    most = max(found, per_pair * (pairs + np.sqrt(pairs)))
    if found / (1 + DENSITY_TOLERANCE) < stated < most / (1 - DENSITY_TOLERANCE):
        return None
    return (
        f"random_density is {stated:g} per deg², but the randoms' spacing gives about "
        f"{found:.0f}. Give the density of all the files together; DESI's N and S files of one "
        "number are a single realisation of 2500 per deg²."
    )


def mismatched_footprint(galaxies: np.ndarray, randoms: np.ndarray, density: float) -> str | None:
    """The fault, if galaxies or randoms (N, 3; ``density`` per deg²) cover sky that the others do not."""
    area = len(randoms) / density * SQUARE_DEGREE
    randoms = randoms[:: max(1, len(randoms) // 200_000)]
    probes = galaxies[:: max(1, len(galaxies) // 20_000)]
    outside = np.mean(KDTree(randoms).query(probes)[0] > 5 * np.sqrt(area / len(randoms)))
    if outside > 0.01:
        return (
            f"{outside:.0%} of the galaxies have no randoms near them. List the random files for "
            "every part of the sky, with RA and Dec in degrees."
        )
    gaps = KDTree(galaxies, balanced_tree=False).query(randoms[:: max(1, len(randoms) // 20_000)])[0]
    for expected, most in EMPTY_DISCS.items():
        if (empty := np.mean(np.pi * gaps**2 * len(galaxies) / area > expected)) > most:
            return (
                f"At least {empty:.1%} of the randoms have no galaxies near them, which would lower n and "
                "raise w_p. List the galaxy files for every part of the sky, and cut the randoms alike."
            )
    return None


def empty_regions(galaxies: np.ndarray, random_weight: np.ndarray, labels: list[int]) -> str | None:
    """The fault, if a region has randoms but no galaxies; both are given as totals by region."""
    expected = galaxies.sum() * random_weight / random_weight.sum()
    if not (empty := (expected > 40) & (galaxies < 0.02 * expected)).any():
        return None
    return (
        f"Regions {np.array(labels)[empty].tolist()} have randoms but no galaxies, which would lower n and "
        "raise w_p. List the galaxy files for every part of the sky, and cut the randoms alike."
    )
