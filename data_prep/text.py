"""Opening files as people save them: compressed or not, with any line ending or byte-order mark."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from charset_normalizer import from_bytes

from data_prep.errors import DataError, note

LONGEST_LINE = 1_000_000
"""The most characters that a line may have."""

UNDECODABLE = "\0"
"""What a bad byte reads as. No text holds it, so an error can name its line."""

MARK_UNDECODABLE = "papertune.nul"
"""The `errors` argument with which a decoder gives that."""

Source = Path | zipfile.Path

_SAMPLE_BYTES = 4_000_000
codecs.register_error(
    MARK_UNDECODABLE, lambda error: (UNDECODABLE, cast(UnicodeDecodeError, error).end)
)


@contextmanager
def open_bytes(path: Source) -> Iterator[IO[bytes]]:
    """The content of a plain file, a .gz, .bz2 or .xz, or a .zip that holds one file."""
    import smart_open  # slow to import, and --help needs none of it

    try:
        if isinstance(path, zipfile.Path):
            with path.open("rb") as stream:
                yield stream
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped, zipped.open(_only_member(zipped, path)) as stream:
                yield stream
        else:
            with smart_open.open(path.absolute(), "rb") as stream:  # absolute, so never a URL
                yield stream
    except (OSError, EOFError, ImportError, zipfile.error, zlib.error, lzma.LZMAError) as error:
        missing = "No such file" if isinstance(error, FileNotFoundError) else error
        cause = getattr(error, "strerror", None) or missing
        raise DataError(f"{path}: cannot be read: {cause}") from error


@contextmanager
def text_stream(path: Source, legacy: str | None = None) -> Iterator[IO[str]]:
    """The file's text: UTF-8, or what a byte-order mark announces. Bad bytes read as NUL.

    Args:
        legacy: the code page to read it in, with a note, if it is not Unicode.
    """
    encoding = _encoding(path, legacy)
    if encoding == legacy:
        note(f"{path}: is not UTF-8, and was read as {legacy}. If that is wrong, save it as UTF-8")
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, MARK_UNDECODABLE) as text:
        yield text


def unchecked_lines(
    path: Source, longest: int = LONGEST_LINE, *, legacy: str | None = None
) -> Iterator[tuple[int, str]]:
    """Every line with its ending and any bad bytes, and its number from 1."""
    with text_stream(path, legacy) as text:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise DataError.at(path, number, f"longer than {longest:,} characters")
            yield number, line


def raw_lines(
    path: Source, longest: int = LONGEST_LINE, *, legacy: str | None = None
) -> Iterator[tuple[int, str]]:
    """Every line with its ending, and its number from 1. A bad byte is an error."""
    for number, line in unchecked_lines(path, longest, legacy=legacy):
        if UNDECODABLE in line:
            raise DataError.not_text(path, number)
        yield number, line.lstrip("\ufeff")  # a mark opens a later line where files were joined


def numbered_lines(
    path: Source, longest: int = LONGEST_LINE, *, legacy: str | None = None
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number from 1."""
    for number, line in raw_lines(path, longest, legacy=legacy):
        if line := line.strip(" \t\n"):
            yield number, line


def _encoding(path: Source, legacy: str | None) -> str:
    """Judged from the file's beginning, since a corpus or a vector file may not fit in memory."""
    with open_bytes(path) as stream:
        sample = bytearray(stream.read(_SAMPLE_BYTES))
        while not sample[-1:].isascii() and (more := stream.read(4)):  # end on a whole character
            sample += more
    # With no chunk to score for plausibility, sound UTF-8 never loses to the code page.
    known = ["utf_8", "utf_16", "utf_32", legacy or "utf_8"]
    match = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=known, preemptive_behaviour=False
    ).best()
    return match.encoding if match and match.encoding != "utf_8" else "utf-8-sig"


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
