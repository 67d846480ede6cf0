"""Opening files as people save them: compressed or not, with any line ending or byte-order mark."""

import bz2
import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from data_prep.errors import DataError

LONGEST_LINE = 1_000_000
"""Characters."""

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Bad bytes become NUL, which no text holds, so that the error can name their line.
_MARK_UNDECODABLE = "papertune.nul"
codecs.register_error(_MARK_UNDECODABLE, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The content of a plain file, a .gz, a .bz2, or a .zip that holds one file."""
    try:
        with ExitStack() as stack:
            suffix = path.suffix.lower()
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                yield stack.enter_context(archive.open(_only_member(archive, path)))
            elif suffix == ".gz":
                yield cast(IO[bytes], stack.enter_context(gzip.open(path)))
            elif suffix == ".bz2":
                yield stack.enter_context(bz2.open(path))
            else:
                yield stack.enter_context(path.open("rb"))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {cause}") from error


@contextmanager
def text_stream(path: Path) -> Iterator[IO[str]]:
    """The file's text: UTF-8, or what a byte-order mark announces. Bad bytes read as NUL."""
    with open_bytes(path) as stream:
        head = cast(io.BufferedReader, stream).peek(4)
        encoding = next((name for mark, name in _MARKS if head.startswith(mark)), "utf-8-sig")
        with io.TextIOWrapper(stream, encoding, errors=_MARK_UNDECODABLE) as text:
            yield text


def numbered_lines(path: Path, longest: int = LONGEST_LINE) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number from 1."""
    with text_stream(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise DataError.at(path, number, f"longer than {longest:,} characters")
            if "\0" in line:
                raise DataError.not_text(path, number)
            # A mark can also open a later line, where files were joined.
            if line := line.lstrip("\ufeff").strip(" \t\n"):
                yield number, line


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise DataError(f"{path}: holds {len(members)} files; unpack it and name one")
    if members[0].flag_bits & 1:
        raise DataError(f"{path}: is encrypted; unpack it first")
    return members[0]
