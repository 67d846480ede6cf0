"""A sweep's `--set` flags, which declare its parameters and their values."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from papertune.spec.errors import InputError
from papertune.spec.secrets import masked_arguments
from papertune.spec.spaces.assignments import RANGE, comma_note, name_and_values, range_axis
from papertune.spec.spaces.axes import Axis, Integer, Real
from papertune.spec.spaces.params import Value, key_of, split_values, without_noise
from papertune.spec.spaces.shorthand import listed_axis

_WHOLE = re.compile(r"-?(0|[1-9]\d*)")
_REAL = re.compile(r"-?((0|[1-9]\d*)\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LARGEST_EXACT = 2**53
"""Beyond this, digits are more likely a name, such as the commit 67217e15, than an amount."""


@dataclass
class Parameters:
    """What the flags say.

    Attributes:
        names: all, in their order.
        spellings: for each listed parameter, the text that each of its numbers was typed as.
        secrets: those that are a token or the like. They reach the program, and nothing else.
        remarks: on how the flags were read.
    """

    names: list[str] = field(default_factory=list)
    axes: dict[str, Axis] = field(default_factory=dict)
    spellings: dict[str, dict[object, str]] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    remarks: list[str] = field(default_factory=list)


def read_parameters(assignments: Sequence[str]) -> Parameters:
    """
    >>> read = read_parameters(["lr=1e-3,0", "version=3.1,3.10"])
    >>> read.spellings["lr"], read.axes["version"].values
    ({0.001: '1e-3', 0: '0'}, ('3.1', '3.10'))
    """
    read = Parameters()
    for assignment in assignments:
        name, text = name_and_values(assignment)
        if set(name) & set("{}"):
            raise InputError(f"--set {name}: write the name without braces")
        if name in read.names:
            raise InputError(f"--set names {name} twice; list its values once, as {name}=V1,V2")
        read.names.append(name)
        found = RANGE.fullmatch(text.strip())
        ends = [_typed(found[end].strip()) for end in ("low", "high")] if found else [""]
        if masked_arguments([assignment]) != [assignment]:
            _add_secret(read, name, text)
        elif not found or any(isinstance(end, str) for end in ends):
            _add_list(read, name, text)
        elif all(isinstance(end, int) for end in ends):
            read.axes[name] = range_axis(Integer([1]), name, found)
            if ends == [0, 1]:
                remark = f"--set {name}=0..1 draws 0 or 1. For fractions, write 0.0..1.0"
                read.remarks.append(remark)
        else:
            read.axes[name] = range_axis(Real([1]), name, found)
    return read


def _add_secret(read: Parameters, name: str, text: str) -> None:
    values = split_values(text)
    if len(values) > 1:
        raise InputError(
            f"--set {name} lists secrets, which would be printed in the report's tables. Sweep a "
            "name for each, and keep the secret in an environment variable"
        )
    read.secrets[name] = values[0]


def _add_list(read: Parameters, name: str, text: str) -> None:
    """Texts that are one number, as 3.1 and 3.10 are, show that the list holds no numbers."""
    texts = list(dict.fromkeys(split_values(text)))
    values: list[Value] = [_listed(each) for each in texts]
    if len({key_of({name: value}) for value in values}) < len(values) or _are_versions(texts):
        values = list(texts)
    read.axes[name] = listed_axis(values)
    read.spellings[name] = dict(zip(values, texts, strict=True))
    if remark := comma_note(name, text, may_be_decimal=bool(re.match(r"0,\d+$", text))):
        read.remarks.append(remark)


def _are_versions(texts: list[str]) -> bool:
    """As 3.9 and 3.10 are. A table that printed 3.1 would name another one."""
    found = [re.fullmatch(r"[1-9]\d*\.(0|[1-9]\d?)", text) for text in texts]
    minors = [each[1] for each in found if each]
    is_padded = len(set(map(len, minors))) == 1  # as 1.25 and 1.50 are
    return all(found) and not is_padded and any(re.fullmatch(r"\d0", each) for each in minors)


def _listed(text: str) -> Value:
    value = _typed(text)
    is_name = isinstance(value, float) and abs(value) > _LARGEST_EXACT and re.match(r"\d\d+e", text)
    return text if is_name else without_noise(value)


def _typed(text: str) -> int | float | str:
    """A number if it is written as one. 007 and 1_000 stay texts."""
    if _WHOLE.fullmatch(text):
        return int(text)
    is_real = _REAL.fullmatch(text) and not re.match(r"-?0\d", text) and math.isfinite(float(text))
    return float(text) if is_real else text
