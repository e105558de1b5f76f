"""Halo occupation distributions, and the pieces from which users build their own."""

from collections.abc import Iterable

from cicflow.errors import InputError
from cicflow.model.hod.definition import HOD, Bounds, Occupation, Params
from cicflow.model.hod.extras import EXTRAS
from cicflow.model.hod.tracers import ELG, LRG
from cicflow.model.hod.zheng import (
    DECORATED,
    decorate,
    decorated_hod,
    mean_centrals,
    mean_satellites,
    published_hod,
)

__all__ = ["DECORATED", "HOD", "Bounds", "Occupation", "Params", "hod_for"]
__all__ += ["decorate", "decorated_hod", "mean_centrals", "mean_satellites"]

BUILT_IN = {"zheng": DECORATED, "lrg": LRG, "elg": ELG}


def typical_values(hod: HOD, mag_max: float | None = None) -> dict[str, float]:
    """Published values for those parameters that have any; the paper's are those at ``mag_max``."""
    own = {each.name: each.typical for each in hod.parameters if each.typical is not None}
    return DECORATED.complete(published_hod(mag_max)) | own


def hod_for(occupation: Occupation | str, names: Iterable[str]) -> HOD:
    """A built-in HOD, by name or function, or that of a user's function, whose parameters have ``names``.

    Either takes any of EXTRAS that are among ``names``.
    """
    names = list(names)
    known = [hod for name, hod in BUILT_IN.items() if occupation in (name, hod.occupation)]
    if known:
        own = known[0]
    elif isinstance(occupation, str):
        raise InputError(f"occupation must be a function, or one of {list(BUILT_IN)}; got {occupation!r}.")
    else:
        own = DECORATED.variation(occupation, [name for name in names if name not in EXTRAS])
    return own.extended(each for each in EXTRAS.values() if each.name in names)
