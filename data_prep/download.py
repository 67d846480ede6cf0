"""Downloading a data set, whole or not at all."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pooch

from data_prep.catalog import DataSet
from data_prep.errors import DataError
from data_prep.vectors.table import Vectors

_GITHUB = "https://raw.githubusercontent.com"


def fetch(data_set: DataSet, progress: Callable[[str], Any] = lambda _: False) -> list[str]:
    """Download the files that are missing or altered, and return their names.

    They reach the set's folder only when all have passed their checksums. `progress` makes each
    file's progress bar, for pooch. PAPERTUNE_MIRROR replaces GitHub's address.
    """
    base = (os.environ.get("PAPERTUNE_MIRROR") or _GITHUB).rstrip("/")
    needed = [name for name in data_set.files if not _is_intact(data_set, name)]
    if not needed:
        return []
    pooch.get_logger().setLevel("WARNING")
    with _staging(data_set.folder.parent) as staging:
        for name in needed:
            url = f"{base}/{quote(data_set.files[name]['origin'])}"
            downloader = pooch.HTTPDownloader(progressbar=progress(name), timeout=60)
            target = staging / name
            checksum = data_set.files[name]["sha256"]
            try:
                pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)
            except OSError as error:
                raise DataError(f"{name}: {url} failed: {error}. Nothing was kept") from error
            except ValueError as error:
                raise DataError(
                    f"{name}: {url} sent a file with the wrong checksum. Nothing was kept"
                ) from error
            if target.suffix == ".pkl":
                _convert_vectors(target)
        for staged in [path for path in staging.rglob("*") if path.is_file()]:
            target = data_set.folder / staged.relative_to(staging)
            target.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(target)
    return needed


def _is_intact(data_set: DataSet, name: str) -> bool:
    path = data_set.folder / name
    if not path.is_file() or (path.suffix == ".pkl" and not path.with_suffix(".txt").is_file()):
        return False
    return bool(pooch.file_hash(path) == data_set.files[name]["sha256"])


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


class _ArraysOnly(pickle.Unpickler):
    """numpy's own loader would run whatever a pickle asks for."""

    def find_class(self, module: str, name: str) -> Any:
        admitted = {
            ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "dtype"): np.dtype,
        }
        if (module, name) not in admitted:
            raise DataError(f"the downloaded vectors ask for {module}.{name}, which is no array")
        return admitted[module, name]


def _convert_vectors(path: Path) -> None:
    """Write a checksummed Python 2 pickle of {word: vector} again as word2vec text."""
    with path.open("rb") as file:
        table = _ArraysOnly(file, encoding="latin1").load()
    words = tuple(sorted(table))
    values = np.array([table[word] for word in words], dtype=np.float32)
    Vectors(words, values).write_text(path.with_suffix(".txt"))
