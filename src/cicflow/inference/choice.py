"""Which blocks a fit takes, where fibres leave some of them unfit."""

import logging
from collections.abc import Sequence
from functools import cache

from cicflow.inference.error_model import MIN_UNCORRECTED_PROBABILITY, ErrorModel
from cicflow.measurement.observed import Observed
from cicflow.statistics import CIC_FORMS

log = logging.getLogger(__name__)


def choose_blocks(
    observed: Observed, statistics: Sequence[str] | None, errors: ErrorModel | None, likelihood: str
) -> tuple[str, ...]:
    """The blocks that ``statistics`` name, with thinned counts in place of a P(N) that fibres bias too much.

    Only a statistic gives way, such as "cic". A block that is named, such as "cic_pmf", is fitted or refused.
    """
    names, known = observed.resolve(statistics), observed.statistics
    insisted = {block for name in statistics or () for block in CIC_FORMS.get(name, [name])}

    def taken_for(name: str) -> list[str]:
        if name in insisted or not known.blocks[name].is_fibre_biased:
            return [name]
        if likelihood == "paper":
            # It corrects nothing.
            return [name] if observed.mean_fibre_probability >= MIN_UNCORRECTED_PROBABILITY else []
        forms = next(part.blocks for part in known[name].parts if name in [b.name for b in part.blocks])
        robust = [block.name for block in forms if block.is_fibre_robust and block.name in observed.names]
        return robust if robust and errors and name in errors.refusals else [name]

    chosen = observed.resolve([block for name in names for block in taken_for(name)])
    if chosen != names:
        _say_once(likelihood, chosen)
    return chosen


@cache
def _say_once(likelihood: str, chosen: tuple[str, ...]) -> None:
    log.warning(
        "Fibres bias the counts too much for the %s likelihood, so it fits %s", likelihood, ", ".join(chosen)
    )
