"""Finding metrics in a line of a program's output."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from papertune.spec.errors import InputError, TrialError

_NUMBER = (
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+,\d+(?![\d,.])|\d+\.?\d*|\.\d+)"
    r"(?:[eE][-+]?\d+)?|(?i:nan|infinity|inf)\b)"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
# The number may be quoted, or wrapped as in tensor(0.5) and np.float64(0.5).
_SIGN_AND_VALUE = rf"""["']?\s*[=:]\s*["']?(?:[A-Za-z_][\w.]*\(\[?)?({_NUMBER})"""
_NOT_INSIDE_A_NAME = r"(?<!\w)(?<!\w[/.-])"
_ANY_NAME = re.compile(rf"{_NOT_INSIDE_A_NAME}([A-Za-z][\w/.-]{{0,60}}){_SIGN_AND_VALUE}")


class MetricFinder:
    """Knows `name=value`, `name: value` and JSON lines, or else a pattern of the user's.

    >>> finder = MetricFinder(["loss", "acc"], {"acc": r"Accuracy is (\\S+)%"})
    >>> finder.find("val_loss=9 loss: 0.5, Accuracy is 84%")
    {'loss': 0.5, 'acc': 84.0}
    """

    def __init__(self, names: Sequence[str], patterns: Mapping[str, str]) -> None:
        self._plain = [name for name in names if name not in patterns]
        self._patterns = {
            name: re.compile(f"{_NOT_INSIDE_A_NAME}{re.escape(name)}{_SIGN_AND_VALUE}")
            for name in self._plain
        }
        self._patterns |= {name: compiled_pattern(name, text) for name, text in patterns.items()}
        # A line that gives a metric has one of these; with a pattern, any line may give one.
        self.words = [] if patterns else [re.split("[./]", name)[-1] for name in names]

    def find(self, line: str) -> dict[str, float]:
        """Where a line gives a metric twice, the later counts."""
        keys = _json_numbers(line)
        found = {}
        for name, pattern in self._patterns.items():
            if name in self._plain and name in keys:
                found[name] = keys[name]
            elif name in self._plain and name not in line:
                continue
            elif matches := list(pattern.finditer(line)):
                found[name] = _number(name, matches[-1][pattern.groups])
        return found


def names_in(line: str) -> list[str]:
    """What looks like a metric, for a user who has asked for another."""
    return [found[1] for found in _ANY_NAME.finditer(line)]


def compiled_pattern(name: str, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise InputError(f"--metric-pattern {name}: {text!r} is no pattern: {error}") from None
    if pattern.groups > 1:
        raise InputError(
            f"--metric-pattern {name}: put one group around the number, and write others as (?:...)"
        )
    return pattern


def _number(name: str, text: str | None) -> float:
    spelt = (text or "").strip().removesuffix("%")
    spelt = spelt.replace(",", "") if _THOUSANDS.fullmatch(spelt) else spelt.replace(",", ".")
    try:
        return float(spelt)
    except ValueError:
        cause = f"The pattern of {name} matched {text!r}, which is not a number."
        raise TrialError(cause, fault="pattern") from None


def _json_numbers(line: str) -> dict[str, float]:
    """A nested key goes by its path, with dots and with slashes."""
    if not line.lstrip().startswith("{"):
        return {}
    try:
        leaves = list(_leaves(json.loads(line), ()))
        return {joint.join(path): float(value) for path, value in leaves for joint in "./"}
    except (ValueError, RecursionError, OverflowError):
        return {}


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, (*path, key))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path, value
