"""HODs for luminous red galaxies and for emission-line galaxies, in the forms that DESI fits."""

from typing import Any

import numpy as np

from cicflow.model.hod.definition import HOD, Parameter, Params
from cicflow.model.hod.zheng import DECORATED, decorate, mean_centrals, mean_satellites

# In dex: the width of the step up to the share 1 / Q of heavy halos that keep a star-forming central.
QUENCHING_STEP = 0.01


def lrg_hod(log_mass: Any, percentile: Any, params: Params) -> tuple[Any, Any]:
    """As Yuan et al. (2022) write Zheng's: incomplete by f_ic, with satellites that follow centrals."""
    step = {"logMmin": params["logMcut"], "sigma_logM": np.sqrt(2) * params["sigma"]}
    centrals = params["f_ic"] * mean_centrals(log_mass, step)
    return decorate(centrals, centrals * _power_law(log_mass, params), percentile, params)


def elg_hod(log_mass: Any, percentile: Any, params: Params) -> tuple[Any, Any]:
    """The high-mass-quenched model (HMQ) of Alam et al. (2020): a skewed peak, and a plateau."""
    import jax.numpy as jnp
    from jax.scipy.special import ndtr

    def peak(offset: Any) -> Any:
        return jnp.exp(-(offset**2) / 2) * ndtr(params["gamma"] * offset)

    # A skew-normal's mode is always within this span of its location.
    height = peak(jnp.linspace(-0.6, 0.6, 121)).max()
    shape = jnp.minimum(peak((log_mass - params["logMcut"]) / params["sigma"]) / height, 1)
    plateau = mean_centrals(log_mass, {"logMmin": params["logMcut"], "sigma_logM": QUENCHING_STEP})
    centrals = (params["p_max"] - 1 / params["Q"]) * shape + plateau / params["Q"]
    return decorate(centrals, _power_law(log_mass, params), percentile, params)


def _power_law(log_mass: Any, params: Params) -> Any:
    """((M - kappa M_cut) / M1)^alpha."""
    import jax.numpy as jnp

    log_m0 = params["logMcut"] + jnp.log10(jnp.maximum(params["kappa"], 1e-10))
    return mean_satellites(log_mass, {"logM0": log_m0, "logM1": params["logM1"], "alpha": params["alpha"]})


def _parameters(log_m_cut: float, sigma: float, log_m1: float, alpha: float, kappa: float) -> list[Parameter]:
    """Those that the two share, with their typical values."""
    return [
        Parameter("logMcut", r"$\log M_{\rm cut}$", (10.0, 16.0), 0.5, is_threshold=True, typical=log_m_cut),
        Parameter("sigma", r"$\sigma$", (0.01, 1.5), (0.01, 0.8), sharpens=True, typical=sigma),
        Parameter("logM1", r"$\log M_1$", (11.0, 16.0), 0.5, typical=log_m1),
        Parameter("alpha", r"$\alpha$", (0.1, 2.5), (0.5, 1.5), typical=alpha),
        Parameter("kappa", r"$\kappa$", (0.0, 5.0), (0.0, 5.0), typical=kappa),
        *(DECORATED[name]._replace(errors=None, typical=0.0) for name in ("A_cen", "A_sat")),
    ]


# Typical values are near the fits of Yuan et al. (2024) to DESI's LRGs, and of Alam et al. to eBOSS's ELGs.
LRG = HOD(
    lrg_hod,
    (
        *_parameters(12.9, 0.3, 14.1, 1.2, 0.6),
        Parameter("f_ic", r"$f_{\rm ic}$", (0.05, 1.0), (0.05, 1.0), typical=0.9),
    ),
)
ELG = HOD(
    elg_hod,
    (
        *_parameters(11.75, 0.55, 13.5, 1.0, 1.0),
        Parameter("p_max", r"$p_{\rm max}$", (0.02, 1.0), (0.02, 1.0), typical=0.3),
        Parameter("gamma", r"$\gamma$", (0.0, 10.0), (0.0, 10.0), typical=4.0),
        Parameter("Q", r"$Q$", (50.0, 200.0), (50.0, 200.0), typical=100.0),
    ),
)
