"""Named cylinders on the sky, counted as the paper's is."""

from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.statistics.cic.measure import (
    MIN_F_RAND,
    MIN_RANDOMS_PER_CYLINDER,
    THINNED_MIN_F_RAND,
    cylinder_counter,
)
from cicflow.statistics.cylinders import NamedCylinders
from cicflow.statistics.statistic import Counts


def estimator(
    statistic: NamedCylinders,
    observing: Observing,
    *,
    min_f_rand: float = MIN_F_RAND,
    thinned_min_f_rand: float = THINNED_MIN_F_RAND,
    min_randoms_per_cylinder: float = MIN_RANDOMS_PER_CYLINDER,
) -> Estimate:
    """The function that measures them all in a sample; `cicflow.measure` describes the options."""
    shapes = statistic.cylinders
    cuts = (min_f_rand, thinned_min_f_rand, min_randoms_per_cylinder)
    counter = cylinder_counter(observing, shapes, *cuts)

    def estimate(sample: Sample, visibility: Visibility | None) -> Counts:
        counted = counter(sample, visibility)
        return Counts({shape.name: each.values for shape, each in zip(shapes, counted, strict=True)})

    return estimate
