"""Halos to the cylinders of the exact predictor, or to the placeholders of the paper's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cicflow.errors import InputError, check_limit
from cicflow.model.table_plan import TablePlan
from cicflow.randomness import stream
from cicflow.statistics.cic import CountsInCylinders
from cicflow.statistics.cic.cylinder import Cylinder, by_centres
from cicflow.statistics.cic.predict import Cylinders, PlaceholderCylinders
from cicflow.statistics.cic.tabulate.placeholders import PlaceholderSettings, tabulate_placeholders
from cicflow.statistics.cic.tabulate.reduction import reduce_cylinders
from cicflow.statistics.cic.tabulate.search import search_cylinders

PREDICTORS = ("exact", "monte_carlo", "analytic")
SEARCHED, KEPT = 400_000, 49_152
# A survey measures counts about random centres better than about its galaxies, so the table must too.
MORE_IF_RANDOM = 3


def tabulate(
    statistic: CountsInCylinders,
    plan: TablePlan,
    *,
    predictor: str = "exact",
    cylinders_searched: int = SEARCHED,
    cylinders_kept: int = KEPT,
    max_weight: float = PlaceholderSettings.max_weight,
    min_quantile: float = PlaceholderSettings.min_quantile,
    draws: int = PlaceholderSettings.draws,
) -> Cylinders | PlaceholderCylinders:
    """Its part of a table; `cicflow.tabulate` describes the options."""
    if predictor not in PREDICTORS:
        raise InputError(f"predictor must be one of {PREDICTORS}; got {predictor!r}.")
    if predictor != "exact":
        settings, is_analytic = PlaceholderSettings(max_weight, min_quantile, draws), predictor == "analytic"
        return tabulate_placeholders(
            plan.hosts, plan.reference, statistic, plan.axes[-1], settings, is_analytic, plan.seed
        )
    return tabulate_cylinders([statistic.cylinder], plan, cylinders_searched, cylinders_kept)[0]


def tabulate_cylinders(
    shapes: Sequence[Cylinder], plan: TablePlan, searched: int, kept: int
) -> list[Cylinders]:
    """The exact predictor's cylinders of each shape, from one search for each kind of centre."""
    check_limit("cylinders_searched", searched, 1e7)
    reduced = {}
    for centres, own in by_centres(shapes).items():
        count = searched * (MORE_IF_RANDOM if centres == "random" else 1)
        # Every node has the same centres. Keeping the same ones leaves little noise in their differences.
        only = (
            np.unique(np.hstack([plan.shared[shape][0] for shape in own])) if own[0] in plan.shared else None
        )
        for shape, found in zip(own, search_cylinders(own, plan, count, only), strict=True):
            if only is None:
                rng = stream(plan.seed, "reduction")
                bin_count = len(plan.hosts.grid.percentile)
                plan.shared[shape] = reduce_cylinders(found, bin_count, shape, plan.points, kept, rng)
            rows, weight = plan.shared[shape]
            reduced[shape] = replace(
                found[rows if only is None else np.searchsorted(only, rows)], weight=weight
            )
    return [reduced[shape] for shape in shapes]
