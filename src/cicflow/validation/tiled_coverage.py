"""Mock surveys on DR1's tiles with known truths, taken from catalogues to fits as a user's would be."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any

from cicflow.covariance.estimate import estimate_errors
from cicflow.model.hosts import Hosts
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.statistics.pairs.measure.upweighting import measure_upweights
from cicflow.validation.coverage import CENTRE, PRIORS, Outcome, fit_each, ranked, universes
from cicflow.validation.results import CoverageBatch
from cicflow.validation.tiled_survey import TiledSurvey
from cicflow.validation.trial_survey import Measurer, trial_halos

FITS = {"thinned": {"statistics": ["n", "wp", "cic_thinned"]}}


def cover_tiled_batch(
    batch: int, mocks: int, box_size: float, survey: Mapping[str, Any], table: Mapping[str, Any]
) -> CoverageBatch:
    """Fit ``mocks`` surveys, with one table, made on a halo box that none of them is cut from.

    ``survey`` holds the keywords of `TiledSurvey`, and ``table`` those of `tabulate`.
    """
    tiled, rng = TiledSurvey(**survey), stream(survey["seed"], "tiled coverage", batch)
    halos, cosmology = trial_halos(box_size, rng), survey["cosmology"]
    model = tabulate(halos, CENTRE, range=PRIORS, cosmology=cosmology, seed=batch, **table)

    measure = Measurer(model.statistics, tiled.cosmology, batch)

    def outcome(truth: dict[str, float], hosts: Hosts) -> Outcome:
        parent, seed = tiled.parent(hosts, truth, rng), int(rng.integers(2**31))
        (fibred, bitweights), catalogue = parent.observed, tiled.survey(parent)
        upweights = measure_upweights(parent.direction, bitweights, fibred, tiled.randoms.direction, seed)
        stats, fibres = measure(catalogue, upweights)[1], tiled.fibres(parent)
        errors = estimate_errors(
            model, stats, catalogue, halos, fibres=fibres, cosmology=cosmology, seed=seed
        )
        return truth, fit_each(model, stats, errors, FITS, seed)

    return ranked(list(FITS), starmap(outcome, universes(mocks, box_size, tiled.cosmology, rng)))
