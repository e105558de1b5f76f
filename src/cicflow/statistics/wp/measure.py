"""w_p on the sky, with the share of its pairs that fibres let be seen."""

import numpy as np

from cicflow.errors import InputError
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.statistics.pairs.measure import RANDOMS_PER_GALAXY, pair_counter
from cicflow.statistics.pairs.measure.upweighting import Upweights
from cicflow.statistics.statistic import Counts
from cicflow.statistics.wp import ProjectedClustering


def estimator(
    statistic: ProjectedClustering,
    observing: Observing,
    *,
    engine: str = "builtin",
    randoms_per_galaxy: float = RANDOMS_PER_GALAXY,
    upweights: Upweights | None = None,
) -> Estimate:
    """The function that measures w_p in a sample; `cicflow.measure` describes the options."""
    if statistic.pi_max < 1:
        raise InputError(f"pi_max must be at least 1 Mpc/h to measure w_p; got {statistic.pi_max}.")
    count = pair_counter(statistic.bins, observing, engine, randoms_per_galaxy)

    def estimate(sample: Sample, visibility: Visibility | None) -> Counts:
        # Upweighting restores the pairs that are never observed together; otherwise the fit must.
        weights = sample.upweights or upweights
        lost = None if weights or observing.for_mocks else visibility
        notes = {"wp_visibility": visible_shares(lost, sample, statistic).tolist()} if lost else {}
        values, engine_notes = count(sample, weights)
        return Counts({"wp": values}, {**engine_notes, **({"is_upweighted": True} if weights else notes)})

    return estimate


def visible_shares(visibility: Visibility, sample: Sample, statistic: ProjectedClustering) -> np.ndarray:
    """The share of the sample's pairs that inverse weights recover, in each r_p bin."""
    distance = np.quantile(sample.distance[sample.is_member], np.arange(0.5, 64) / 64)
    # As w_p falls about as 1 / r_p, a bin's pairs are spread evenly in r_p.
    rp = np.linspace(statistic.rp_edges[:-1], statistic.rp_edges[1:], 17)[1::2]
    return np.interp(rp[..., None] / distance, *visibility).mean(axis=(0, 2))
