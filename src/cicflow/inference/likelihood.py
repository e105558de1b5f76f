"""The two likelihoods of a data vector: the paper's, and the calibrated one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from cicflow.errors import InputError
from cicflow.inference.compression import Compression, along_gradients, plan_compression, pseudo_whitening
from cicflow.inference.error_model import ErrorModel
from cicflow.inference.scales import Cut, Scales, cut_scales
from cicflow.measurement.observed import Observed

LIKELIHOODS = ("calibrated", "paper")
MIN_DOF = 12
# With more entries than this share of the covariance's degrees of freedom, its noise costs more
# than they tell.
ENTRIES_PER_DOF = 0.6
# A test of the fit needs only a covariance that can be inverted, and so takes more.
TESTED_ENTRIES_PER_DOF, SPARE_DOF = 0.8, 4
# Stands for infinity where single precision must still multiply by it.
VERY_LARGE = 1e12


class LikelihoodArrays(NamedTuple):
    """ln L = -power / 2 ln(1 + chi² / dof), where chi² is the squared length of `residuals`.

    Every likelihood of a vector has arrays of one shape, padded with zeros, so that all share compiled code.
    """

    compress: Compression
    data: np.ndarray  # (entries,) compressed
    whitening: np.ndarray  # (entries, entries)
    dof: Any
    power: Any

    def residuals(self, vectors: Any) -> Any:
        """Independent residuals of unit variance, for model vectors along the last axis; NumPy or JAX."""
        return (self.compress(vectors) - self.data) @ self.whitening.T

    def log_likelihood(self, chi_squared: Any) -> Any:
        """Up to a constant."""
        return -self.power / 2 * chi_squared.__array_namespace__().log1p(chi_squared / self.dof)


@dataclass(frozen=True)
class Likelihood:
    """One of LIKELIHOODS, for the blocks ``statistics``."""

    name: str
    statistics: tuple[str, ...]
    fitted: str  # in words, the entries that are compared
    arrays: LikelihoodArrays
    rank: int
    dof: float  # of the covariance's estimate; infinite if it is taken as exact
    inflation: float  # of the covariance, for the halo box's own errors
    log_jacobian: float  # from the data to the residuals
    uncompressed: "Likelihood | None" = None  # which tests the fit, where this one takes only the gradients

    def chi_squared(self, vectors: np.ndarray) -> np.ndarray:
        """For model vectors along the last axis."""
        return np.sum(self.arrays.residuals(vectors) ** 2, axis=-1)

    def log_likelihood(self, vectors: np.ndarray) -> np.ndarray:
        """For model vectors along the last axis, up to a constant."""
        return self.arrays.log_likelihood(self.chi_squared(vectors))

    def log_density(self, chi_squared: np.ndarray) -> np.ndarray:
        """The normalised likelihood, for the evidence.

        Unlike the sampled one, it ignores the free parameters.

        It is a Gaussian or, for an estimated covariance, the t distribution of Sellentin and Heavens (2016).
        """
        rank, dof = self.rank, self.dof
        if np.isinf(dof):
            return self.log_jacobian - (rank * np.log(2 * np.pi) + chi_squared) / 2
        norm = gammaln((dof + 1) / 2) - gammaln((dof + 1 - rank) / 2) - rank / 2 * np.log(np.pi * dof)
        return self.log_jacobian + norm - (dof + 1) / 2 * np.log1p(chi_squared / dof)


def paper_likelihood(observed: Observed, names: Sequence[str], scales: Scales | None = None) -> Likelihood:
    """Section 4 of Pearl et al. (2024): a Gaussian, with the pseudo-inverse of the correlation matrix."""
    cut = cut_scales(observed.statistics, names, scales)
    data, covariance = observed.select(names, cut.is_kept)
    every_entry = Compression(np.eye(len(data)), 0 * covariance, np.ones(len(data))).scaled(
        VERY_LARGE, data, covariance
    )
    plan = (every_entry, [f"all of {name}" for name in names])
    return _likelihood("paper", cut, data, data, covariance, plan, inflation=1.0, dof=np.inf, free=0)


def calibrated_likelihood(
    observed: Observed,
    names: Sequence[str],
    errors: ErrorModel,
    free: int,
    gradients: Callable[[], np.ndarray],
    scales: Scales | None = None,
) -> Likelihood:
    """For a fit of ``free`` parameters: a compressed vector, with the noise of its covariance allowed for.

    ``gradients`` gives the model's, (entries, parameters). It is called only if the vector is too long.
    """
    if errors.dof < MIN_DOF:
        raise InputError(
            f"The covariance rests on only {errors.dof + 1:.0f} independent volumes, and honest errors "
            f"need {MIN_DOF + 1}. Raise `survey.regions`, use a larger halo box, or supply a covariance "
            "from more realisations; or accept errors that are too small with `fit.likelihoods: [paper]`."
        )
    if errors.expected.shape != observed.vector.shape:
        raise InputError("The errors were estimated for other statistics or bins than those measured.")
    for name in sorted(errors.refusals.keys() & set(names)):
        raise InputError(errors.refusals[name])
    cut = cut_scales(observed.statistics, names, scales)
    rows = observed.rows(names)[cut.is_kept]
    expected, covariance = errors.expected[rows], errors.covariance[np.ix_(rows, rows)]
    data = observed.select(names, cut.is_kept)[0] - errors.bias[rows]
    likelihood = partial(
        _likelihood,
        "calibrated",
        cut,
        data,
        expected,
        covariance,
        inflation=errors.inflation,
        dof=errors.dof,
        free=free,
    )
    whole = plan_compression(cut.blocks, expected, covariance, np.inf)
    if len(whole[0].sums) <= ENTRIES_PER_DOF * errors.dof:
        return likelihood(whole)
    most_tested = min(TESTED_ENTRIES_PER_DOF * errors.dof, errors.dof - SPARE_DOF)
    tested = likelihood(plan_compression(cut.blocks, expected, covariance, most_tested))
    return replace(likelihood(whole, gradients()[cut.is_kept]), uncompressed=tested)


def _likelihood(
    name: str,
    cut: Cut,
    data: np.ndarray,
    expected: np.ndarray,
    covariance: np.ndarray,
    plan: tuple[Compression, list[str]],
    gradients: np.ndarray | None = None,
    *,
    inflation: float,
    dof: float,
    free: int,
) -> Likelihood:
    """Vectors and matrices hold only the entries that ``cut`` keeps. ``plan`` is from `plan_compression`."""
    compress, descriptions = plan
    slopes, fitted = compress.jacobian(expected), "; ".join(map(str.__add__, descriptions, cut.remarks))
    covariance, weights = slopes @ covariance @ slopes.T, np.eye(len(slopes))
    # The mean of a logarithm lies below the logarithm of the mean.
    log_mean_correction = np.tanh(compress(expected)) * np.diag(covariance) / 2
    if gradients is not None:
        weights, covariance, dof = along_gradients(slopes @ gradients, covariance, dof, ENTRIES_PER_DOF * dof)
        fitted += f"; compressed to {len(weights)} numbers"
    whitening, size = pseudo_whitening(inflation * covariance) @ weights, len(cut.is_kept)

    def padded(array: np.ndarray, fill: float = 0) -> np.ndarray:
        return np.pad(array, [(0, size - length) for length in array.shape], constant_values=fill)

    placed = [padded(each @ np.eye(size)[cut.is_kept]) for each in (compress.sums, compress.divisors)]
    arrays = LikelihoodArrays(
        Compression(*placed, padded(compress.scale, 1)),  # type: ignore[call-arg]
        padded(compress(data) + log_mean_correction),
        padded(whitening),
        *np.minimum([dof, matching_power(dof, len(whitening), free)], VERY_LARGE),
    )
    log_jacobian = float(np.log(np.linalg.svdvals(whitening @ compress.jacobian(data))).sum())
    names = tuple(block.name for block in cut.blocks)
    return Likelihood(name, names, fitted, arrays, len(whitening), dof, inflation, log_jacobian)


def matching_power(dof: float, entries: int, free: int) -> float:
    """The m of Percival et al. (2022), at which a posterior's covariance matches the scatter of its peak."""
    if np.isinf(dof):
        return np.inf
    spare = dof + 1 - entries
    noise = (spare - 2) / ((spare - 1) * (spare - 4)) * max(entries - free, 0)
    return free + 2 + (dof + noise) / (1 + noise)
