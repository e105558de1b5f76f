"""Weighted pair counts from Corrfunc, with their leave-one-out values."""

import numpy as np

from cicflow.samples.jackknife import resample
from cicflow.sky import ra_dec
from cicflow.statistics.pairs import MU_SLICES, PairBins
from cicflow.statistics.pairs.measure.patches import Patches, Points
from cicflow.threads import thread_count

# Corrfunc's mu bins are uniform. Slice edges are 1 - (k / MU_SLICES)^2, so these subdivide them exactly.
MU_BIN_COUNT = MU_SLICES**2
# Corrfunc allocates its histograms on the stack, which limits the bin count of one call.
MAX_HISTOGRAM_SIZE = 40_000
# A required argument, which Corrfunc ignores for comoving distances.
UNUSED_COSMOLOGY = 2


def count_corrfunc_pairs(first: Points, second: Points, bins: PairBins, region_count: int) -> np.ndarray:
    """Count weighted cross pairs for the whole survey and with each jackknife region left out.

    Parameters
    ----------
    first, second : Points
        With comoving distances in Mpc/h. If they are the same points, each pair is counted twice.
    bins : PairBins
    region_count : int

    Returns
    -------
    ndarray, shape (1 + region_count, bins, slices)
    """
    first_patches = Patches(first, region_count)
    second_patches = Patches(second, region_count)
    first_columns = _stack_columns(first_patches.points)
    second_columns = _stack_columns(second_patches.points)
    # Pairs whose first point is in the region, and pairs of which only the second point is.
    by_first = np.zeros((region_count, len(bins), bins.slices))
    by_second_only = np.zeros_like(by_first)
    for region in range(region_count):
        rows = second_patches.find_near(first_patches, region, bins)
        by_first[region] = _count(
            first_columns[:, first_patches.get_rows(region)], second_columns[:, rows], bins
        )
        rows = first_patches.find_near(second_patches, region, bins)
        rows = rows[first_patches.points.region[rows] != region]
        by_second_only[region] = _count(
            first_columns[:, rows], second_columns[:, second_patches.get_rows(region)], bins
        )
    return resample(by_first.sum(axis=0), by_first + by_second_only)


def _stack_columns(points: Points) -> np.ndarray:
    """Return rows of RA and Dec in degrees, distance and weight."""
    return np.array([*ra_dec(points.direction), points.distance, points.weight], float)


def _count(first_columns: np.ndarray, second_columns: np.ndarray, bins: PairBins) -> np.ndarray:
    """Count the pairs between two results of `_stack_columns`; shape (bins, slices)."""
    if not (first_columns.size and second_columns.size):
        return np.zeros((len(bins), bins.slices))
    bins_per_call = MAX_HISTOGRAM_SIZE // (MU_BIN_COUNT if bins.orders else bins.slices)
    spans = [bins.between(start, start + bins_per_call) for start in range(0, len(bins), bins_per_call)]
    return np.vstack([_call_corrfunc(first_columns, second_columns, span) for span in spans])


def _call_corrfunc(first_columns: np.ndarray, second_columns: np.ndarray, bins: PairBins) -> np.ndarray:
    from Corrfunc.mocks import DDrppi_mocks, DDsmu_mocks

    options = {
        "autocorr": 0,
        "cosmology": UNUSED_COSMOLOGY,
        "nthreads": thread_count(),
        "binfile": np.array(bins.edges),
        "is_comoving_dist": True,
        "weight_type": "pair_product",
    }
    # Corrfunc vectorises over the second set, so that is the larger one.
    by_size = sorted((first_columns, second_columns), key=np.size)
    for suffix, columns in zip("12", by_size, strict=True):
        for name, values in zip(("RA", "DEC", "CZ", "weights"), columns, strict=True):
            options[name + suffix] = np.ascontiguousarray(values)
    if not bins.orders:
        result = DDrppi_mocks(pimax=bins.pi_max, **options)
        return (result["npairs"] * result["weightavg"]).reshape(len(bins), bins.slices)
    result = DDsmu_mocks(mu_max=1.0, nmu_bins=MU_BIN_COUNT, **options)
    by_descending_mu = (result["npairs"] * result["weightavg"]).reshape(len(bins), MU_BIN_COUNT)[:, ::-1]
    return np.add.reduceat(by_descending_mu, np.arange(MU_SLICES) ** 2, axis=1)
