"""A fit, and the log posterior that it samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from cicflow.errors import InputError
from cicflow.inference.choice import choose_blocks
from cicflow.inference.emulator import Examples
from cicflow.inference.error_model import ErrorModel, own_errors
from cicflow.inference.likelihood import LIKELIHOODS, calibrated_likelihood, paper_likelihood
from cicflow.inference.pilot import gradients, pilot_of
from cicflow.inference.prior import MAX_BELOW_FLOOR, build_prior
from cicflow.inference.result import Fit
from cicflow.inference.sampling.run import sample_posterior
from cicflow.inference.sampling.search import Search
from cicflow.inference.sampling.settings import Sampling
from cicflow.inference.scales import Scales
from cicflow.inference.summary import summarise
from cicflow.inference.target import Target
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.prediction.table import Table
from cicflow.randomness import stream


def fit(
    model: Table,
    stats: Measurement | Observed,
    *,
    errors: ErrorModel | None = None,
    priors: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
    statistics: Sequence[str] | None = None,
    scales: Scales | None = None,
    likelihood: str = "calibrated",
    most_below_floor: float = MAX_BELOW_FLOOR,
    sampler: str = Sampling.sampler,
    walkers: int | None = None,
    steps: int | None = Sampling.steps,
    burn_in: int = Sampling.burn_in,
    autocorrelation_times: float = Sampling.autocorrelation_times,
    effective_samples: float = Sampling.effective_samples,
    max_steps: int = Sampling.max_steps,
    emulate: bool = Sampling.emulate,
    seed: int = 0,
    checkpoint: str | Path | None = None,
) -> Fit:
    """Sample the posterior of an HOD's parameters.

    Parameters
    ----------
    model : Table
        From `cicflow.tabulate`, with the bins that were measured.
    stats : Measurement or Observed
        From `cicflow.measure` or `cicflow.read_data_vector`.
    errors : ErrorModel, optional
        From `cicflow.estimate_errors`. Without it, the jackknife or the supplied covariance serves.
    priors : dict, optional
        By parameter: [low, high], or a normal {"mean", "sigma"} with an optional "low" and "high". Any
        other parameter takes the paper's prior cut to the table's range; ``Fit.priors`` records them all.
    fixed : dict, optional
        Values of the parameters that are not fitted.
    statistics : list of str, optional
        What to fit, such as ["n", "wp", "cic"] or ["n", "wp", "cic_moments"]. By default, all that was
        measured. Where fibres bias P(N) too much, thinned counts take the place of "cic";
        ``Fit.statistics`` says what was fitted.
    scales : dict, optional
        Scale cuts by statistic or block, as ``{"wp": (0.5, None)}``. Bins whose centres lie within
        (low, high) are fitted; these are in Mpc/h, or counts N, or chances u.
    likelihood : {"calibrated", "paper"}
    most_below_floor : float
        The prior falls away where more than this share of galaxies would live in halos that the table lacks.
    sampler : {"emcee", "nuts"}
    walkers : int, optional
        By default 32.
    steps : int, optional
        A fixed length for the chain. By default it runs until it has converged.
    burn_in : int
        Steps discarded. Without ``steps``, at least three autocorrelation times are.
    autocorrelation_times, effective_samples : float
        The chain has converged when every parameter has so many of both.
    max_steps : int
        Where it stops, even if it has not converged.
    emulate : bool
        Whether, on a CPU, to interpolate costly statistics while sampling and check that afterwards.
    seed : int
    checkpoint : path, optional
        A folder to save the chain in as it runs. The same call resumes from it.

    Returns
    -------
    Fit
    """
    settings = Sampling(
        Sampling.walkers if walkers is None else walkers,
        steps,
        burn_in,
        autocorrelation_times,
        effective_samples,
        max_steps,
        emulate,
        sampler,
    )
    fitter = SampleFitter(model, stats, errors, likelihood, most_below_floor, settings, seed)
    targets = fitter.prepare(priors or {}, fixed or {}, statistics, scales)
    return fitter.run(targets, None if checkpoint is None else Path(checkpoint))


@dataclass
class SampleFitter:
    """Fits variants of one sample under one likelihood; `fit` describes the fields and the arguments.

    The table's predictions depend on no variant, so each fit's emulator starts from the last one's examples.
    """

    model: Table
    stats: Measurement | Observed
    errors: ErrorModel | None
    likelihood: str
    most_below_floor: float
    settings: Sampling
    seed: int
    examples_by_statistics: dict[tuple[str, ...], Examples | None] = field(default_factory=dict)

    def prepare(
        self,
        priors: Mapping[str, Any],
        fixed: Mapping[str, float],
        statistics: Sequence[str] | None,
        scales: Scales | None,
    ) -> tuple[Target, Target]:
        """Validate a variant. Return its posterior, and that of its cheap statistics to start the search."""
        problem = (self.model, self.stats, self.errors, priors, fixed, self.likelihood, self.most_below_floor)
        target = build_target(*problem, statistics, scales)
        self.settings.check(len(target.prior.names))
        if not target.is_costly:
            return target, target
        return target, build_target(*problem, _cheap_statistics(target, self.stats), scales)

    def run(self, targets: tuple[Target, Target], checkpoint_directory: Path | None) -> Fit:
        """Sample the posterior that `prepare` returned."""
        target, rough = targets
        statistics = target.likelihood.statistics
        rng = stream(self.seed, "fit", self.likelihood, statistics, target.prior.names)
        search = Search(target, rough, self.examples_by_statistics.get(statistics), rng)
        sampled = sample_posterior(search, self.settings, checkpoint_directory)
        self.examples_by_statistics[statistics] = search.examples
        return replace(summarise(search, sampled, self.settings), synthetic=self.stats.synthetic)


def log_posterior(
    model: Table,
    stats: Measurement | Observed,
    *,
    errors: ErrorModel | None = None,
    priors: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
    statistics: Sequence[str] | None = None,
    scales: Scales | None = None,
    likelihood: str = "calibrated",
    most_below_floor: float = MAX_BELOW_FLOOR,
) -> Callable[[Mapping[str, Any]], jax.Array]:
    """The log posterior on the table itself, as a pure JAX function for a sampler of your own.

    The parameters are those of `cicflow.fit`.

    Returns
    -------
    callable
        From a dict of the free parameters, each a number, to the log posterior up to a constant; that is
        -inf outside the priors. It works under ``jit``, ``vmap`` and ``grad``. Its attributes ``names`` and
        ``priors`` give the free parameters, and their priors as cut to the table's range.
    """
    target = build_target(
        model, stats, errors, priors or {}, fixed or {}, likelihood, most_below_floor, statistics, scales
    )
    prior, posterior = target.prior, target.posterior

    def function(params: Mapping[str, Any]) -> jax.Array:
        given = prior.fixed | dict(params)
        prior.hod.check(dict.fromkeys(given, 0.0))
        point = jnp.array([prior.hod.complete(given)[name] for name in prior.coordinates], jnp.float32)
        value = posterior.evaluate(point[None]).log_posterior[0]
        return jnp.where(prior.hod.contradicts(given), jnp.nan, value)

    vars(function).update(names=prior.names, priors=prior.as_given)
    return function


def build_target(
    model: Table,
    stats: Measurement | Observed,
    errors: ErrorModel | None,
    priors: Mapping[str, Any],
    fixed: Mapping[str, float],
    likelihood: str,
    most_below_floor: float,
    statistics: Sequence[str] | None,
    scales: Scales | None = None,
) -> Target:
    """The posterior that the arguments of `fit` describe, once they are checked against each other."""
    if likelihood not in LIKELIHOODS:
        raise InputError(f"likelihood must be one of {LIKELIHOODS}; got {likelihood!r}.")
    observed = Observed.of(stats)
    table = model.for_sample(observed.z_range, observed.selection)
    names = choose_blocks(observed, statistics, errors, likelihood)
    table.check_statistics(observed.statistics.only(names))
    prior = build_prior(table.hod, table.range, priors, fixed, most_below_floor)
    if likelihood == "paper":
        return Target(table, paper_likelihood(observed, names, scales), prior)
    errors = errors or own_errors(observed, names, float(table.grid.volume))

    def slopes() -> np.ndarray:
        # By every parameter, whatever is fixed, so that variants share one compression.
        every = build_prior(table.hod, table.range, {}, {})
        return gradients(table, every, pilot_of(model, observed, errors.pilot), names)

    return Target(
        table, calibrated_likelihood(observed, names, errors, len(prior.names), slopes, scales), prior
    )


def _cheap_statistics(target: Target, stats: Measurement | Observed) -> list[str]:
    """Those that are fitted; or, if none is, any that were measured. They serve only to start the search."""
    for names in (target.likelihood.statistics, Observed.of(stats).names):
        if cheap := [name for name in names if not target.table.statistics[name].is_costly]:
            return cheap
    raise InputError("A fit starts from a cheap statistic, such as n; measure and tabulate one too.")
