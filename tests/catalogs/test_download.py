import numpy as np
import pytest
from support.server import serving

from cicflow import InputError
from cicflow.catalogs.download import ATTEMPTS, download

CONTENT = np.random.default_rng(0).bytes(2880 * 4000)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "a.fits").write_bytes(CONTENT)
    with serving(tmp_path) as running:
        running.fetch = lambda name="a.fits": download(
            f"{running.url}/{name}", tmp_path / "got" / name, first_wait=0
        )
        yield running


@pytest.mark.parametrize(
    "faults", [[], [503, 429], ["cut"] * 7, ["cut", "short"], ["cut", "no ranges"], ["cut", 416]]
)
def test_the_whole_file_arrives(server, faults, tmp_path):
    server.faults = list(faults)
    server.fetch()
    assert [path.read_bytes() for path in (tmp_path / "got").iterdir()] == [CONTENT]


def test_a_later_run_resumes_and_no_part_is_taken_for_the_whole(server, tmp_path):
    server.faults = ["cut"] + [503] * ATTEMPTS
    with pytest.raises(InputError, match="Run again to resume"):
        server.fetch()
    assert not (tmp_path / "got/a.fits").exists()
    server.fetch()
    assert int(server.requests[-1][1][len("bytes=") : -1]) > len(CONTENT) / 3
    assert (tmp_path / "got/a.fits").read_bytes() == CONTENT


def test_a_file_that_changed_meanwhile_starts_again(server, tmp_path):
    server.faults = ["cut"] + [503] * ATTEMPTS
    with pytest.raises(InputError):
        server.fetch()
    (tmp_path / "a.fits").write_bytes(CONTENT[::-1])
    server.fetch()
    assert (tmp_path / "got/a.fits").read_bytes() == CONTENT[::-1]


def test_a_missing_file_or_a_login_page_fails_at_once(server):
    with pytest.raises(InputError, match="404"):
        server.fetch("b.fits")
    server.faults = ["page"]
    with pytest.raises(InputError, match="web page"):
        server.fetch()
    assert len(server.requests) == 2


def test_a_server_that_asks_for_patience_gets_it(server, monkeypatch):
    waits = []
    monkeypatch.setattr("cicflow.catalogs.download.time.sleep", waits.append)
    server.faults = ["busy"]
    server.fetch()
    assert waits == [120]


def test_a_part_that_is_already_whole_is_not_fetched_again(server, tmp_path):
    server.faults = ["cut"] + [503] * ATTEMPTS
    with pytest.raises(InputError):
        server.fetch()
    (tmp_path / "got/.a.fits.part").write_bytes(CONTENT)
    server.requests.clear()
    server.fetch()
    assert len(server.requests) == 1 and (tmp_path / "got/a.fits").read_bytes() == CONTENT
