"""n needs nothing but the grid of halos."""

from cicflow.model.table_plan import TablePlan
from cicflow.statistics.n import NumberDensity
from cicflow.statistics.n.predict import DensityTable


def tabulate(statistic: NumberDensity, plan: TablePlan) -> DensityTable:
    """Its part of a table."""
    return DensityTable()
