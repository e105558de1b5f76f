"""The log evidence, by importance sampling from the mixture that was fitted to the posterior."""

import numpy as np
from scipy.special import logsumexp

from cicflow.inference.sampling.mixture import Mixture
from cicflow.inference.target import Target

POSTERIOR_DRAWS = 3072
PRIOR_DRAWS = 2048


def log_evidence(target: Target, mixture: Mixture, rng: np.random.Generator) -> tuple[float, float]:
    """ln of the normalised likelihood's integral over the normalised prior, and its Monte Carlo error."""
    points = mixture.draw(POSTERIOR_DRAWS, rng)
    log_prior, chi_squared = target.evaluate(points, "log_prior", "chi_squared")
    integral = _log_mean(log_prior + target.likelihood.log_density(chi_squared) - mixture.log_density(points))
    # The prior has no closed form, as it falls away at the mass floor.
    points, log_density = target.prior.draw(PRIOR_DRAWS, rng)
    norm = _log_mean(target.evaluate(points, "log_prior") - log_density)
    return integral[0] - norm[0], float(np.hypot(integral[1], norm[1]))


def _log_mean(log_weights: np.ndarray) -> tuple[float, float]:
    log_mean = logsumexp(log_weights) - np.log(len(log_weights))
    return float(log_mean), float(np.exp(log_weights - log_mean).std() / np.sqrt(len(log_weights)))
