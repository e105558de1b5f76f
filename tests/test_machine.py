"""How the code sits on a machine: its threads, and its cache of compiled kernels."""

import os
import shutil
import subprocess
import sys

import pytest
from support.examples import ROOT

from cicflow.threads import thread_count


def test_threads_follow_the_cores_allowed(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5}, raising=False)
    assert thread_count() == 1


@pytest.mark.slow
def test_an_edit_to_the_cell_index_reaches_kernels_cached_elsewhere(tmp_path):
    shutil.copytree(ROOT / "src/cicflow", tmp_path / "cicflow")
    script = (
        "import numpy as np; from cicflow.statistics.cic.tabulate.neighbours "
        "import NeighbourSearch; p = np.ones((2, 3));"
        "print(len(NeighbourSearch(p, np.ones(2), np.ones(2), 9).find(p).point))"
    )

    def neighbours():
        return int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))

    assert neighbours() == 4
    source = tmp_path / "cicflow/spatial.py"
    source.write_text(source.read_text().replace("if low >= high:", "if low >= -1:"))
    assert neighbours() == 0
