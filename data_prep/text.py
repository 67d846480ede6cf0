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
"""The most characters that a line may have."""

Source = Path | zipfile.Path

_SNIFFED_BYTES = 4_000_000
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Bad bytes become NUL, which no text holds, so that the error can name their line.
_MARK_UNDECODABLE = "papertune.nul"
codecs.register_error(_MARK_UNDECODABLE, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


@contextmanager
def open_bytes(path: Source) -> Iterator[IO[bytes]]:
    """The content of a plain file, a .gz, a .bz2, or a .zip that holds one file."""
    try:
        with ExitStack() as stack:
            suffix = path.suffix.lower()
            if isinstance(path, zipfile.Path):
                yield stack.enter_context(path.open("rb"))
            elif suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                yield stack.enter_context(archive.open(_only_member(archive, path)))
            elif suffix == ".gz":
                yield cast(IO[bytes], stack.enter_context(gzip.open(path)))
            elif suffix == ".bz2":
                yield stack.enter_context(bz2.open(path))
            else:
                yield stack.enter_context(path.open("rb"))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        missing = "No such file" if isinstance(error, FileNotFoundError) else error
        cause = getattr(error, "strerror", None) or missing
        raise DataError(f"{path}: cannot be read: {cause}") from error


@contextmanager
def text_stream(path: Source, legacy: str | None = None) -> Iterator[IO[str]]:
    """The file's text: UTF-8, or what a byte-order mark announces. Bad bytes read as NUL.

    Args:
        legacy: the code page to read it in if it has no mark, and is plainly not UTF-8.
    """
    unmarked = legacy if legacy and not _looks_like_utf8(path) else "utf-8-sig"
    with open_bytes(path) as stream:
        head = cast(io.BufferedReader, stream).peek(4)
        encoding = next((name for mark, name in _MARKS if head.startswith(mark)), unmarked)
        with io.TextIOWrapper(stream, encoding, errors=_MARK_UNDECODABLE) as text:
            yield text


def raw_lines(
    path: Source, longest: int = LONGEST_LINE, *, legacy: str | None = None
) -> Iterator[tuple[int, str]]:
    """Every line with its ending, and its number from 1."""
    with text_stream(path, legacy) as text:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise DataError.at(path, number, f"longer than {longest:,} characters")
            if "\0" in line:
                raise DataError.not_text(path, number)
            yield number, line.lstrip("\ufeff")  # a mark opens a later line where files were joined


def numbered_lines(
    path: Source, longest: int = LONGEST_LINE, *, legacy: str | None = None
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number from 1."""
    for number, line in raw_lines(path, longest, legacy=legacy):
        if line := line.strip(" \t\n"):
            yield number, line


def _looks_like_utf8(path: Source) -> bool:
    """A damaged UTF-8 file does too: more of its characters beyond ASCII are sound than bad."""
    with open_bytes(path) as stream:
        head = stream.read(_SNIFFED_BYTES)
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return 2 * text.count("\ufffd") <= beyond_ascii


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
