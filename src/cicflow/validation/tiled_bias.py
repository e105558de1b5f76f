"""What the mock fibres leave of the bias from DESI's own tiles, and how far that moves the parameters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cicflow.catalogs.surveys.fibre_summary import FibreCalibration
from cicflow.covariance.fibre_effects import (
    MOCK_FIBRES_DOUBT,
    FibreEffect,
    doubt,
    with_mock_fibres,
)
from cicflow.covariance.fibre_mock import FibreMock, mock_with_fibres
from cicflow.covariance.replica import Replica
from cicflow.inference.pilot import gradients
from cicflow.inference.prior import build_prior
from cicflow.model.grid import cell_occupations
from cicflow.model.hod import DECORATED
from cicflow.model.hosts import Hosts
from cicflow.prediction.table import Table
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.samples.sample import select_sample
from cicflow.statistics import StatisticSet
from cicflow.synthetic.truth import ANCHOR
from cicflow.validation.coverage import PRIORS
from cicflow.validation.tiled_survey import TiledSurvey
from cicflow.validation.trial_survey import Z_RANGE, trial_halos, trial_hosts

DR1_AREA = 7500.0  # deg²
TRUTH = {
    "logMmin": 12.35,
    "sigma_logM": 0.45,
    "alpha": 1.0,
    "logM1": 13.45,
    "Q_0": 0.3,
    "A_cen": 0.5,
    "A_sat": -0.2,
}


class Comparison(NamedTuple):
    """The effects of the real tiles and of the mock fibres, on a survey of ``area`` deg²."""

    real: FibreEffect
    mock: FibreEffect
    covariance: np.ndarray  # of a complete survey
    calibration: FibreCalibration
    area: float


def study_tiled_bias(
    universes: int, box_size: float, survey: Mapping[str, Any], table: Mapping[str, Any]
) -> tuple[pd.DataFrame, FibreCalibration]:
    """`parameter_shifts` for one tiling, over so many ``universes``; and the first one's mock fibres.

    ``survey`` holds the keywords of `TiledSurvey`, and ``table`` those of `tabulate`.
    """
    tiled, seed = TiledSurvey(**survey), survey["seed"]
    halos = trial_halos(box_size, stream(seed, "tiled bias halos"))
    model = tabulate(halos, TRUTH, cosmology=survey["cosmology"], seed=seed, **table)
    seeds = stream(seed, "tiled universes").integers(2**31, size=universes).tolist()
    comparisons = list(compare_assigners(tiled, trial_hosts(halos, tiled.cosmology), model.statistics, seeds))
    return parameter_shifts(comparisons, model), comparisons[0].calibration


def compare_assigners(
    tiled: TiledSurvey, hosts: Hosts, statistics: StatisticSet, seeds: Iterable[int]
) -> Iterator[Comparison]:
    """For each seed, observe one universe on the tiles, and another with mock fibres calibrated to it."""
    occupation, on_tiles = cell_occupations(hosts.grid, DECORATED, TRUTH), None
    for seed in seeds:
        parent = tiled.parent(hosts, TRUTH, stream(seed, "tiled bias"))
        survey = tiled.survey(parent)
        sample = select_sample(survey, Z_RANGE, ANCHOR, tiled.cosmology, "uniform")
        replica = Replica(survey, sample, statistics, tiled.cosmology, {}, seed)
        on_tiles = on_tiles or replace(replica, randoms=survey.randoms)
        own = np.flatnonzero(np.asarray(parent.galaxies.magnitude) < ANCHOR)
        rows = np.append(own, np.delete(np.arange(len(parent.bits)), own))
        real, whole = with_mock_fibres(
            FibreMock(on_tiles, parent.direction[rows], parent.bits[rows], parent.galaxies[own])
        )
        mock, calibration = mock_with_fibres(tiled.fibres(parent), replica, hosts, occupation, seed)
        effect, other = with_mock_fibres(mock)
        covariance = np.mean([each.covariance(*statistics.blocks) for each in (whole, other)], axis=0)
        yield Comparison(real, effect, covariance, calibration, survey.area)


def parameter_shifts(comparisons: Sequence[Comparison], table: Table) -> pd.DataFrame:
    """A row for each parameter, by a Fisher matrix at DR1's size, with the halo box taken as exact.

    It takes n, w_p and whatever else of the table's is robust to fibres. Shifts are in the parameter's own
    errors. The priors are the coverage study's, as Gaussians.
    """
    on_tiles, mocked, covariances, calibrations, (area, *_) = zip(*comparisons, strict=True)
    real, mock = (FibreEffect(*map(_mean, zip(*each, strict=True))) for each in (on_tiles, mocked))
    complete, statistics = _mean(covariances), table.statistics
    spans = {name: PRIORS.get(name, table.range[name]) for name in table.hod.names}
    slopes = gradients(
        table, build_prior(table.hod, table.range, {}, {}), table.fiducial, list(statistics.blocks)
    )
    covariance = area / DR1_AREA * (complete + mock.scatter + mock.noise)
    covariance += doubt(statistics, mock.shift, MOCK_FIBRES_DOUBT)

    def response(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The parameters' errors, and how many of those they move by for each entry of the vector."""
        rows = statistics.rows(names, statistics.blocks)
        weighted = np.linalg.solve(covariance[np.ix_(rows, rows)], slopes[rows]).T
        inverse = np.linalg.inv(
            weighted @ slopes[rows] + np.diag([12 / np.ptp(span) ** 2 for span in spans.values()])
        )
        errors = np.sqrt(np.diag(inverse))
        return errors, inverse @ weighted @ np.eye(len(covariance))[rows] / errors[:, None]

    errors, moved = response(
        ["n", "wp", *(name for name, block in statistics.blocks.items() if block.is_fibre_robust)]
    )
    noise = (real.noise + mock.noise) / len(comparisons)
    return pd.DataFrame(
        {
            "completeness": _mean([each.survey.completeness for each in calibrations]),
            "area": area,
            "mismatch": _mean([each.mismatch for each in calibrations]),
            "parameter": list(spans),
            "error": errors,
            "error_without_cic": response(["n", "wp"])[0],
            "uncorrected_shift": moved @ real.shift,
            "shift": moved @ (real.shift - mock.shift),
            "noise": np.sqrt(np.diag(moved @ noise @ moved.T)),
            "origin": "synthetic data",
        }
    )


def _mean(values: Sequence[Any]) -> Any:
    return np.mean(values, axis=0)
