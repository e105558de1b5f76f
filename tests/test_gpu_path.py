"""The code that `device: gpu` runs, checked without a GPU. `scripts/benchmark gpu` runs it on one."""

import re
from collections import Counter
from dataclasses import replace

import jax
import numpy as np
import pytest
from support.examples import FIDUCIAL, noise_free

import cicflow
from cicflow.pipeline.gpu import get_free_gpu_memory_mb
from cicflow.statistics.cic import tabulate as cic_tabulation
from cicflow.statistics.cic.tabulate import reduction
from cicflow.statistics.pairs import tabulate as pair_tabulation
from cicflow.statistics.pairs.tabulate import mesh


@pytest.mark.slow
def test_each_stage_of_tabulation_is_one_program_that_lowers_for_cuda(halos, monkeypatch):
    calls = Counter()

    def count_calls(module, name):
        function = getattr(module, name)

        def counted(*arguments):
            calls[name] += 1
            if hasattr(function, "lower"):
                text = jax.export.export(function, platforms=["cuda"])(*arguments).mlir_module()
                assert "stablehlo.dot_general" in text and "callback" not in text
            return function(*arguments)

        monkeypatch.setattr(module, name, counted)

    def forbid_implicit_transfers(module, name):
        function = getattr(module, name)

        def guarded(*arguments):
            with jax.transfer_guard("disallow"), monkeypatch.context() as patch:
                for transfer in ("device_put", "device_get"):
                    move = getattr(jax, transfer)
                    patch.setattr(jax, transfer, lambda tree, move=move: calls.update([name]) or move(tree))
                return function(*arguments)

        monkeypatch.setattr(module, name, guarded)

    count_calls(reduction, "compute_importance")
    count_calls(reduction, "compute_factors")
    count_calls(mesh, "compute_class_power")
    forbid_implicit_transfers(cic_tabulation, "reduce_cylinders")
    forbid_implicit_transfers(pair_tabulation, "mesh_two_halo")
    cicflow.tabulate(halos, FIDUCIAL, axes="z", cylinders_searched=10_000, cylinders_kept=3000, pairs=1e6)
    programs = {"compute_importance": 1, "compute_factors": 1, "compute_class_power": 1}
    assert calls == programs | {"reduce_cylinders": 4, "mesh_two_halo": 2}


@pytest.mark.slow
def test_a_fit_samples_the_table_itself_and_compiles_its_posterior_once(table, monkeypatch, caplog):
    """JAX's CPU backend is reported as a GPU, and the table has few cylinders, to be quick."""
    sparse = np.flatnonzero(table.parts["cic"].centrals.sum(axis=1) < 10)
    few = replace(table, parts=table.parts | {"cic": table.parts["cic"][sparse[:: 1 + len(sparse) // 256]]})
    data = noise_free(few, FIDUCIAL)
    fixed = {name: FIDUCIAL[name] for name in ("sigma_logM", "alpha", "A_cen", "A_sat")}
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with jax.log_compiles():
        fit = cicflow.fit(few, data, fixed=fixed, steps=150, burn_in=50)
    programs = Counter(re.findall(r"Finished XLA compilation of jit\((\w+)\)", caplog.text))
    assert programs["evaluate"] == programs["_predict"] == 1
    assert programs.total() <= 4
    assert fit.chain.shape == (150, 32, 3) and fit.emulator_scatter == 0
    assert abs(np.median(fit.samples()["logM1"]) - FIDUCIAL["logM1"]) < fit.samples()["logM1"].std()


@pytest.mark.parametrize(("reply", "expected"), [("echo 23000", 23_000), ("echo '[N/A]'", 1), ("exit 9", 1)])
def test_free_memory_is_the_drivers_or_else_allows_one_job(reply, expected, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{reply}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert get_free_gpu_memory_mb() == expected
