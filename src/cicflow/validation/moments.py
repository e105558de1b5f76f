"""Accuracy against run time, for the paper's analytic predictor and the exact one."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.model.grid import occupancies
from cicflow.model.hod import DECORATED
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.statistics import StatisticSet
from cicflow.statistics.cic import MOMENTS, pmf_moments
from cicflow.statistics.cic.tabulate.placeholders import PlaceholderSettings, tabulate_placeholders
from cicflow.validation.halotools_mocks import HalotoolsMocks
from cicflow.validation.results import MomentComparison

log = logging.getLogger(__name__)

MAX_WEIGHTS = (0.9, 0.3, 0.1, 0.05, 0.02, 0.01)
MIN_QUANTILES = (1e-5, 1e-4, 1e-3, 1e-2)


def compare_moments(
    halos: Halos,
    fiducial: Mapping[str, float],
    bins: Mapping[str, Any],
    cosmology: Any,
    mocks: int,
    tabulations: int,
    seed: int,
) -> MomentComparison:
    """At the fiducial HOD, seen along z."""
    statistic, universe = StatisticSet.of(bins)["cic"], Cosmology(cosmology)
    log.info("Drawing %d halotools mocks", mocks)
    maker, rng = HalotoolsMocks(halos, fiducial, universe), stream(seed, "validation mocks")
    started = time.perf_counter()
    counts = np.array(
        [maker.count_histogram(maker.draw(fiducial, rng), statistic.cylinder, 4096) for _ in range(mocks)]
    )
    mock_seconds = (time.perf_counter() - started) / mocks

    hosts = prepare_hosts(halos, PhaseSpace(), universe)
    occupancy = occupancies(hosts.grid, DECORATED, {name: [value] for name, value in fiducial.items()})
    moments = jax.jit(lambda counts, occupancy: counts.moments(occupancy, MOMENTS)[0])
    placeholders = np.zeros((len(MIN_QUANTILES), len(MAX_WEIGHTS), tabulations, MOMENTS))
    seconds = np.zeros(placeholders.shape[:-1])
    for q, w, number in np.ndindex(seconds.shape):
        if number == 0:
            log.info("Placeholders with Q_min = %g, W_max = %g", MIN_QUANTILES[q], MAX_WEIGHTS[w])
        settings = PlaceholderSettings(MAX_WEIGHTS[w], MIN_QUANTILES[q])
        cylinders = tabulate_placeholders(
            hosts, occupancy.cells[0], statistic, 2, settings, True, seed + number
        )
        arguments = jax.device_put((cylinders.packed(), occupancy))
        placeholders[q, w, number], seconds[q, w, number] = _timed(moments, *arguments)

    exact = []
    for number in range(tabulations):
        log.info("Exact table %d of %d", number + 1, tabulations)
        table = tabulate(
            halos, fiducial, axes="z", seed=seed + number, cosmology=cosmology, statistics=["cic"], **bins
        )
        exact.append(_timed(moments, table.predictor.parts["cic"][0].cylinders, occupancy))
    return MomentComparison(
        box_size=halos.box_size,
        max_weights=list(MAX_WEIGHTS),
        min_quantiles=list(MIN_QUANTILES),
        mocks=pmf_moments(counts / counts.sum(axis=1, keepdims=True)),
        pooled=pmf_moments(counts.sum(axis=0) / counts.sum()),
        mock_seconds=mock_seconds,
        placeholders=placeholders,
        placeholder_seconds=np.median(seconds, axis=-1),
        exact=np.array([values for values, _ in exact]),
        exact_seconds=float(np.median([taken for _, taken in exact])),
        synthetic_halos=halos.synthetic,
    )


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[np.ndarray, float]:
    """The result, and the seconds of the quicker of two calls after the one that compiles."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        result = np.asarray(function(*arguments))
        seconds.append(time.perf_counter() - started)
    return result, min(seconds[1:])
