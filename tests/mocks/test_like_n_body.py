"""Synthetic halos against halotools mocks on Bolshoi-Planck, in boxes that were not tuned on."""

import numpy as np
import pandas as pd
import pytest
from support.examples import SHARED

import cicflow
from cicflow.model.hod.zheng import published_hod

pytestmark = [pytest.mark.shared, pytest.mark.accuracy]

PARAMETERS = ["logMmin", "sigma_logM", "alpha", "logM1", "Q_0", "A_cen", "A_sat"]
RP_EDGES = np.geomspace(0.1, 25, 20)
RP = np.sqrt(RP_EDGES[1:] * RP_EDGES[:-1])
# d ln P / d A_cen on Bolshoi-Planck at sigma_logM = 0.6, by the least N of each bin.
SLOPES = {0: -0.01, 1: -0.04, 2: -0.05, 3: -0.06, 4: -0.05, 5: -0.03, 7: 0.01, 10: 0.07, 15: 0.14, 24: 0.21}


@pytest.fixture(scope="module")
def n_body():
    """The mocks whose HODs lie within the paper's priors."""
    mocks = pd.read_csv(SHARED / "data/bolshoi_planck/mocks_Mr20.csv")
    mocks = mocks.eval("Q_0 = (logM0 - logMmin) / (logM1 - logMmin)").query("0 <= Q_0 <= 1")
    print(len(mocks), "HODs")
    return mocks


@pytest.fixture(scope="module")
def boxes(n_body):
    """For each box: predictions at the file's HODs, the slopes with A_cen, and w_p at M_r < -21."""
    plain = n_body.query("A_cen == 0 and A_sat == 0")
    hod = plain.loc[(plain.sigma_logM - 0.6).abs().idxmin(), PARAMETERS].to_dict()
    ranges = {name: [n_body[name].min(), n_body[name].max()] for name in PARAMETERS} | {"A_cen": [-1, 1]}
    shared = {"axes": "z", "rp_edges": RP_EDGES, "pi_max": 60, "pairs": 3e7}
    bright = published_hod(-21) | {"A_cen": 0, "A_sat": 0}

    def box(seed):
        halos = cicflow.synthetic_halos(250, redshift=0, seed=seed)
        table = cicflow.tabulate(
            halos, hod, range=ranges, cylinders_searched=50_000, cylinders_kept=60_000, **shared
        )
        either_side = table.predict(hod | {"A_cen": np.array([-0.5, 0.5])})["cic_pmf"]
        slopes = np.diff(np.log(np.add.reduceat(np.asarray(either_side), list(SLOPES), axis=1)), axis=0)[0]
        clustering = cicflow.tabulate(halos, bright, statistics=["n", "wp"], **shared).predict(bright)["wp"]
        points = {name: n_body[name].to_numpy() for name in PARAMETERS}
        return table.predict(points), slopes, np.interp(2.8, RP, clustering)

    return list(zip(*map(box, range(100, 104)), strict=True))


@pytest.mark.parametrize(("name", "column", "entries"), [("wp", "wp", np.sum(RP < 10)), ("cic_pmf", "P", 6)])
def test_clustering_and_counts_come_within_a_tenth(boxes, n_body, name, column, entries):
    synthetic = np.mean([each[name][:, :entries] for each in boxes[0]], axis=(0, 1))
    ratios = synthetic / n_body[[f"{column}_{k}" for k in range(entries)]].mean().to_numpy()
    print(name, ratios.round(3))
    assert ratios == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "bins",
    [slice(-1), pytest.param(slice(-1, None), marks=pytest.mark.xfail(strict=True, reason="0.045 too low"))],
    ids=["N < 24", "N >= 24"],
)
def test_assembly_bias_acts_on_the_counts_as_it_does_there(boxes, bins):
    slopes = np.mean(boxes[1], axis=0)[bins]
    print("slopes", slopes.round(3))
    assert slopes == pytest.approx(list(SLOPES.values())[bins], abs=0.03)


def test_bright_galaxies_cluster_alike_in_every_box(boxes):
    print("w_p(2.8) at M_r < -21", np.round(boxes[2], 1))
    assert np.std(boxes[2], ddof=1) < 0.15 * np.mean(boxes[2])
