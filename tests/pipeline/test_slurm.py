"""The packaged profile on a real one-node SLURM. It needs root, and Debian's slurm-wlm and munge."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.examples import ROOT
from support.workflow import QUICK, cicflow

import cicflow as api

pytestmark = pytest.mark.slurm

FAST_POLLING = (
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=2",
    "--seconds-between-status-checks=2",
)
CONFIG = QUICK | {
    "synthetic": {"halos": {"box_size": 160}, "survey": {}},
    "samples": [{"name": "one", "z_range": [0.1, 0.2], "mag_max": -20.5}],
    "fit": {"walkers": 18, "steps": 40_000, "variants": ["no_cic"], "likelihoods": ["calibrated"]},
}


@pytest.fixture(scope="module", autouse=True)
def slurm():
    subprocess.run([ROOT / "scripts/local_slurm", "start"], check=True)
    yield
    subprocess.run([ROOT / "scripts/local_slurm", "stop"], check=True)


def jobs():
    """Every job so far, as its fields by name."""
    lines = subprocess.check_output(["scontrol", "show", "jobs", "--oneliner"], text=True).splitlines()
    return [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines if "JobId" in line]


def of_rule(rule):
    return [job for job in jobs() if job["Comment"].startswith(f"rule_{rule}")]


def test_an_analysis_survives_a_cancelled_fit(tmp_path):
    sample = tmp_path / "results/run/one"
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(cicflow, tmp_path, CONFIG, "--profile", "slurm", *FAST_POLLING)
        while not (run.done() or list(sample.glob(".checkpoints_calibrated/no_cic/*/*.h5"))):
            time.sleep(0.2)
        assert not run.done(), run.result()
        subprocess.run(["scancel", of_rule("fit_hod")[0]["JobId"]], check=True)
        run.result()
    cancelled, retried = of_rule("fit_hod")
    assert (cancelled["JobState"], retried["JobState"]) == ("CANCELLED", "COMPLETED")
    assert (
        retried["TimeLimit"] > cancelled["TimeLimit"]
        and retried["MinMemoryNode"] != cancelled["MinMemoryNode"]
    )
    assert "Resuming at step" in (tmp_path / "results/run/logs/fit_hod/one_calibrated.log").read_text()
    assert not of_rule("write_tables") and (tmp_path / "results/run/tables/constraints.csv").exists()

    resumed = api.load(sample / "fit_no_cic_calibrated.h5").chain
    cicflow(tmp_path, CONFIG, "fit", "--forcerun", "fit_hod")
    assert np.array_equal(resumed, api.load(sample / "fit_no_cic_calibrated.h5").chain)


def test_only_the_jax_rules_get_a_gpu_and_a_dummy_one_is_refused(tmp_path):
    before = len(jobs())
    arguments = ("tabulate", "--profile", "slurm", "--retries=0", *FAST_POLLING)
    cicflow(tmp_path, CONFIG | {"device": "gpu"}, *arguments, succeeds=False)
    with_gpu = {
        job["Comment"].split("_wildcards")[0]: "gpu" in job.get("TresPerJob", "") for job in jobs()[before:]
    }
    assert with_gpu == {"rule_make_halos": False, "rule_read_halos": False, "rule_tabulate_halos": True}
    assert "JAX finds none" in (tmp_path / "results/run/logs/tabulate_halos/one.log").read_text()
