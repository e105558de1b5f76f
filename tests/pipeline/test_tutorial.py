"""The tutorial, block by block as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.examples import ROOT

import cicflow


@pytest.mark.slow
def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    ):
        if language == "yaml":
            Path(block.split()[1]).write_text(block)
        elif language == "sh":
            done = subprocess.run(["bash", "-ec", block], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-6000:]
        elif language == "python":
            exec(block, names)
    fit, samples = names["fit"], names["samples"]
    assert fit.converged and not fit.rejected and "xi_2" in fit.statistics
    # The survey's own HOD.
    for name, truth in (("logMmin", 12.35), ("logM1", 13.45), ("velocity_bias", 1)):
        assert abs(samples[name].mean() - truth) < 3 * samples[name].std()
    forecast = pd.read_csv("results/first/tables/forecast.csv").query(
        "parameter == 'velocity_bias' and volume_ratio == 1"
    )
    assert forecast.error.iloc[-1] < 0.8 * forecast.error.iloc[0]
    assert len(list(Path("results/first/bright/export").glob("*.ecsv"))) == 3
    again = cicflow.load("results/again/mock/measurement.h5")
    assert again.synthetic and again.n == pytest.approx(fit.prediction.n, rel=0.03)
    assert again.wp[:8] == pytest.approx(fit.prediction.wp[:8], rel=0.15)
