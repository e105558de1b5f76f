"""Chains of one length on tabulated CiC and on halotools mocks."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.inference.fit import fit
from cicflow.inference.likelihood import paper_likelihood
from cicflow.inference.prior import build_prior
from cicflow.inference.sampling.chain import run_chain, start_chain
from cicflow.inference.sampling.moves import differential_moves
from cicflow.inference.sampling.settings import Sampling
from cicflow.inference.target import Target
from cicflow.measurement.observed import Observed
from cicflow.model.hod import DECORATED
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.statistics.cic import pmf_moments
from cicflow.validation.halotools_mocks import HalotoolsMocks
from cicflow.validation.results import ChainComparison

log = logging.getLogger(__name__)

WALKERS = 20
# Narrow, since the paper's placeholders serve only the neighbourhood of their fiducial.
PRIOR_WIDTHS = {"logMmin": 0.3, "logM1": 0.2, "alpha": 0.3}


def compare_chains(
    halos: Halos,
    observed: Observed,
    fiducial: Mapping[str, float],
    bins: Mapping[str, Any],
    cosmology: Any,
    trial_points: int,
    seed: int,
) -> ChainComparison:
    """Fit the exact prediction at ``fiducial``, with the covariance of ``observed``.

    A part of the box differs from the survey by its own sample variance, hence not the data themselves.
    """
    options: dict[str, Any] = {
        "axes": "z",
        "seed": seed,
        "cosmology": cosmology,
        "range": PRIOR_WIDTHS,
        **bins,
    }
    exact = tabulate(halos, fiducial, **options)
    broad = {name: DECORATED.complete(fiducial)[name] for name in DECORATED.names} | {"Q_0": 0.0}
    broad |= {"A_cen": 0.0, "A_sat": 0.0, "sigma_logM": 0.6, "logM1": fiducial["logM1"] - 0.1}
    placeholders = tabulate(halos, fiducial, predictor="monte_carlo", placeholder_point=broad, **options)
    observed = replace(
        observed,
        vector=np.asarray(exact.data_vector(fiducial, *observed.names), float),
        z_range=None,
        selection=None,
    )
    names = observed.resolve(None)
    likelihood, prior = paper_likelihood(observed, names), build_prior(exact.hod, exact.range, {}, {})
    settings = Sampling(WALKERS, steps=trial_points // WALKERS, burn_in=0)
    # Every chain starts from draws of the exact posterior, so none needs a burn-in.
    warm_up = fit(exact, observed, likelihood="paper", walkers=WALKERS, effective_samples=500, seed=seed)
    on_table, on_placeholders = (
        Target(table, likelihood, prior, WALKERS // 2) for table in (exact, placeholders)
    )
    maker, rng = HalotoolsMocks(halos, fiducial, Cosmology(cosmology)), stream(seed, "mock chain")

    def from_mocks(points: np.ndarray) -> np.ndarray:
        result = on_table.evaluate(points, "log_prior")
        for row in np.flatnonzero(np.isfinite(result)):
            params = prior.params(points[row])
            counts = maker.count_histogram(maker.draw(params, rng), exact.statistics["cic"].cylinder, 4096)
            pmf, values = counts / counts.sum(), jax.device_get(exact.predict(params))
            values |= {"cic_pmf": pmf, "cic_moments": pmf_moments(pmf)}
            result[row] += likelihood.log_likelihood(exact.statistics.vector(values, names))
        return result

    methods: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "exact": on_table,
        "placeholders": on_placeholders,
        "halotools mocks": from_mocks,
    }
    chains, seconds = [], []
    for method, log_probability in methods.items():
        log.info("Sampling with CiC from: %s", method)
        walkers = warm_up.chain[-1]
        chain = start_chain(walkers, log_probability(walkers), stream(seed, "validation chain"))
        started = time.perf_counter()
        chains.append(
            run_chain(log_probability, chain, differential_moves(len(prior.names)), settings).positions
        )
        seconds.append(time.perf_counter() - started)
    return ChainComparison(
        halos.box_size,
        list(methods),
        list(prior.names),
        np.array(chains),
        seconds,
        dict(fiducial),
        halos.synthetic,
    )
