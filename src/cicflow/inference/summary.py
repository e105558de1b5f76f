"""A sampled posterior to a Fit: its best point, its evidence, and what a user must be told."""

import logging
from dataclasses import replace

import numpy as np

from cicflow.device import single
from cicflow.inference.emulator import Examples
from cicflow.inference.prior import MAX_BELOW_FLOOR
from cicflow.inference.result import Fit
from cicflow.inference.sampling.chain import burn_in, has_converged, kept_samples
from cicflow.inference.sampling.evidence import log_evidence
from cicflow.inference.sampling.moves import draw
from cicflow.inference.sampling.run import Sampled
from cicflow.inference.sampling.search import Search
from cicflow.inference.sampling.settings import Sampling
from cicflow.inference.target import Target
from cicflow.statistics import Statistics

log = logging.getLogger(__name__)


def summarise(search: Search, sampled: Sampled, settings: Sampling) -> Fit:
    """Refuses a posterior that the table's range has cut off."""
    chain, agreement, _ = sampled
    target = search.target
    rng = search.rng
    table, likelihood, prior = target.table, target.likelihood, target.prior
    samples = kept_samples(chain, settings)
    prior.check_edges(samples)

    kept = chain.positions[burn_in(chain, settings) :]
    highest = samples[np.argmax(chain.log_probability[burn_in(chain, settings) :])]
    starts = [highest, *draw(samples, 2, rng)]
    best, prediction, chi_squared = _best_fit(target, search.examples, starts)
    # What is compressed to its gradients can always be fitted, so it tests nothing.
    tested = likelihood.uncompressed or likelihood
    least = (
        chi_squared
        if tested is likelihood
        else _best_fit(replace(target, likelihood=tested), search.examples, [best, *starts])[2]
    )
    evidence, evidence_error = log_evidence(target, search.mixture, rng)
    derived, fraction_below_floor = _evaluate_chain(target, kept)
    fit = Fit(
        likelihood=likelihood.name,
        statistics=list(likelihood.statistics),
        names=prior.names,
        fixed=prior.fixed,
        chain=chain.positions,
        log_probability=chain.log_probability,
        burn_in=burn_in(chain, settings),
        autocorrelation=chain.autocorrelation,
        converged=has_converged(chain, settings),
        best={name: float(value) for name, value in prior.params(best).items()},
        prediction=prediction,
        chi_squared=least,
        log_likelihood=float(likelihood.arrays.log_likelihood(np.asarray(chi_squared))),
        rank=tested.rank,
        covariance_dof=tested.dof,
        share_below_floor=float(np.median(fraction_below_floor)),
        synthetic_halos=table.synthetic,
        emulator_scatter=agreement.scatter * sampled.is_emulated,
        emulator_shift=agreement.shift * sampled.is_emulated,
        inflation=likelihood.inflation,
        fitted=likelihood.fitted,
        priors=prior.as_given,
        log_evidence=evidence + agreement.offset,
        log_evidence_error=evidence_error,
        derived_chain=derived,
        predictive=agreement.predictive,
        is_fitted=np.abs(np.vstack(likelihood.arrays.compress[:2])).sum(axis=0) > 0,
    )
    _report(fit)
    return fit


def _evaluate_chain(target: Target, positions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the derived quantities and the fraction below the mass floor, each (steps, walkers)."""
    # A rejected proposal repeats the walker's position, which is evaluated only once.
    by_walker = positions.swapaxes(0, 1).reshape(-1, positions.shape[2])
    is_new = np.append(True, np.any(by_walker[1:] != by_walker[:-1], axis=1))
    index = (np.cumsum(is_new) - 1).reshape(positions.shape[1], -1).T
    derived, fraction = target.evaluate(by_walker[is_new], "derived", "share_below_floor")
    return {name: single(values[index]) for name, values in derived.items()}, fraction[index]


def _best_fit(
    target: Target, examples: Examples | None, starts: list[np.ndarray]
) -> tuple[np.ndarray, Statistics, float]:
    """The point, its prediction and its chi². The table itself chooses among the optimiser's results."""
    points = np.array([starts[0], *(target.optimise(start, use_priors=False) for start in starts)])
    points = points[np.isfinite(target(points))]
    if examples is not None:
        # The optimum may lie outside the posterior's bulk, so the emulator learns the table there first.
        target = target.trained(Examples.join([examples, target.examples(points)]))
        start = points[np.argmin(target.evaluate(points, "chi_squared"))]
        points = np.vstack([points, target.optimise(start, use_priors=False)])
        points = points[np.isfinite(target(points))]
    predictions, likelihood = target.predict(points), target.likelihood
    chi_squared = likelihood.chi_squared(target.table.statistics.vector(predictions, likelihood.statistics))
    best = np.argmin(chi_squared)
    return (
        points[best],
        Statistics({name: values[best] for name, values in predictions.items()}),
        float(chi_squared[best]),
    )


def _report(fit: Fit) -> None:
    log.log(
        logging.INFO if fit.converged else logging.WARNING,
        "%s after %d steps (autocorrelation time %.0f); chi² %.1f for rank %d, from %s",
        "Converged" if fit.converged else "NOT CONVERGED",
        *(len(fit.chain), fit.autocorrelation.max(), fit.chi_squared, fit.rank, fit.fitted),
    )
    if fit.rejected:
        log.warning(
            "THE DATA REJECT THIS MODEL (p = %.2g), so its posterior measures and detects nothing.",
            fit.p_value,
        )
    if fit.share_below_floor > MAX_BELOW_FLOOR:
        log.warning(
            "The data press for %.0f%% of galaxies in halos that the catalogue lacks, so this posterior is "
            "not to be trusted. Lower `halos.min_mass`.",
            100 * fit.share_below_floor,
        )
