"""Files of JSON lines that are only ever appended to, so that a crash can tear only the last."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from papertune.spec.errors import InputError

_Entry = TypeVar("_Entry")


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
