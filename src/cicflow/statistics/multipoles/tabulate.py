"""The multipoles are tabulated as any pair statistic is."""

from cicflow.statistics.pairs.tabulate import tabulate

__all__ = ["tabulate"]
