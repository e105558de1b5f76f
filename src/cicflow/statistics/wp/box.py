"""w_p is measured in a box as any pair statistic is."""

from cicflow.statistics.pairs.box import count

__all__ = ["count"]
