"""Jackknife regions cut from the randoms."""

import numpy as np


def cut_regions(randoms: np.ndarray, galaxies: np.ndarray, regions: int) -> tuple[np.ndarray, np.ndarray]:
    """Label random and galaxy directions (N, 3) with compact patches of equal area.

    Each patch is cut across its longest axis, again and again, so that the parts stay compact.
    """
    random_region = np.zeros(len(randoms), np.int32)
    galaxy_region = np.zeros(len(galaxies), np.int32)
    pending = [(np.arange(len(randoms)), np.arange(len(galaxies)), 0, regions)]
    while pending:
        random_rows, galaxy_rows, first, count = pending.pop()
        if count == 1:
            random_region[random_rows], galaxy_region[galaxy_rows] = first, first
            continue
        patch = randoms[random_rows]
        axis = np.linalg.eigh(np.cov(patch, rowvar=False))[1][:, -1]
        # An eigenvector's sign is arbitrary; fixing it keeps the labels repeatable.
        axis *= np.sign(axis[np.argmax(np.abs(axis))])
        half = count // 2
        cut = np.quantile(patch @ axis, half / count)
        low, galaxy_low = patch @ axis < cut, galaxies[galaxy_rows] @ axis < cut
        pending.append((random_rows[low], galaxy_rows[galaxy_low], first, half))
        pending.append((random_rows[~low], galaxy_rows[~galaxy_low], first + half, count - half))
    return random_region, galaxy_region
