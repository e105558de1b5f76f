from dataclasses import replace

import numpy as np
import pytest
from support.examples import FIDUCIAL, PAPER, SIDE, as_survey, patch_catalogues, patch_directions

import cicflow
from cicflow.catalogs.surveys.survey import Galaxies, always_assigned
from cicflow.cosmology import Cosmology
from cicflow.covariance import estimate
from cicflow.covariance.estimate import errors_from_mocks
from cicflow.covariance.fibre_effects import lost_pairs, widening
from cicflow.covariance.replica import Replica
from cicflow.measurement.observed import Observed
from cicflow.mocks.galaxies import populate
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.grid import cell_occupations
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.samples.sample import select_sample
from cicflow.samples.visibility import pair_visibility
from cicflow.sky import unit_vectors
from cicflow.synthetic.fibres import Fibres, assign_fibres

COSMOLOGY = Cosmology()
CENTRE = unit_vectors(30.0, 10.0)


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    survey = as_survey(tmp_path_factory.mktemp("patch"), *patch_catalogues())
    return Replica(survey, select_sample(survey, (0.1, 0.2), None, COSMOLOGY), PAPER, COSMOLOGY, {})


@pytest.fixture(scope="module")
def hosts(halos):
    return prepare_hosts(halos, PhaseSpace(), COSMOLOGY)


@pytest.fixture(scope="module")
def mocks(replica, hosts, table):
    rng, occupation = np.random.default_rng(0), cell_occupations(hosts.grid, table.hod, FIDUCIAL)
    return [replica.cut(TiledBox(populate(hosts, occupation, rng), hosts.box_size), rng) for _ in range(60)]


def with_fibres(galaxies, fibres, rng):
    observed, bitweights = assign_fibres(galaxies.direction, CENTRE, fibres, rng)
    return replace(galaxies, bitweights=bitweights)[observed]


def test_mocks_in_the_footprint_have_the_tables_statistics(replica, mocks, halos):
    # The mocks look along every direction of the box, so the table must too.
    table = cicflow.tabulate(halos, FIDUCIAL, statistics=["n", "cic"], cylinders_searched=45_000)
    assert replica.mock_survey.area == pytest.approx(SIDE**2, rel=0.03)
    measured, predicted = [replica.measure(mock) for mock in mocks], table.predict(FIDUCIAL)
    n = np.array([each.n for each in measured])
    assert abs(n.mean() - predicted.n) < 3 * n.std() / np.sqrt(len(n))
    pmf = np.average([each.cic_pmf[:4] for each in measured], axis=0, weights=n)
    assert pmf == pytest.approx(np.asarray(predicted.cic_pmf[:4]), abs=0.025)


@pytest.mark.slow
def test_a_box_of_few_surveys_has_few_degrees_of_freedom(replica, mocks, hosts, table, monkeypatch):
    # Both scatters come from 300 cuts, so that their ratio is good to 6%.
    monkeypatch.setattr(estimate, "DENSITY_CUTS", (0, 300, 300))
    survey, measured = replace(replica.survey, galaxies=mocks[0]), replica.measure(mocks[0])
    replica = replica.of(survey, select_sample(survey, (0.1, 0.2), None, COSMOLOGY))
    errors = errors_from_mocks(measured, replica, table, hosts, 0)
    assert errors.source == "mocks" and 15 < errors.dof < 4 * 100**3 / measured.volume
    # The four regions touch, so their jackknife alone would be too small.
    rng, occupation = np.random.default_rng(1), cell_occupations(hosts.grid, table.hod, errors.pilot)
    box = TiledBox(populate(hosts, occupation, rng), hosts.box_size)
    only_n = replace(replica, statistics=PAPER.only(["n"]))
    counted = [only_n.measure(only_n.cut(box, rng)) for _ in range(300)]
    scatter = np.std([each.n for each in counted])
    assert errors.mock_errors[0] == pytest.approx(scatter, rel=0.15)
    assert np.sqrt(np.mean([each.errors.n**2 for each in counted])) < 0.85 * scatter
    assert table.predict(errors.pilot).n == pytest.approx(measured.n, rel=0.25)
    larger = replace(measured, volume=30 * measured.volume)
    errors = errors_from_mocks(larger, replica, table, hosts, 0)
    assert (errors.source, errors.dof) == ("jackknife", 3) and errors.inflation > 5
    assert np.sqrt(errors.covariance[0, 0]) / measured.n > 0.6 * scatter / table.predict(errors.pilot).n


@pytest.mark.slow
def test_observing_again_predicts_what_inverse_weights_do(replica, mocks):
    rng, real, predicted = np.random.default_rng(0), [], []
    replica = replace(replica, statistics=PAPER.only(["n", "cic"]))
    for mock in mocks[:20]:
        observed = [with_fibres(mock, Fibres(density=40, passes=3), rng) for _ in range(8)]
        real += [replica.measure(each).cic_pmf[0] - replica.measure(mock).cic_pmf[0] for each in observed]
        predicted.append(widening(observed[0], replica).shift[1])
    assert np.mean(real) > 0.005
    assert np.mean(predicted) == pytest.approx(np.mean(real), rel=0.4)


def test_pairs_that_are_never_observed_together_are_noticed(replica, mocks):
    rng, count = np.random.default_rng(0), 20_000
    direction = unit_vectors(*patch_directions(rng.uniform(-3, 3, (count, 2))))
    targets = Galaxies(
        direction, rng.uniform(0, 0.3, count), None, None, np.ones(count), np.zeros(count, int)
    )
    one_pass, three = (
        pair_visibility(with_fibres(targets, fibres, rng))
        for fibres in (Fibres(3600, 1, False), Fibres(1200, 3))
    )
    # In square patches of side 60 arcseconds, pairs 23 apart are in different ones 44% of the time.
    assert np.interp(np.radians(23 / 3600), *one_pass) == pytest.approx(0.44, abs=0.06)
    assert three.shares[4:] == pytest.approx(1, abs=0.08)
    assert lost_pairs(mocks[0], replica, one_pass)[42] < -0.02
    assert pair_visibility(mocks[0]) is None


def test_the_fit_regains_wps_pairs_that_are_never_observed_together(tmp_path):
    survey, rng = as_survey(tmp_path, *patch_catalogues(groups=4000, size=0.02)), np.random.default_rng(0)
    targets = replace(survey.galaxies, bitweights=always_assigned(len(survey.galaxies)))
    complete, measured = (
        cicflow.measure(replace(survey, galaxies=galaxies), (0.1, 0.2), rp_edges=[0.1, 0.16, 0.25, 0.6])
        for galaxies in (targets, with_fibres(targets, Fibres(900, 1, False), rng))
    )
    observed = Observed.of(measured)
    assert measured.wp[0] < 0.7 * complete.wp[0]
    assert observed.vector[1:4] == pytest.approx(complete.wp, rel=0.12)
    with pytest.raises(cicflow.InputError, match="survey.parent"):
        Observed.of(replace(measured, notes={"wp_visibility": [0.05, 1, 1]})).select(["wp"])


@pytest.mark.slow
def test_mocks_of_a_sloping_sample_have_the_thinned_tables_statistics(replica, hosts, table):
    sample = select_sample(replica.survey, (0.1, 0.2), None, COSMOLOGY)
    selection = replace(sample.geometry.selection, coefficients=[0, -0.9, -0.2])
    sloping = Replica(replica.survey, sample.following(selection), PAPER, COSMOLOGY, {})
    rng, occupation = np.random.default_rng(0), cell_occupations(hosts.grid, table.hod, FIDUCIAL)
    box = TiledBox(populate(hosts, occupation, rng), hosts.box_size)
    measured = [sloping.measure(sloping.cut(box, rng)) for _ in range(30)]
    predicted, n = table.for_sample(None, selection).predict(FIDUCIAL), [each.n for each in measured]
    assert np.mean(n) == pytest.approx(float(predicted.n), rel=0.15)
    pmf = np.average([each.cic_pmf[:3] for each in measured], axis=0, weights=n)
    assert pmf == pytest.approx(np.asarray(predicted.cic_pmf[:3]), abs=0.04)
