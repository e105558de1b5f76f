from dataclasses import replace

import numpy as np
import pytest
from halotools import empirical_models as models
from scipy import stats
from support.examples import FIDUCIAL, ROOT, SMALL_TABLE

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.model.hod.user_file import import_occupation
from cicflow.validation.halotools_mocks import halotools_hod

SKEWED = import_occupation(f"{ROOT}/config/skewed_scatter.py:occupation")


def test_the_skewed_example_is_the_skew_normal():
    log_mass, params = np.linspace(11, 13.5, 50), FIDUCIAL | {"skew": -2.0, "A_cen": 0}
    expected = stats.skewnorm.cdf(log_mass, -2, params["logMmin"], params["sigma_logM"] / np.sqrt(2))
    assert np.asarray(SKEWED(log_mass, np.array([[0.25], [0.75]]), params)[0][0]) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.slow
def test_a_users_hod_is_tabulated_saved_and_predicted(halos, table, tmp_path):
    cicflow.tabulate(halos, FIDUCIAL | {"skew": 0}, occupation=SKEWED, range={"skew": 1}, **SMALL_TABLE).save(
        tmp_path / "t.h5"
    )
    with pytest.raises(cicflow.InputError, match="skewed_scatter.occupation"):
        cicflow.load(tmp_path / "t.h5")
    skewed = cicflow.load(tmp_path / "t.h5", occupation=SKEWED)
    plain, leaning = (skewed.predict(FIDUCIAL | {"skew": skew}) for skew in (0, 1))
    assert plain.n == pytest.approx(float(table.predict(FIDUCIAL).n), rel=1e-5)
    assert np.asarray(plain.cic_pmf) == pytest.approx(np.asarray(table.predict(FIDUCIAL).cic_pmf), abs=0.002)
    assert leaning.n < 0.9 * plain.n


def test_assembly_bias_follows_the_secondary_property(halos, table):
    reversed_table = cicflow.tabulate(
        replace(halos, secondary=-halos.concentration), FIDUCIAL, statistics=["n", "wp"], **SMALL_TABLE
    )
    params = FIDUCIAL | {"sigma_logM": 0.6, "A_cen": 1, "A_sat": 0}
    same, opposite = (np.asarray(reversed_table.data_vector(params | {"A_cen": a}))[6:10] for a in (-1, 1))
    expected = np.asarray(table.data_vector(params, "n", "wp"))[6:10]
    assert same == pytest.approx(expected, rel=0.03)
    assert np.all(expected - opposite > 3 * np.abs(expected - same))


def test_a_halotools_model_predicts_as_its_parameters_do(table):
    for theirs, ours in zip(
        table.predict(halotools_hod(FIDUCIAL, 0.15, Cosmology())).values(),
        table.predict(FIDUCIAL).values(),
        strict=True,
    ):
        assert np.asarray(theirs) == pytest.approx(np.asarray(ours), rel=1e-4, abs=1e-5)


def test_a_prebuilt_model_of_another_form_has_its_own_n(table, halos):
    model = models.PrebuiltHodModelFactory("leauthaud11", threshold=10.5, redshift=0.15)
    means = model.mean_occupation_centrals(prim_haloprop=halos.mass) + model.mean_occupation_satellites(
        prim_haloprop=halos.mass
    )
    assert table.predict(model).n == pytest.approx(means.sum() / 1e6, rel=1e-3)


class SubPoisson(models.Zheng07Sats):
    def mc_occupation(self, **kwargs):
        return np.rint(self.mean_occupation(**kwargs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"satellites_occupation": SubPoisson()}, "satellites are not Poisson"),
        ({"centrals_occupation": models.Zheng07Cens(prim_haloprop_key="halo_m200b")}, "depend on halo_m200b"),
        (
            {"centrals_occupation": models.AssembiasZheng07Cens(sec_haloprop_key="halo_spin")},
            "depend on halo_spin",
        ),
        ({"centrals_occupation": models.AssembiasZheng07Cens(split=0.3)}, "vary within the table's 2 bins"),
        ({"satellites_profile": models.BiasedNFWPhaseSpace(redshift=0.15)}, "do not follow NFWPhaseSpace"),
        (
            {"satellites_profile": models.NFWPhaseSpace(redshift=0.15, conc_mass_model="dutton_maccio14")},
            "own virial radii",
        ),
        ({"satellites_profile": models.NFWPhaseSpace(redshift=1)}, "for z = 1"),
        ({"centrals_occupation": models.Zheng07Cens(threshold=-18)}, "widen `range`"),
    ],
)
def test_a_model_that_breaks_the_tables_assumptions_is_refused(table, change, message):
    parts = dict(halotools_hod(FIDUCIAL, 0.15, Cosmology()).model_dictionary) | change
    for part in parts.values():
        part.redshift, part.threshold = parts["satellites_profile"].redshift, -20
    with pytest.raises(cicflow.InputError, match=message):
        table.predict(models.HodModelFactory(**parts))
