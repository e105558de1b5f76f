"""Slow, plain twins of the fast measuring code."""

import numpy as np
from scipy.spatial import KDTree


def set_bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1).sum(axis=-1, dtype=int)


def pair_weights(bits):
    return 129 / (1 + set_bits(bits[:, None] & bits[None]))


def separations(first, second):
    """r_p and |pi| between all of two sets of positions, along the line to each pair's midpoint."""
    apart, middle = first[:, None] - second[None], first[:, None] + second[None]
    pi = np.abs(np.sum(apart * middle, axis=-1)) / np.linalg.norm(middle, axis=-1)
    return np.sqrt(np.maximum(np.sum(apart**2, axis=-1) - pi**2, 0)), pi


def pair_histogram(first, second, weights, rp_edges, pi_edges):
    rp, pi = separations(first, second)
    return np.histogram2d(rp.ravel(), pi.ravel(), [rp_edges, pi_edges], weights=weights.ravel())[0]


def cylinder_weights(sample, survey, radius=2.0, half=10.0, inner=0.0):
    """Each member's neighbours' weights, and its f_rand, from the paper's equations."""
    galaxies, weights, fractions = sample.galaxies, [], []
    for i in np.flatnonzero(sample.is_member):
        d = sample.distance[i]
        outer, hole = (1 - 3 * r**2 * half / ((d + half) ** 3 - (d - half) ** 3) for r in (radius, inner))
        area = 2 * np.pi * (hole - outer) * np.degrees(1) ** 2
        randoms, near = (
            (cosine > outer) & (cosine < hole + 1e-15)
            for cosine in (each.direction @ galaxies.direction[i] for each in (survey.randoms, galaxies))
        )
        fractions.append(randoms.sum() / (area * survey.random_density))
        near &= np.abs(sample.distance - d) < half
        near[i] = False
        bits = galaxies.bitweights[i]
        icp = (1 + set_bits(bits)) / (1 + set_bits(bits & galaxies.bitweights[near]))
        weights.append(icp * galaxies.weight[near] / fractions[-1])
    return weights, np.array(fractions)


def cylinder_counts(sample, survey):
    """N_CiC and f_rand of each member."""
    weights, fractions = cylinder_weights(sample, survey)
    return np.array([each.sum() for each in weights]), fractions


def box_counts(position, box, radius, half, inner=0.0):
    """Each galaxy's neighbours in a periodic box; the line of sight is z."""
    pairs = KDTree(position, boxsize=box).query_pairs(np.hypot(radius, half), output_type="ndarray")
    x, y, z = ((position[pairs[:, 0]] - position[pairs[:, 1]] + box / 2) % box - box / 2).T
    inside = (np.abs(z) < half) & (np.hypot(x, y) < radius) & (np.hypot(x, y) >= inner)
    return np.bincount(pairs[inside].ravel(), minlength=len(position))
