"""A command with placeholders. No shell reads it, so a value stays one argument."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.compound import wrapped
from papertune.spec.spaces.params import show, split_values

Spellings = Mapping[str, Mapping[str, str]]
"""For each parameter, how its values were typed, by what `show` makes of them."""

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_SPECIAL = re.compile(r"(?P<name>[^?]+)(?:\*|\?(?P<text>.*))", re.DOTALL)
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")


@dataclass(frozen=True)
class Placeholder:
    """{name}, the list {name*}, or the switch {name?text}."""

    written: str
    name: str
    is_list: bool = False
    text: str | None = None

    @classmethod
    def of(cls, written: str, known: Collection[str]) -> "Placeholder":
        found = _SPECIAL.fullmatch(inside := written[1:-1])
        if inside in known or not found:
            return cls(written, inside)
        return cls(written, found["name"], found["text"] is None, found["text"])


def placeholders_of(argument: str, known: Collection[str]) -> list[Placeholder]:
    pieces = _PIECE.finditer(argument)
    return [Placeholder.of(found[0], known) for found in pieces if found[1] is not None]


def placeholders_in(command: Sequence[str], known: Collection[str]) -> list[Placeholder]:
    """Refuses one that is not `known`, or that could stand for different arguments."""
    placeholders = []
    for argument in command:
        for each in placeholders_of(argument, known):
            if each.name not in known:
                error = unknown("placeholder", each.written, [f"{{{name}}}" for name in known])
                raise InputError(f"{error}. For plain braces, write {{{{ and }}}}")
            _check_form(each, argument)
            placeholders.append(each)
        unclosed = re.search(r"\{([^{}?]+)\?", _PIECE.sub("", argument))
        if unclosed and unclosed[1] in known:
            raise InputError(
                f"{argument}: the switch is not closed. It holds one argument and no other "
                f"placeholder, as in {{{unclosed[1]}?--flag}}"
            )
    return placeholders


def _check_form(placeholder: Placeholder, argument: str) -> None:
    name, text = placeholder.name, placeholder.text
    if placeholder.is_list and argument != placeholder.written:
        raise InputError(
            f"{placeholder.written} becomes several arguments, so it must be an argument of its "
            f"own, as in: --{name} {placeholder.written}"
        )
    if text is not None and not text.strip():
        raise InputError(f"{placeholder.written} lacks its argument, as in {{{name}?--{name}}}")
    if text and argument == placeholder.written and len(text.split()) > 1:
        apart = " ".join(f"{{{name}?{word}}}" for word in text.split())
        raise InputError(f"{argument} would be one argument. For several, write {apart}")


def is_flag(argument: str) -> bool:
    """Whether it is one that has no value within it."""
    return bool(_FLAG.fullmatch(argument))


def literal(text: str) -> str:
    """The template that gives this text."""
    return text.replace("{", "{{").replace("}", "}}")


def items_in(text: str) -> list[str] | None:
    """Those of a list as it was typed; None if it is no list.

    >>> items_in("[1e-3, 'a b']"), items_in("[]"), items_in("64")
    (['1e-3', 'a b'], [], None)
    """
    if text[:1] + text[-1:] not in ("[]", "()"):
        return None
    items = filter(None, split_values(text[1:-1]))
    return [re.sub(r"""^(['"])(.*)\1$""", r"\2", item) for item in items]


def filled(
    command: Sequence[str],
    values: Mapping[str, Any],
    spellings: Spellings,
    inactive: Collection[str] = (),
) -> list[str]:
    """The arguments of one trial.

    Args:
        inactive: the parameters that the trial lacks. Their arguments are left out, with the flag
            before a bare value. `conditions.check_omissions` has made sure that this is safe.

    >>> filled(["train", "--lr={lr}", "{{x}}", "{text}"], {"lr": 1e-05, "text": "{lr} $HOME"}, {})
    ['train', '--lr=1e-05', '{x}', '{lr} $HOME']
    >>> command = ["{amp?--amp}", "--momentum", "{momentum}", "--sizes", "{sizes*}"]
    >>> filled(command, {"amp": False, "sizes": [64, 32]}, {}, inactive=["momentum"])
    ['--sizes', '64', '32']
    """
    known = {*values, *inactive}
    values = {**values, **dict.fromkeys(inactive, False)}
    arguments: list[str] = []
    for before, argument in zip(["", *command], command, strict=False):
        placeholders = placeholders_of(argument, known)
        if not any(each.name in inactive and each.text is None for each in placeholders):
            arguments += _arguments(argument, values, spellings)
        elif is_flag(before) and not argument.startswith("-"):
            arguments.pop()
    return arguments


def with_constants(
    command: Sequence[str], constants: Mapping[str, Any], known: Collection[str]
) -> list[str]:
    """The template with some of its placeholders filled in for good.

    >>> with_constants(["{path}/{lr}", "{ids*}"], {"path": "a{b}", "ids": [1, 2]}, ["lr"])
    ['a{{b}}/{lr}', '1', '2']
    """

    def replacement(found: re.Match[str]) -> str:
        if found[1] is None or Placeholder.of(found[0], known).name not in constants:
            return found[0]
        return literal("".join(_arguments(found[0], constants, {})))

    arguments: list[str] = []
    for argument in command:
        placeholders = placeholders_of(argument, known)
        for each in placeholders:
            _check_form(each, argument)
        if placeholders and all(each.name in constants for each in placeholders):
            arguments += map(literal, _arguments(argument, constants, {}))
        else:
            arguments.append(_PIECE.sub(replacement, argument))
    return arguments


def _arguments(argument: str, values: Mapping[str, Any], spellings: Spellings) -> Iterator[str]:
    def typed(name: str) -> str | None:
        return spellings.get(name, {}).get(show(wrapped(values[name])))

    def replacement(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        each = Placeholder.of(found[0], values)
        if each.text is not None:
            return each.text if values[each.name] else ""
        return typed(each.name) or str(values[each.name])

    placeholders = placeholders_of(argument, values)
    text = _PIECE.sub(replacement, argument)
    first = placeholders[0] if placeholders else None
    if first and first.is_list and isinstance(values[first.name], list | tuple):
        yield from map(str, items_in(typed(first.name) or "") or values[first.name])
    elif text or not placeholders or any(each.text is None for each in placeholders):
        yield text
