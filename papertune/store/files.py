"""Files that survive a crash: replaced whole, or appended to, which can tear only the last line."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from papertune.spec.errors import InputError

PARTIAL_SUFFIX = ".partial"
_Entry = TypeVar("_Entry")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` in one step if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """Replace `path` in one step. A `durable` file also survives a loss of power."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """An empty folder to fill, which takes the place of `path` if the block succeeds."""
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    remove_folder(path)
    partial.rename(path)


def remove_folder(path: Path) -> None:
    """The name goes first, so that what a crash leaves is never taken for the whole."""
    doomed = path.with_name(f".{path.name}-removed{PARTIAL_SUFFIX}")
    shutil.rmtree(doomed, ignore_errors=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path.rename(doomed), ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def read_lines(path: Path, kind: TypeAdapter[_Entry], complaint: str) -> list[_Entry]:
    """The entries, less a torn last line. `complaint` has a {} for what is wrong with another."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    entries = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entries.append(kind.validate_json(line))
        except ValidationError as error:
            if number < len(lines) or error.errors()[0]["type"] != "json_invalid":
                cause = complaint.format(first_problem(error))
                raise InputError(f"{path}, line {number}: {cause}") from None
    return entries


class Appender:
    """Each addition is on the disk before the next. The folder's lock must be held."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("ab+") as file:
            file.seek(0)
            content = file.read()
            whole, ending, last = content.removesuffix(b"\n").rpartition(b"\n")
            try:
                from_json(last)
            except ValueError:
                file.truncate(len(whole + ending))
            else:
                file.write(b"" if content.endswith(b"\n") else b"\n")

    def append(self, lines: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
