"""Fetching a public file: with progress, retries and resume, and never a part taken for the whole."""

import logging
import re
import time
from pathlib import Path

import requests
from tqdm import tqdm
from urllib3.util import Retry

from cicflow.errors import InputError, WriteError

log = logging.getLogger(__name__)

ATTEMPTS = 6  # in a row that bring nothing new
TIMEOUT = 60  # seconds of silence
LONGEST_WAIT = 600  # seconds, whatever a server's Retry-After asks for
RETRIED_STATUSES = (408, 416, 429)


def download(url: str, path: Path, first_wait: float = 1.0) -> None:
    """Fetch ``url`` to ``path``. What has arrived is kept beside it, for the next attempt or run."""
    part, version = (path.with_name(f".{path.name}.{ending}") for ending in ("part", "version"))
    failures = most_bytes = 0
    while True:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _fetch_rest(url, part, version)
            break
        except requests.RequestException as error:
            size = part.stat().st_size if part.exists() else 0
            failures, most_bytes = 0 if size > most_bytes else failures + 1, max(size, most_bytes)
            if failures == ATTEMPTS:
                raise InputError(
                    f"{url} could not be fetched in {ATTEMPTS} attempts ({error}). Run again to resume, "
                    f"or put a copy at {path}."
                ) from error
            asked = error.response is not None and Retry().get_retry_after(error.response.raw)
            wait = min(asked or first_wait * 2**failures, LONGEST_WAIT)
            log.warning("%s; trying again in %.0f s", error, wait)
            time.sleep(wait)
        except OSError as error:
            raise WriteError(f"{path} cannot be written: {error.strerror or error}.") from error
    part.replace(path)
    version.unlink()


def _fetch_rest(url: str, part: Path, version: Path) -> None:
    headers, held = {"Accept-Encoding": "identity"}, 0
    # If-Range makes the server send the whole file again, should it have changed meanwhile.
    if part.exists() and version.exists() and version.read_text():
        held = part.stat().st_size
        headers |= {"Range": f"bytes={held}-", "If-Range": version.read_text()}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        status = response.status_code
        span = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+)", response.headers.get("Content-Range", ""))
        if status == 416 and span and int(span[2]) == held:
            return
        if status == 416 or (status == 206 and not (span and span[1] == str(held))):
            part.unlink(missing_ok=True)
            raise requests.ConnectionError("the server did not resume where the download stopped")
        if 400 <= status < 500 and status not in RETRIED_STATUSES:
            raise InputError(f"{url} answered {status} {response.reason}; check `downloads`.")
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise InputError(f"{url} gave a web page, not a catalogue; check `downloads` and any proxy.")
        total = int(span[2] if span else response.headers.get("Content-Length", 0))
        with part.open("ab" if status == 206 else "wb") as file:
            if status != 206:
                version.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified", ""))
            name = url.rsplit("/", 1)[-1]
            with tqdm(
                desc=name, total=total, initial=file.tell(), unit="B", unit_scale=True, mininterval=2
            ) as bar:
                for block in response.iter_content(1 << 16):
                    bar.update(file.write(block))
    # A server may send less than was asked for. Without a length, FITS's blocks show a cut.
    size = part.stat().st_size
    if size < total or (not total and url.endswith(".fits") and size % 2880):
        raise requests.ConnectionError(f"the file stopped short, at {size} bytes")
