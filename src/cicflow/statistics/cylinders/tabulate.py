"""Halos to the exact predictor's cylinders, for each named shape."""

from cicflow.model.table_plan import TablePlan
from cicflow.statistics.cic.tabulate import KEPT, SEARCHED, tabulate_cylinders
from cicflow.statistics.cylinders import NamedCylinders
from cicflow.statistics.cylinders.predict import CylindersByName


def tabulate(
    statistic: NamedCylinders,
    plan: TablePlan,
    *,
    cylinders_searched: int = SEARCHED,
    cylinders_kept: int = KEPT,
) -> CylindersByName:
    """Its part of a table; `cicflow.tabulate` describes the options."""
    return CylindersByName(
        tuple(tabulate_cylinders(statistic.cylinders, plan, cylinders_searched, cylinders_kept))
    )
