import numpy as np
import pytest
from support.examples import FIDUCIAL

from cicflow import InputError
from cicflow.inference.prior import build_prior
from cicflow.model.hod import DECORATED

PRIORS = {each.name: each.prior for each in DECORATED.parameters}
RANGE = DECORATED.resolve_range(FIDUCIAL, {})


def test_q0_places_m0_between_the_other_masses():
    prior = build_prior(DECORATED, RANGE, PRIORS, {"alpha": 1.0})
    params = prior.params(prior.point(FIDUCIAL))
    assert "alpha" not in prior.names
    assert (params["alpha"], params["logM0"]) == pytest.approx((1, FIDUCIAL["logM0"]))


def test_priors_are_recorded_as_cut_by_their_bounds_and_the_range():
    given = build_prior(DECORATED, RANGE, {"A_sat": {"mean": 0, "sigma": 0.1, "high": 0.25}}, {}).as_given
    assert given["A_sat"] == {"mean": 0, "sigma": 0.1, "low": -1, "high": 0.25}
    assert given["logM1"] == RANGE["logM1"]


def test_only_an_edge_inside_the_prior_fails_and_it_names_its_key():
    prior = build_prior(DECORATED, RANGE, PRIORS, {})
    samples = np.tile(prior.point(FIDUCIAL), (1000, 1))
    samples[:, prior.names.index("A_cen")] = 1
    prior.check_edges(samples)
    samples[:5, prior.names.index("sigma_logM")] = 0.795
    with pytest.raises(InputError, match=r"`model.range.sigma_logM`.*upper"):
        prior.check_edges(samples)
