"""Priors, likelihoods, the posterior and the fit."""
