"""A named cylinder is drawn as the paper's is."""

from cicflow.statistics.cic.draw import panel

__all__ = ["panel"]
