"""What a statistic's estimator is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cicflow.catalogs.surveys.survey import Survey
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility

# (sample, the share of close pairs that the survey's fibre weights recover) -> the statistic's Counts
Estimate = Callable[[Sample, Visibility | None], Any]


class Observing(NamedTuple):
    """An estimator prepares its randoms for ``sample``, and may then be called on many mocks like it."""

    survey: Survey
    sample: Sample
    seed: int
    for_mocks: bool = False  # speed then matters more than the last few per cent of noise
