import subprocess
import sys

import h5py
import numpy as np
import pytest

import cicflow
from cicflow.storage import FORMAT_VERSION, atomic, read_provenance


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("the disk is full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_products_come_back_whole_with_their_provenance(halos, tmp_path):
    halos.save(tmp_path / "halos.h5", {"seed": 3})
    loaded = cicflow.load(tmp_path / "halos.h5")
    assert all(np.array_equal(value, getattr(loaded, name)) for name, value in vars(halos).items())
    assert read_provenance(tmp_path / "halos.h5") == {"seed": 3}


@pytest.mark.parametrize("damage", ["cut short", "a changed byte"])
def test_a_damaged_file_is_not_taken_for_a_result(halos, tmp_path, damage):
    path = tmp_path / "halos.h5"
    halos.save(path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content[: len(content) // 2] if damage == "cut short" else content)
    with pytest.raises(cicflow.InputError, match="damaged"):
        cicflow.load(path)


def test_a_later_format_asks_for_an_upgrade(halos, tmp_path):
    halos.save(tmp_path / "halos.h5")
    with h5py.File(tmp_path / "halos.h5", "a") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    with pytest.raises(cicflow.InputError, match="upgrade"):
        cicflow.load(tmp_path / "halos.h5")


@pytest.mark.parametrize("room", [100, 20_000, 1_000_000])
def test_a_full_disk_leaves_no_product(halos, tmp_path, room):
    halos.save(tmp_path / "whole.h5")
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    copy = "import cicflow; cicflow.load('whole.h5').save('copy.h5')"
    result = subprocess.run(
        [sys.executable, "-B", "-c", f"{limit}; {copy}"], cwd=tmp_path, capture_output=True
    )
    assert result.returncode and b"copy.h5 cannot be written: File too large" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["whole.h5"]
