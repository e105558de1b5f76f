"""Synthetic surveys on DESI's real tiles, through the workflow."""

import numpy as np
import pandas as pd
import pytest
import yaml
from support.examples import ROOT, SHARED
from support.tiled import write_dr1_files
from support.workflow import QUICK, cicflow

import cicflow as api
from cicflow.synthetic.halo_files import write_hlist
from cicflow.validation.tiled_bias import TRUTH
from cicflow.validation.tiled_survey import TiledSurvey
from cicflow.validation.trial_survey import trial_hosts

pytestmark = pytest.mark.shared

FILES = {
    "tiles": str(SHARED / "data/desi_tiles/bright_tiles.csv"),
    "positioners": str(SHARED / "data/desi_tiles/positioners.csv"),
}


def test_dr1s_config_fits_thinned_counts(tmp_path):
    config = yaml.safe_load((ROOT / "config/desi_dr1.yaml").read_text()) | QUICK
    del config["downloads"]
    config["survey"]["regions"] = 20
    config["halos"] = {"snapshots": [{"path": "halos.list"}]}
    config["samples"] = [{"name": "one", "z_range": [0.1, 0.2], "mag_max": -20.5}]
    config["fit"] = QUICK["fit"] | {"variants": ["fiducial"]}
    halos, tiled = (
        api.synthetic_halos(160, 0.15),
        TiledSurvey(**FILES, tiling="dr1", radius=7, cosmology="Planck13", seed=0),
    )
    write_hlist(tmp_path / "halos.list", halos, 0)
    parent = tiled.parent(trial_hosts(halos, tiled.cosmology), TRUTH, np.random.default_rng(0))
    write_dr1_files(tmp_path / "data/desi_dr1/lss", tiled, parent)
    cicflow(tmp_path, config)
    results = tmp_path / "results/desi_dr1"
    fits = pd.read_csv(results / "tables/best_fits.csv").set_index("likelihood")
    assert "thinned" in fits.fitted["calibrated"] and "P(N)" not in fits.fitted["calibrated"]
    assert fits.fitted["paper"] == "all of n; all of wp" and not fits.rejected["calibrated"]
    calibration = api.load(results / "one/errors.h5").calibration
    assert calibration.mock.completeness == pytest.approx(parent.observed[0].mean(), abs=0.02)
    assert (results / "figures/fibres.png").exists()
