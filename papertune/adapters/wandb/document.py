"""The YAML of a sweep file, and the refusal of its keys."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from papertune.spec.errors import InputError, unknown


class _Loader(yaml.SafeLoader):
    """1e-3 is a number, a date is a text, and no key is lost to a namesake."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
            seen.add(str(key.value))
        return node


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)


def read_document(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: is not YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: is no sweep file, which has keys such as method and parameters")
    return content


class Refusals:
    """Gathers what is wrong with a file, so that one message has it all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found: list[str] = []

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """An InputError ends the block, and is blamed on this key."""
        try:
            yield
        except InputError as error:
            self._found.append(f"{self._path}: {key}: {error}")

    def raise_any(self) -> None:
        if self._found:
            raise InputError("\n".join(self._found))


def checked_keys(
    given: Any, known: Collection[str], needed: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"expected keys such as {next(iter(known))}")
    for key in given:
        if key not in known:
            raise unknown("key", str(key), known)
    if missing := [key for key in needed if key not in given]:
        raise InputError(f"lacks {' and '.join(missing)}")
    return given


def number_at(given: dict[str, Any], key: str, default: float | None = None) -> float:
    value = given.get(key, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{key} takes a number, not {value!r}")
    return value
