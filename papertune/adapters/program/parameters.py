"""A sweep's `--set` flags, which declare its parameters and their values."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from papertune.adapters.program.template import Placeholder, items_in
from papertune.spec.errors import InputError
from papertune.spec.secrets import masked_arguments, note_secrets
from papertune.spec.spaces.assignments import RANGE, comma_note, name_and_values, range_axis
from papertune.spec.spaces.axes import Axis, Choice, Integer, Real, span_of
from papertune.spec.spaces.compound import unwrapped, wrapped
from papertune.spec.spaces.params import Value, key_of, show, split_values, without_noise
from papertune.spec.spaces.shorthand import listed_axis

_WHOLE = re.compile(r"-?(0|[1-9]\d*)")
_REAL = re.compile(r"-?((0|[1-9]\d*)\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LARGEST_EXACT = 2**53
"""Beyond this, digits are more likely a name, such as the commit 67217e15, than an amount."""
_TRUTH = {
    **dict.fromkeys(["true", "yes", "on", "1"], True),
    **dict.fromkeys(["false", "no", "off", "0"], False),
}


@dataclass
class Parameters:
    """What the flags say.

    Attributes:
        names: all, in their order.
        spellings: for each listed parameter, the text that each of its values is passed as.
        secrets: those that are a token or the like. They reach the program, and nothing else.
        remarks: on how the flags were read.
    """

    names: list[str] = field(default_factory=list)
    axes: dict[str, Axis] = field(default_factory=dict)
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    remarks: list[str] = field(default_factory=list)


def read_parameters(
    assignments: Sequence[str],
    declared: Mapping[str, Any] | None = None,
    spell: Mapping[str, Callable[[Any], str]] | None = None,
) -> Parameters:
    """
    Args:
        declared: parameters as a file gives them: a text as `--set` takes it, a list of values,
            or one value. An assignment of the same name takes its place.
        spell: for some of those, what makes a value into the text that the program gets.

    >>> read = read_parameters(["lr=1e-3,0", "version=3.1,3.10"], {"amp": [True, False]})
    >>> read.spellings["lr"], read.axes["version"].values, read.axes["amp"].values
    ({'0.001': '1e-3', '0': '0'}, ('3.1', '3.10'), (True, False))
    """
    texts: dict[str, str] = {}
    for name, text in map(name_and_values, assignments):
        if name in texts:
            raise InputError(f"--set names {name} twice; list its values once, as {name}=V1,V2")
        texts[name] = text
    read = Parameters()
    for name, given in {**(declared or {}), **texts}.items():
        if set(name) & set("{}"):
            raise InputError(f"--set {name}: write the name without braces")
        read.names.append(name)
        if isinstance(given, str):
            _add_text(read, name, given)
        else:
            _add_values(read, name, given if isinstance(given, list) else [given])
        if spell and name in spell:
            _respell(read, name, spell[name], was_typed=isinstance(given, str))
    return read


def fit_to_placeholders(read: Parameters, placeholders: Sequence[Placeholder]) -> None:
    """The values of a switch become booleans, and the bracketed ones of {name*} become lists."""
    special = {(p.name, p.is_list): p for p in placeholders if p.is_list or p.text is not None}
    for (name, is_list), placeholder in special.items():
        axis = read.axes.get(name)
        if axis is None or span_of(axis):
            form = f"{name}=[64,64],[32]" if is_list else f"{name}=true,false"
            raise InputError(f"{placeholder.written} needs listed values, as in --set {form}")
        typed = read.spellings[name]
        values = [(_as_list if is_list else _as_switch)(placeholder, v) for v in axis.values]
        shown = [show(wrapped(value)) for value in values]
        if len(set(shown)) < len(shown):
            raise InputError(f"{name} lists a value twice: {max(shown, key=shown.count)}")
        read.axes[name] = Choice(values)
        pairs = zip(shown, map(show, axis.values), strict=True)
        read.spellings[name] = {new: typed[old] for new, old in pairs if old in typed}


def _as_switch(placeholder: Placeholder, value: Value) -> bool:
    if show(value).lower() not in _TRUTH:
        raise InputError(
            f"{placeholder.written} needs {placeholder.name} to be true or false, not "
            f"{show(value)}. Yes and no, on and off, and 1 and 0 do as well"
        )
    return _TRUTH[show(value).lower()]


def _as_list(placeholder: Placeholder, value: Value) -> Any:
    if type(value) is not str:
        return unwrapped(value)
    if (items := items_in(value)) is not None:
        return [_typed(item) for item in items]
    if len(value.split()) > 1 or set(value) & set("[]"):
        raise InputError(
            f"{placeholder.written}: {value!r} could be one argument or several. Write each "
            f"list in brackets, as in --set '{placeholder.name}=[64,64],[32]'"
        )
    return value


def _add_text(read: Parameters, name: str, text: str) -> None:
    found = RANGE.fullmatch(text.strip())
    ends = [_typed(found[end].strip()) for end in ("low", "high")] if found else [""]
    if _is_secret(name, text):
        _add_secret(read, name, split_values(text))
    elif not found or any(isinstance(end, str) for end in ends):
        _add_list(read, name, text)
    elif all(isinstance(end, int) for end in ends):
        read.axes[name] = range_axis(Integer([1]), name, found)
        if ends == [0, 1]:
            read.remarks.append(f"--set {name}=0..1 draws 0 or 1. For fractions, write 0.0..1.0")
    else:
        read.axes[name] = range_axis(Real([1]), name, found)


def _add_values(read: Parameters, name: str, values: list[Any]) -> None:
    if any(_is_secret(name, str(value)) for value in values):
        _add_secret(read, name, list(map(str, values)))
        return
    read.axes[name] = listed_axis(values)
    numbers = [value for value in values if type(value) in (int, float)]
    read.spellings[name] = {show(number): show(number) for number in numbers}  # 0, not 0.0


def _respell(read: Parameters, name: str, spell: Callable[[Any], str], *, was_typed: bool) -> None:
    if name in read.secrets:
        read.secrets[name] = spell(read.secrets[name])
    elif name in read.spellings:
        for value in read.axes[name].values:
            if isinstance(value, str | bool):
                meant = _literal(value) if was_typed else unwrapped(value)
                read.spellings[name][show(value)] = spell(meant)


def _literal(text: Any) -> Any:
    """The boolean, None or list that a typed text spells; or else that text."""
    if (items := items_in(text)) is not None:
        return [_typed(item) for item in items]
    return {"true": True, "false": False, "none": None, "null": None}.get(text.lower(), text)


def _is_secret(name: str, text: str) -> bool:
    return masked_arguments([f"{name}={text}"]) != [f"{name}={text}"]


def _add_secret(read: Parameters, name: str, values: list[str]) -> None:
    if len(values) > 1:
        raise InputError(
            f"--set {name} lists secrets, which would be printed in the report's tables. Sweep a "
            "name for each, and keep the secret in an environment variable"
        )
    read.secrets[name] = values[0]
    note_secrets([f"{name}={values[0]}"])


def _add_list(read: Parameters, name: str, text: str) -> None:
    """Texts that are one number, as 3.1 and 3.10 are, show that the list holds no numbers."""
    texts = list(dict.fromkeys(split_values(text)))
    values: list[Value] = [_listed(each) for each in texts]
    if len({key_of({name: value}) for value in values}) < len(values) or _are_versions(texts):
        values = list(texts)
    read.axes[name] = listed_axis(values)
    read.spellings[name] = dict(zip(map(show, values), texts, strict=True))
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
