"""A table of a TOML file, whose errors name the line and the key."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from papertune.spec.errors import InputError, unknown

MOST_BYTES = 1_000_000
_KINDS = {
    **dict.fromkeys(["int_type", "int_from_float"], "a whole number"),
    "float_type": "a number",
    "finite_number": "a finite number",
    "string_type": "a text in quotes",
    "bool_type": "true or false",
    "list_type": "a list in brackets",
    "dict_type": "a table",
}


class FileError(InputError):
    """One that already says where it is."""


@dataclass(frozen=True)
class Table:
    """`path` leads to it from the top of the file. `items` has its keys as they are written."""

    file: str
    text: str
    path: Sequence[str]
    items: Mapping[str, Any]

    @classmethod
    def read(cls, file: Path) -> "Table":
        try:
            if file.stat().st_size > MOST_BYTES:
                raise InputError(f"{file}: an experiment file has at most {MOST_BYTES:,} bytes")
            text = file.read_text(encoding="utf-8-sig")
            return cls(str(file), text, (), tomllib.loads(text))
        except OSError as error:
            raise InputError(f"{file}: cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{file}: is not UTF-8, which TOML must be. Save it so") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file}: is not valid TOML: {error}") from None

    @property
    def name(self) -> str:
        return self.path[-1]

    def written(self, key: str) -> str | None:
        """One of papertune's own keys as it stands here: in any case, with dashes or not."""
        found = [each for each in self.items if plain(each) == key]
        if len(found) > 1:
            raise self.error(f"says the same as {found[0]}. Give it once", found[1])
        return found[0] if found else None

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        """The value of one of papertune's own keys, which must be of this type."""
        written = self.written(key)
        return default if written is None else self.checked(written, self.items[written], kind)

    def checked(self, key: str, value: Any, kind: Any) -> Any:
        try:
            return _adapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            problems = error.errors()
            legal = [_KINDS.get(each["type"]) or _expected(each) for each in problems]
            given = json.dumps(problems[-1]["input"], default=str, ensure_ascii=False)
            cause = f"takes {' or '.join(dict.fromkeys(legal))}, not {given}"
            raise self.error(cause, key) from None

    def tables(self, key: str) -> list["Table"]:
        """Those such as [key.first] and [key.second], whose names are the user's."""
        written = self.written(key)
        if written is None:
            return []
        if not isinstance(self.items[written], dict):
            raise self.error(f"takes a table for each, as in [{key}.first]", written)
        outer, names = self._inner(written), dict[str, str]()
        for name, value in outer.items.items():
            if not isinstance(value, dict):
                raise outer.error(f"must be a table, as in [{key}.{_quoted(name)}]", name)
            if not name.strip():
                raise outer.error("needs a name", name)
            if (other := names.setdefault(name.casefold(), name)) != name:
                cause = f"differs from {other} only in case, so some disks give them one folder"
                raise outer.error(cause, name)
        return [outer._inner(name) for name in outer.items]

    def refuse_others(self, known: Collection[str]) -> None:
        for key, value in self.items.items():
            if plain(key) not in known:
                cause = str(unknown("key", key, known))
                if self.path and isinstance(value, dict):  # as [methods.gpt-3.5] gives
                    cause = f'a name with a dot needs quotes, as in "{self.name}.{key}". Or {cause}'
                raise self.error(cause, key)

    def error(self, cause: str, key: str | None = None) -> FileError:
        path = [*self.path, *([] if key is None else [self.written_or_same(key)])]
        line = f", line {number}" if (number := _line_of(self.text, path)) else ""
        where = f"{'.'.join(map(_quoted, path))}: " if path else ""
        return FileError(f"{self.file}{line}: {where}{cause}")

    def written_or_same(self, key: str) -> str:
        return key if key in self.items else self.written(key) or key

    @contextmanager
    def blaming(self, key: str | None = None, detail: str = "") -> Iterator[None]:
        """An error within is put down to this key."""
        try:
            yield
        except FileError:
            raise
        except InputError as error:
            raise self.error(f"{detail}{error}", key) from None

    def _inner(self, key: str) -> "Table":
        return Table(self.file, self.text, (*self.path, key), self.items[key])


def plain(key: str) -> str:
    return key.lower().replace("-", "_")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _expected(problem: Mapping[str, Any]) -> str:
    return str(problem["msg"]).removeprefix("Input should be ")


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key, ensure_ascii=False)


def _line_of(text: str, path: Sequence[str]) -> int | None:
    """tomllib gives no lines. So this is the first line by which the text has the key."""
    lines = text.split("\n")
    for number, line in enumerate(lines if path else (), 1):
        if path[-1] in line:
            with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
                found = tomllib.loads("\n".join(lines[:number]))
                for key in path:
                    found = found[key]
                return number
    return None
