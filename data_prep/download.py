"""Downloading a data set, whole or not at all."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from data_prep.catalog import DataSet
from data_prep.errors import DataError
from data_prep.vectors.pickles import read_dictionary
from data_prep.vectors.table import Vectors

_GITHUB = "https://raw.githubusercontent.com"
_BUSY = (429, 500, 502, 503, 504)
_LONGEST_WAIT = 120  # seconds

OnProgress = Callable[[str, int, int | None], object]
"""Is told a file's name, the bytes that have come, and its size if the server gives that."""


def fetch(data_set: DataSet, on_progress: OnProgress = lambda *_: None) -> list[str]:
    """Download the files that are missing or altered, and return their names.

    They reach the set's folder only when all have passed their checksums. PAPERTUNE_MIRROR replaces
    GitHub's address.
    """
    base = (os.environ.get("PAPERTUNE_MIRROR") or _GITHUB).rstrip("/")
    needed = [name for name in data_set.files if not _is_intact(data_set, name)]
    if not needed:
        return []
    with _staging(data_set.folder.parent) as staging:
        for name in needed:
            url = f"{base}/{quote(data_set.files[name]['origin'])}"
            target = staging / name
            try:
                _download(url, target, partial(on_progress, name))
            except OSError as error:
                raise DataError(f"{name}: {url} failed: {error}. Nothing was kept") from error
            if _checksum(target) != data_set.files[name]["sha256"]:
                raise DataError(
                    f"{name}: {url} sent a file with the wrong checksum. Nothing was kept"
                )
            if target.suffix == ".pkl":
                _convert_vectors(target)
        for staged in [path for path in staging.rglob("*") if path.is_file()]:
            target = data_set.folder / staged.relative_to(staging)
            target.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(target)
    return needed


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT)


def _download(url: str, target: Path, on_progress: Callable[[int, int | None], object]) -> None:
    """A busy server is asked again, after the time that it names."""
    target.parent.mkdir(parents=True, exist_ok=True)
    retry = _Retry(total=5, connect=0, read=0, status_forcelist=_BUSY, backoff_factor=1)
    with requests.Session() as session, target.open("wb") as file:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        response = session.get(url, stream=True, timeout=60)
        response.raise_for_status()
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            on_progress(response.raw.tell(), int(response.headers.get("Content-Length", 0)) or None)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(data_set: DataSet, name: str) -> bool:
    path = data_set.folder / name
    if not path.is_file() or (path.suffix == ".pkl" and not path.with_suffix(".txt").is_file()):
        return False
    return _checksum(path) == data_set.files[name]["sha256"]


@contextmanager
def _staging(home: Path) -> Iterator[Path]:
    """A temporary folder in `home`. Folders made for it go with it, unless they were filled."""
    created = [folder for folder in (home, *home.parents) if not folder.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=home) as name:
            yield Path(name)
    finally:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()


def _convert_vectors(path: Path) -> None:
    """Write a checksummed Python 2 pickle of {word: vector} again as word2vec text."""
    table = read_dictionary(path)
    words = tuple(sorted(table))
    values = np.array([table[word] for word in words], dtype=np.float32)
    Vectors(words, values).write_text(path.with_suffix(".txt"))
