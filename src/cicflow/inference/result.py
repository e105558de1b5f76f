"""A finished fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri

from cicflow.errors import InputError
from cicflow.inference.likelihood import matching_power
from cicflow.model.hod import DECORATED
from cicflow.statistics import Statistics
from cicflow.storage import Product

REJECTED_BELOW = 1e-3


@dataclass(frozen=True)
class Fit(Product):
    """What `cicflow.fit` returns: the posterior of one sample, variant and likelihood, and its best fit.

    ``log_evidence`` compares only fits of the same data, statistics and likelihood; see `log_bayes_factor`.
    ``chi_squared``, ``rank`` and so the p-value are those of the vector before any compression by gradients.
    """

    likelihood: str
    statistics: list[str]  # the blocks that were fitted
    names: list[str]  # the free parameters
    fixed: dict[str, float]
    chain: np.ndarray  # (steps, walkers, free), burn-in included
    log_probability: np.ndarray  # (steps, walkers)
    burn_in: int
    autocorrelation: np.ndarray  # (free,) steps
    converged: bool
    best: dict[str, float]  # the maximum of the likelihood, within the priors' bounds
    prediction: Statistics  # at `best`
    chi_squared: float  # the least
    log_likelihood: float  # at `best`, up to a constant shared by fits of the same data
    rank: int
    covariance_dof: float  # infinite where the covariance is taken as exact
    share_below_floor: float  # the posterior median
    synthetic_halos: bool
    # Against the full table, over the posterior: the scatter of the difference in ln L, and the most
    # that it moves a mean or a width, in standard deviations. Both are 0 where no emulator was used.
    emulator_scatter: float
    emulator_shift: float
    synthetic: bool = False  # the galaxies
    inflation: float = 1.0  # of the covariance, for the halo box's own errors
    fitted: str = ""  # in words, the entries that the likelihood compared
    priors: dict[str, Any] = field(default_factory=dict)  # as cut to the table's range
    log_evidence: float = np.nan
    log_evidence_error: float = np.nan  # of its Monte Carlo integral
    derived_chain: dict[str, np.ndarray] = field(default_factory=dict)  # each (steps after burn-in, walkers)
    predictive: Statistics | None = None  # predictions at draws from the posterior, along a first axis
    is_fitted: np.ndarray | None = None  # for each entry of `statistics`, whether scale cuts kept it

    def by_walker(self) -> dict[str, np.ndarray]:
        """The free parameters and their alternatives after burn-in, each (walkers, steps), as for ArviZ."""
        free = dict(zip(self.names, self.chain[self.burn_in :].T, strict=True))
        params = DECORATED.complete(free | self.fixed)
        return {name: values for name, values in params.items() if np.ndim(values)}

    def samples(self) -> dict[str, Any]:
        """Every parameter after burn-in, flattened; a fixed one repeats its value."""
        count = self.chain[self.burn_in :, :, 0].size
        fixed = {name: np.full(count, value) for name, value in self.fixed.items()}
        return DECORATED.complete({name: v.ravel() for name, v in self.by_walker().items()} | fixed)

    def derived(self) -> dict[str, np.ndarray]:
        """Means over the galaxies, at each of `samples`.

        Returns
        -------
        dict
            ``f_sat``, the share that are satellites; ``log_mean_halo_mass``, log10 of their halos' mean mass
            in Msun/h; and ``linear_bias``, their halos' mean bias by Tinker et al. (2010), which knows
            nothing of assembly bias.
        """
        if not self.derived_chain:
            raise InputError("This fit was saved by a version that kept no derived quantities; fit again.")
        return {name: values.T.ravel().astype(float) for name, values in self.derived_chain.items()}

    @property
    def degrees_of_freedom(self) -> int:
        """The covariance's rank, less the free parameters."""
        return self.rank - len(self.names)

    @property
    def aic(self) -> float:
        """Akaike's information criterion, up to a constant shared by fits of the same data."""
        dof = self.covariance_dof
        if np.isinf(dof):
            return 2 * len(self.names) + self.chi_squared
        # The sampled likelihood's exponent depends on the free parameters, and this one does not.
        return 2 * len(self.names) + matching_power(dof, self.rank, 0) * np.log1p(self.chi_squared / dof)

    def log_bayes_factor(self, other: "Fit") -> float:
        """ln of this fit's evidence over that of another to the same data; NaN unless they share a
        likelihood.
        """
        shared = ("likelihood", "statistics", "fitted", "rank", "covariance_dof", "inflation")
        is_comparable = all(getattr(self, name) == getattr(other, name) for name in shared)
        return self.log_evidence - other.log_evidence if is_comparable else np.nan

    @property
    def rejected(self) -> bool:
        """Whether even the best fit is too poor (p < 0.001) for the posterior to mean anything."""
        return self.p_value < REJECTED_BELOW

    @property
    def p_value(self) -> float:
        """The chance of a chi² this high; NaN without degrees of freedom."""
        dof = self.degrees_of_freedom
        if dof <= 0:
            return np.nan
        if np.isinf(self.covariance_dof):
            return float(chdtrc(dof, self.chi_squared))
        # Hotelling's distribution, since the covariance is itself an estimate.
        spare = self.covariance_dof - dof + 1
        return float(fdtrc(dof, spare, self.chi_squared * spare / (dof * self.covariance_dof)))

    @property
    def tension(self) -> float:
        """The normal quantile of 1 - p / 2."""
        return float(abs(ndtri(self.p_value / 2)))
