"""The decorated HOD of Pearl et al. (2024), section 2.2.2, and its published fits."""

from typing import Any

import numpy as np

from cicflow.model.hod.definition import HOD, Alternative, Parameter, Params

# JAX is imported where it is used, so that planning a run or writing its tables does not wait for it.


def mean_centrals(log_mass: Any, params: Params) -> Any:
    """Zheng et al. (2007), without assembly bias, in halos of log10(mass / (Msun/h))."""
    from jax import lax
    from jax import numpy as jnp

    return 0.5 * lax.erfc((params["logMmin"] - log_mass) / jnp.maximum(params["sigma_logM"], 1e-8))


def mean_satellites(log_mass: Any, params: Params) -> Any:
    """((M - M0) / M1)^alpha, without assembly bias and not multiplied by the centrals."""
    from jax import lax
    from jax import numpy as jnp

    # In units of 1e12 Msun/h. Without the barrier, XLA would recompute each power for every mass and point.
    exponents = (log_mass - 12, params["logM0"] - 12, 12 - params["logM1"])
    mass, cutoff, inverse_scale = lax.optimization_barrier([jnp.power(10.0, value) for value in exponents])
    ratio = (mass - cutoff) * inverse_scale
    # The inner guard keeps the gradient finite below M0.
    return jnp.where(ratio > 0, jnp.exp(params["alpha"] * jnp.log(jnp.where(ratio > 0, ratio, 1))), 0)


def decorate(centrals: Any, satellites: Any, percentile: Any, params: Params) -> tuple[Any, Any]:
    """Move galaxies between the halos below and above the median ``percentile``, by A_cen and A_sat."""
    from jax import lax
    from jax import numpy as jnp

    # Without the barrier, XLA would work the means out again for each bin.
    centrals, satellites = lax.optimization_barrier((jnp.asarray(centrals), jnp.asarray(satellites)))
    sign = jnp.sign(percentile - 0.5)
    return (
        centrals + sign * params["A_cen"] * jnp.minimum(centrals, 1 - centrals),
        satellites * (1 + sign * params["A_sat"]),
    )


def decorated_hod(log_mass: Any, percentile: Any, params: Params) -> tuple[Any, Any]:
    """Mean centrals and satellites per halo, each (bins, nodes), for masses (nodes,) and percentiles
    (bins, 1).
    """
    centrals, satellites = mean_centrals(log_mass, params), mean_satellites(log_mass, params)
    return decorate(centrals, satellites, percentile, params)


def _log_m0(params: Params) -> Any:
    return params["logMmin"] + params["Q_0"] * (params["logM1"] - params["logMmin"])


def _q_0(params: Params) -> Any:
    span = params["logM1"] - params["logMmin"]
    return (params["logM0"] - params["logMmin"]) / (span + 1e-9 * (span == 0))


# Wang et al. (2022), arXiv:2204.05332, Table 4: fits at these thresholds, and errors at M_r < -20.5.
THRESHOLDS = (-20.0, -20.5, -21.0)
PUBLISHED_FITS = {
    "logMmin": (11.973, 12.265, 12.671),
    "sigma_logM": (0.298, 0.218, 0.185),
    "alpha": (0.928, 0.950, 0.892),
    "logM1": (13.118, 13.454, 13.844),
    "logM0": (12.420, 12.617, 13.086),
    "A_cen": (0.922, 0.811, 0.105),
    "A_sat": (-0.166, -0.147, -0.235),
}
LOG_M0_ERRORS = (0.065, 0.054)
DECORATED = HOD(
    decorated_hod,
    (
        Parameter("logMmin", r"$\log M_{\rm min}$", (9.0, 16.0), 0.5, (0.075, 0.166), is_threshold=True),
        Parameter(
            "sigma_logM", r"$\sigma_{\log M}$", (1e-5, 5.0), (1e-5, 0.8), (0.104, 0.278), sharpens=True
        ),
        Parameter("alpha", r"$\alpha$", (1e-5, 5.0), (0.5, 1.5), (0.073, 0.070)),
        Parameter("logM1", r"$\log M_1$", (10.0, 16.0), 0.5, (0.065, 0.054)),
        # Its errors are logM0's, over logM1 - logMmin.
        Parameter("Q_0", r"$Q_0$", (0.0, 1.0), (0.0, 1.0), (0.055, 0.055)),
        Parameter("A_cen", r"$A_{\rm cen}$", (-1.0, 1.0), (-1.0, 1.0), (0.295, 0.141), assembly_bias=True),
        Parameter("A_sat", r"$A_{\rm sat}$", (-1.0, 1.0), (-1.0, 1.0), (0.226, 0.158), assembly_bias=True),
    ),
    (Alternative("logM0", r"$\log M_0$", "Q_0", ("logMmin", "logM1"), _log_m0, _q_0),),
)


def published_hod(mag_max: float | None) -> dict[str, float]:
    """Wang et al.'s fit, interpolated in magnitude; beyond their thresholds only the masses move on."""
    brightness = -(THRESHOLDS[0] if mag_max is None else mag_max)
    nodes = -np.array(THRESHOLDS)
    params = {}
    for name, values in PUBLISHED_FITS.items():
        value = np.interp(brightness, nodes, values)
        if name.startswith("logM"):
            slopes = np.diff(values) / np.diff(nodes)
            value += slopes[0] * min(brightness - nodes[0], 0)
            value += slopes[1] * max(brightness - nodes[2], 0)
        params[name] = round(float(value), 6)
    return params


def placeholder_point(fiducial: Params) -> dict[str, float]:
    """For the paper's predictors: no assembly bias, masses one error lower and sigma one higher."""
    point = DECORATED.complete(fiducial) | {"A_cen": 0.0, "A_sat": 0.0}
    errors: Any = {each.name: each.errors for each in DECORATED.parameters} | {"logM0": LOG_M0_ERRORS}
    del point["Q_0"]
    point["sigma_logM"] += errors["sigma_logM"][1]
    return point | {name: point[name] - errors[name][0] for name in ("logMmin", "logM1", "logM0")}
