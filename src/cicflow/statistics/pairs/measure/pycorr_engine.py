"""Pair statistics and their jackknife through DESI's pycorr, as the paper measured them."""

from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.samples.sample import Sample
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.upweighting import Upweights
from cicflow.threads import thread_count

# pycorr's bins of mu must be even, so it takes more of them to follow a finger of God.
MU_EDGES = np.linspace(0, 1, 101)


def pycorr_values(sample: Sample, randoms: Points, bins: PairBins, upweights: Upweights | None) -> np.ndarray:
    """Resampled w_p or multipoles, (1 + regions, entries), by plain deletion of each region."""
    pycorr = import_pycorr()
    members = sample.galaxies[sample.is_member]
    dd_weights = dr_weights = None
    if upweights is not None:
        degrees = np.degrees(upweights.angles)
        dd_weights, dr_weights = ((degrees, upweights.galaxy_pairs), (degrees, upweights.random_pairs))
    assert randoms.distance is not None
    # DESI's Corrfunc needs contiguous arrays in native byte order.
    positions = np.ascontiguousarray(members.direction.T * sample.distance[sample.is_member])
    weights = [*np.ascontiguousarray(members.bitweights.T).view(np.int64), members.weight]
    mode, slices = ("smu", MU_EDGES) if bins.orders else ("rppi", bins.slice_edges)
    both_sides = np.concatenate([-slices[:0:-1], slices])
    binning = (mode, (np.array(bins.edges), both_sides))
    options = {
        "position_type": "xyz",
        "los": "midpoint",
        "compute_sepsavg": False,
        "nthreads": thread_count(),
    }
    # Weights given twice: otherwise pycorr passes on spare byte arrays, which fail under NumPy 2.
    galaxy_pairs = pycorr.JackknifeTwoPointCounter(
        *binning,
        positions1=positions,
        samples1=members.region,
        weights1=weights,
        weights2=weights,
        twopoint_weights=dd_weights,
        **options,
    )
    result = pycorr.TwoPointCorrelationFunction(
        *binning,
        data_positions1=positions,
        data_weights1=weights,
        data_samples1=members.region,
        randoms_positions1=np.ascontiguousarray(randoms.direction.T * randoms.distance),
        randoms_weights1=None if np.all(randoms.weight == 1) else randoms.weight,
        randoms_samples1=randoms.region,
        D1D2=galaxy_pairs,
        D1R2_twopoint_weights=dr_weights,
        estimator="landyszalay",
        **options,
    )
    known = result.realizations
    left_out = [
        result.realization(region, correction=None) if region in known else result
        for region in range(sample.regions)
    ]
    return bins.project(np.array([estimate.corr for estimate in (result, *left_out)]), both_sides) / 2


def import_pycorr() -> Any:
    """DESI's pycorr, or an error that says how to get it."""
    cure = (
        "The w_p engine 'pycorr' needs DESI's package and its fork of Corrfunc, installed as "
        "https://github.com/cosmodesi/pycorr describes; or use the default engine, 'builtin'."
    )
    try:
        import pycorr
    except ImportError as error:
        raise InputError(f"pycorr cannot be imported ({error}). {cure}") from error
    if not hasattr(pycorr, "TwoPointCorrelationFunction"):
        raise InputError(f"The installed pycorr is PyPI's unrelated namesake; uninstall it. {cure}")
    return pycorr
