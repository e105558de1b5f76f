"""Parameters that any HOD can take beside its own: how galaxies trace their halos, and the environment."""

from typing import Any

from cicflow.model.hod.definition import Parameter, Params
from cicflow.model.hod.zheng import decorate

# Fields of `PhaseSpace`. Each is a parameter only where it is given a range.
PHASE_SPACE = (
    Parameter("velocity_bias", r"$\alpha_{\rm s}$", typical=1.0),
    Parameter("concentration_bias", r"$c_{\rm gal} / c$", typical=1.0),
    Parameter("central_velocity_bias", r"$\alpha_{\rm c}$", typical=0.0),
)
ENVIRONMENT = tuple(
    Parameter(
        f"A_{kind}_env",
        rf"$A_{{\rm {kind}}}^{{\rm env}}$",
        (-1.0, 1.0),
        (-1.0, 1.0),
        assembly_bias=True,
        typical=0.0,
    )
    for kind in ("cen", "sat")
)
EXTRAS = {each.name: each for each in (*PHASE_SPACE, *ENVIRONMENT)}


def takes_environment(names: Any) -> bool:
    """Whether parameters of these names split the halos by environment."""
    return any(each.name in names for each in ENVIRONMENT)


def decorate_by_environment(
    centrals: Any, satellites: Any, percentile: Any, params: Params
) -> tuple[Any, Any]:
    """Move galaxies between sparse and dense surroundings, in the way of A_cen and A_sat."""
    amplitudes = {each.name.removesuffix("_env"): params.get(each.name, 0.0) for each in ENVIRONMENT}
    return decorate(centrals, satellites, percentile, amplitudes)
