"""The two kinds of table that predict counts-in-cylinders."""

from cicflow.statistics.cic.predict.exact import Cylinders
from cicflow.statistics.cic.predict.placeholders import PlaceholderCylinders

__all__ = ["Cylinders", "PlaceholderCylinders"]
