import gzip
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from support.examples import SHARED

import cicflow
from cicflow import InputError
from cicflow.catalogs import tables
from cicflow.synthetic.halo_files import rockstar_columns, write_hlist


@pytest.fixture(scope="module")
def hosts(halos):
    return halos.cropped(40)


@pytest.fixture
def frame(hosts):
    return pd.DataFrame(rockstar_columns(hosts, 0))


def assert_same(read, hosts):
    for name in ("mass", "radius", "concentration", "position", "velocity", "box_size", "redshift"):
        assert getattr(read, name) == pytest.approx(getattr(hosts, name), rel=1e-5)


@pytest.mark.parametrize("zipped", [False, True])
def test_hlist(hosts, tmp_path, zipped):
    write_hlist(path := tmp_path / "hlist_0.86957.list", hosts, 0)
    if zipped:
        (tmp_path / "h.list.gz").write_bytes(gzip.compress(path.read_bytes()))
    read = cicflow.read_halos(tmp_path / "h.list.gz" if zipped else path)
    assert_same(read, hosts)
    assert read.synthetic


def write_out_list(path, frame):
    frame = frame.rename(columns={"id": "ID", "mvir": "Mvir", "rvir": "Rvir", "rs": "Rs"})
    header = f"#{' '.join(frame.columns)}\n#a = {1 / 1.15:.6f}\n#Box size: 40.000000 Mpc/h\n"
    path.write_text(header + frame.to_csv(sep=" ", header=False, index=False))
    return path


def test_out_list_needs_its_parent_column(hosts, frame, tmp_path):
    unflagged = frame.drop(columns=["scale", "pid", "upid"]).assign(DescID=0)
    assert_same(
        cicflow.read_halos(write_out_list(tmp_path / "out_1.list", unflagged.assign(PID=frame["pid"]))), hosts
    )
    with pytest.raises(InputError, match="find_parents"):
        cicflow.read_halos(write_out_list(tmp_path / "out_2.list", unflagged))


def test_cosmosim_csv(hosts, frame, tmp_path):
    frame = frame.drop(columns="scale").rename(columns={"pid": "pId", "upid": "upId", "mvir": "Mvir"})
    frame.to_csv(tmp_path / "smdpl.csv", index_label="row_id", quoting=1)
    assert_same(cicflow.read_halos(tmp_path / "smdpl.csv", box_size=40, redshift=0.15), hosts)
    with pytest.raises(InputError, match="does not give its box_size"):
        cicflow.read_halos(tmp_path / "smdpl.csv", redshift=0.15)


def test_halotools_cache(hosts, frame, tmp_path):
    frame = frame.drop(columns="scale").assign(
        nfw_conc=frame.rvir / frame.rs, rvir=frame.rvir / 1e3, rs=frame.rs / 1e3
    )
    with h5py.File(tmp_path / "cache.hdf5", "w") as file:
        file["data"] = frame.add_prefix("halo_").to_records(index=False)
        file.attrs.update(Lbox=40.0, particle_mass=1e8, redshift=np.bytes_("0.1500"))
    assert_same(cicflow.read_halos(tmp_path / "cache.hdf5"), hosts)
    spin = cicflow.read_halos(tmp_path / "cache.hdf5", secondary="spin").secondary
    assert spin.tolist() == frame["Spin"][: len(hosts)].tolist()


def test_any_table_with_a_column_map(hosts, frame, tmp_path):
    own = {"M": hosts.mass, "R": hosts.radius, "c": hosts.concentration}
    frame[: len(hosts)][["x", "y", "z", "vx", "vy", "vz"]].assign(**own).to_csv(
        tmp_path / "own.csv", index=False
    )
    columns = {"mass": "M", "radius": "R", "concentration": "c"}
    assert_same(cicflow.read_halos(tmp_path / "own.csv", box_size=40, redshift=0.15, columns=columns), hosts)


def test_older_halos_rank_higher_in_age(hosts, frame, tmp_path):
    write_hlist(tmp_path / "h.list", hosts, 0)
    age = cicflow.read_halos(tmp_path / "h.list", secondary="age").secondary
    assert age == pytest.approx(-frame["Halfmass_Scale"][: len(hosts)].to_numpy(), rel=1e-6)
    with pytest.raises(InputError, match="no column shape.*vmax"):
        cicflow.read_halos(tmp_path / "h.list", secondary="shape")


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("mvir", np.log10, "mass .* not a logarithm.* mass = mvir"),
        ("x", lambda x: 1e3 * x, "position .* comoving Mpc/h"),
        ("rvir", lambda r: r / 1e3, "mass and radius disagree"),
        ("vz", lambda v: v.where(v < 200), "column vz has nan"),
        ("scale", lambda a: a + 0.1 * (a.index % 2), "mixes snapshots"),
    ],
)
def test_wrong_units_are_refused(column, change, message, frame, tmp_path):
    frame.assign(**{column: change(frame[column])}).to_csv(tmp_path / "h.csv", index=False)
    with pytest.raises(InputError, match=message):
        cicflow.read_halos(tmp_path / "h.csv", box_size=40)


def test_a_setting_that_the_file_contradicts_is_refused(hosts, tmp_path):
    write_hlist(tmp_path / "h.list", hosts, 0)
    with pytest.raises(InputError, match="box_size is set to 400, but .* says 40"):
        cicflow.read_halos(tmp_path / "h.list", box_size=400)


def test_memory_follows_the_halos_kept_not_the_file(halos, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 1000)
    write_hlist(tmp_path / "h.list", halos, 0)
    tracemalloc.start()
    read = cicflow.read_halos(tmp_path / "h.list", min_mass=1e13)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(read) == np.sum(halos.mass >= 1e13)
    assert peak < (tmp_path / "h.list").stat().st_size / 2


@pytest.mark.shared
def test_a_real_hlist():
    path = SHARED / "data/rockstar/dummy_halocat_0.07812.list"
    rows = np.loadtxt(path, usecols=(6, 10, 11, 12, 17))
    upid, mvir, rvir, rs, x = rows[rows[:, 0] == -1].T
    read = cicflow.read_halos(path, secondary="Spin")
    assert (read.box_size, len(read)) == (250, len(upid))
    assert read.redshift == pytest.approx(1 / 0.07812 - 1)
    assert np.array([read.mass, read.radius, read.concentration, read.position[:, 0]]) == pytest.approx(
        np.array([mvir, rvir / 1e3, rvir / rs, x])
    )
