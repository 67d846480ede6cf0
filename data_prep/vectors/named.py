"""Finding the vectors that a flag names: a file, a data set's, or one of gensim's downloads."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from data_prep.catalog import locate
from data_prep.errors import DataError

GENSIM_PREFIX = "gensim:"
VECTOR_FILES = {"vectors-373": "esn/vectors-373-50d.txt", "vectors-462": "esn/vectors-462-50d.txt"}


def locate_vectors(given: str) -> Path:
    if given.startswith(GENSIM_PREFIX):
        return download_named(given.removeprefix(GENSIM_PREFIX))
    return locate(given, VECTOR_FILES)


def download_named(name: str) -> Path:
    """The file of vectors such as "glove-twitter-100", downloaded once into gensim's folder."""
    from gensim import downloader

    kept = Path(downloader.BASE_DIR, name, f"{name}.gz")
    if kept.is_file():
        return kept
    try:
        known = list(downloader.info()["models"])
        if name in known:
            with redirect_stdout(sys.stderr):
                return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a wrong checksum
        raise DataError(f"{GENSIM_PREFIX}{name}: the download failed: {error}") from error
    raise DataError(f"{GENSIM_PREFIX}{name}: no such vectors; gensim has {', '.join(known)}")
