"""The multipoles on the sky."""

import numpy as np

from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.statistics.multipoles import Multipoles
from cicflow.statistics.pairs.measure import RANDOMS_PER_GALAXY, pair_counter
from cicflow.statistics.pairs.measure.upweighting import Upweights
from cicflow.statistics.statistic import Counts


def estimator(
    statistic: Multipoles,
    observing: Observing,
    *,
    engine: str = "builtin",
    randoms_per_galaxy: float = RANDOMS_PER_GALAXY,
    upweights: Upweights | None = None,
) -> Estimate:
    """The function that measures them in a sample; `cicflow.measure` describes the options."""
    count, names = pair_counter(statistic.bins, observing, engine, randoms_per_galaxy), statistic.block_names

    def estimate(sample: Sample, visibility: Visibility | None) -> Counts:
        weights = sample.upweights or upweights
        notes = {"is_upweighted": True} if weights else {}
        # Without upweights the real galaxies have lost close pairs, and mocks must lose the same share.
        if observing.for_mocks and visibility and not weights:
            weights = Upweights(*visibility, np.ones(len(visibility.angles)))
        values, engine_notes = count(sample, weights)
        return Counts(dict(zip(names, np.hsplit(values, len(names)), strict=True)), {**engine_notes, **notes})

    return estimate
