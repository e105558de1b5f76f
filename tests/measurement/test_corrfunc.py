"""The Corrfunc engine against the built-in one, on synthetic galaxies."""

import json

import Corrfunc.mocks
import h5py
import numpy as np
import pytest
from support.examples import as_survey, patch_catalogues

import cicflow
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure.corrfunc_engine import count_corrfunc_pairs
from cicflow.statistics.pairs.measure.cross_counts import count_cross_pairs
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.upweighting import Upweights

SETTINGS = {
    "statistics": ["wp", "multipoles"],
    "rp_edges": np.geomspace(0.3, 12, 6),
    "multipoles": {"s_edges": [1, 3, 8]},
}
UPWEIGHTS = Upweights(np.array([1e-4, 1e-2]), np.array([2.0, 1]), np.array([1.2, 1]))


@pytest.mark.parametrize("offset", [0, 150], ids=["about the observer", "distant"])
@pytest.mark.parametrize(
    "bins",
    [
        PairBins((0.5, 2, 12), 20),
        PairBins((0.5, 2, 5), 7.5),
        pytest.param(PairBins(tuple(np.geomspace(1, 15, 20)), orders=(0, 2)), marks=pytest.mark.slow),
    ],
    ids=["wp", "fractional pi_max", "many shells"],
)
def test_every_leave_one_out_count_equals_the_builtin_one(bins, offset):
    rng = np.random.default_rng(0)

    def draw_points(count):
        xyz = rng.normal(0, 20, (count, 3))
        # Region 4 of 5 is empty.
        region = (xyz[:, 1:] > 0) @ [1, 2]
        xyz[:, 0] += offset
        distance = np.linalg.norm(xyz, axis=1)
        return Points(xyz / distance[:, None], rng.uniform(0.5, 2, count), region, distance)

    first = draw_points(1500)
    for second in (draw_points(4000), first):
        expected = count_cross_pairs(first, second, bins, 5)
        assert count_corrfunc_pairs(first, second, bins, 5) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("has_bitweights", "upweights", "dd_engine"),
    [(True, None, "builtin"), (False, None, "corrfunc"), (False, UPWEIGHTS, "builtin")],
)
def test_the_engines_agree_and_are_recorded(has_bitweights, upweights, dd_engine, tmp_path, monkeypatch):
    galaxies, randoms = patch_catalogues()
    galaxies["WEIGHT_SYS"] = np.linspace(0.8, 1.2, len(galaxies))
    if not has_bitweights:
        del galaxies["BITWEIGHTS"]
    survey = as_survey(tmp_path, galaxies, randoms)
    point_counts = []
    count_pairs = Corrfunc.mocks.DDrppi_mocks

    def record_call(**options):
        point_counts.append(len(options["RA2"]))
        return count_pairs(**options)

    monkeypatch.setattr(Corrfunc.mocks, "DDrppi_mocks", record_call)
    builtin = cicflow.measure(survey, (0.1, 0.2), upweights=upweights, **SETTINGS)
    assert not point_counts
    cicflow.measure(survey, (0.1, 0.2), engine="corrfunc", upweights=upweights, **SETTINGS).save(
        tmp_path / "m.h5"
    )
    corrfunc = cicflow.load(tmp_path / "m.h5")
    assert max(point_counts) > len(galaxies)
    assert (min(point_counts) <= len(galaxies)) == (dd_engine == "corrfunc")
    assert (builtin.engine, builtin.dd_engine) == ("builtin", "builtin")
    assert (corrfunc.engine, corrfunc.dd_engine) == ("corrfunc", dd_engine)
    for name, values in builtin.values.items():
        assert corrfunc[name] == pytest.approx(values, rel=1e-8)
        assert corrfunc.jackknife[name] == pytest.approx(builtin.jackknife[name], rel=1e-8)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"engine": "corrfunc"}, "builtin"), ({"engine": "pycorr"}, "pycorr"), ({}, "builtin")],
)
def test_a_version_2_file_opens_with_the_engine_that_made_it(options, expected, tmp_path):
    path = tmp_path / "measurement.h5"
    cicflow.measure(as_survey(tmp_path, *patch_catalogues()), (0.1, 0.2), **SETTINGS).save(path)
    with h5py.File(path, "r+") as file:
        file.attrs.update(format_version=2, options=json.dumps(options), notes="{}")
    stats = cicflow.load(path)
    assert stats.engine == stats.dd_engine == stats.options.get("engine", "builtin") == expected
