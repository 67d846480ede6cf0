"""A sweep's `--when` flags, and whether its command can do without an inactive parameter."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import takewhile

from papertune.adapters.program.template import Spellings, is_flag, placeholders_of
from papertune.spec.errors import InputError, unknown
from papertune.spec.secrets import masked_arguments
from papertune.spec.spaces.axes import Axis, span_of
from papertune.spec.spaces.params import Value, allowed_values, show, split_values

_CONDITION = re.compile(r"(?P<names>[^:=]+):(?P<parent>[^=!<>]+)=(?P<values>[^=].*)")
_BESIDE_A_VALUE = re.compile(r"(?P<key>-\w|([\w.+/-]+=){0,2})[,()\[\]]*")
"""What may be left out with a placeholder: its own name, and the marks of a list."""


def with_conditions(
    axes: Mapping[str, Axis], spellings: Spellings, conditions: Sequence[str]
) -> dict[str, Axis]:
    """The axes, each after those that it depends on.

    >>> from papertune import Choice
    >>> axes = {"momentum": Choice([0.9]), "optimizer": Choice(["sgd", "adam"])}
    >>> [(n, a.when) for n, a in with_conditions(axes, {}, ["momentum: optimizer=sgd"]).items()]
    [('optimizer', {}), ('momentum', {'optimizer': ['sgd']})]
    """
    changed = dict(axes)
    for text in conditions:
        try:
            _add(changed, spellings, text)
        except InputError as error:
            raise InputError(f"--when {text!r}: {error}") from None
    try:
        TopologicalSorter({name: axis.when for name, axis in changed.items()}).prepare()
    except CycleError as error:
        raise InputError(f"--when: {' depends on '.join(reversed(error.args[1]))}") from None

    def lineage(name: str) -> list[str]:
        return [*(each for parent in changed[name].when for each in lineage(parent)), name]

    return {each: changed[each] for name in changed for each in lineage(name)}


def _add(axes: dict[str, Axis], spellings: Spellings, text: str) -> None:
    found = _CONDITION.fullmatch(text)
    if not found:
        raise InputError("expected NAME: OTHER=V1,V2, as in 'momentum: optimizer=sgd'")
    names, parent = split_values(found["names"]), found["parent"].strip()
    for name in (*names, parent):
        if name not in axes:
            raise unknown("parameter", name, axes)
    if span_of(axes[parent]):
        raise InputError(f"{parent} is a range. List its values, as in --set {parent}=V1,V2")
    typed = spellings.get(parent, {})
    legal: dict[str, Value] = {show(value): value for value in axes[parent].values}
    legal |= {typed[shown]: value for shown, value in legal.items() if shown in typed}
    texts = split_values(found["values"])
    for each in texts:
        if each not in legal:
            raise unknown(f"value of {parent}", each, legal)
    for name in names:
        if parent in axes[name].when:
            raise InputError(f"{name} depends on {parent} twice; write {parent}=V1,V2 once")
        when = {**axes[name].when, parent: [legal[each] for each in texts]}
        axes[name] = replace(axes[name], when=when)


def check_omissions(
    command: Sequence[str], axes: Mapping[str, Axis], known: Collection[str]
) -> None:
    """Refuses a command in which leaving out a conditional parameter could change the rest."""
    for place, argument in enumerate(command):
        for each in placeholders_of(argument, known):
            if each.text is not None or each.name not in axes or not axes[each.name].when:
                continue
            if doubt := _Omission(command, axes, known, each.name).doubt_at(place):
                raise InputError(f"--when leaves {each.name} out of some trials, but {doubt}")


class _Omission:
    """Of one conditional parameter from a command."""

    def __init__(
        self, command: Sequence[str], axes: Mapping[str, Axis], known: Collection[str], name: str
    ) -> None:
        self._command, self._axes, self._known, self._name = command, axes, known, name

    def doubt_at(self, place: int) -> str:
        """Empty if there is one way to leave this argument out."""
        argument, before = self._command[place], self._command[place - 1]
        shown = masked_arguments(self._command)
        placeholders = placeholders_of(argument, self._known)
        rest = argument
        for each in placeholders:
            rest = rest.replace(each.written, "")
        form = _BESIDE_A_VALUE.fullmatch(rest)
        own = f"--{self._name}={{{self._name}}}"
        if not place or not form or not all(self._goes_too(each.name) for each in placeholders):
            return (
                f"the argument {shown[place]!r} holds more than its value. Give it an argument "
                f"of its own, as in {own}"
            )
        if form["key"]:
            if argument.startswith("-") or not is_flag(before):
                return ""
            return (
                f"{before} may or may not belong to {argument}. If it does, write "
                f"{before}={argument}; if not, move one of them"
            )
        follows_value = any(each.text is None for each in placeholders_of(before, self._known))
        if not is_flag(before) and not follows_value:
            return (
                f"{argument} follows {shown[place - 1]!r}, which is no plain flag, and may or may "
                f"not belong to it. Write its name and value as one argument, as in {own}"
            )
        for later in takewhile(self._is_value, range(place + 1, len(self._command))):
            names = [each.name for each in placeholders_of(self._command[later], self._known)]
            if not names or not all(map(self._goes_too, names)):
                return (
                    f"{shown[later]!r} would then take the place of {argument}. Move one of them, "
                    f"or write its name and value as one argument, as in {own}"
                )
        return ""

    def _is_value(self, place: int) -> bool:
        argument = self._command[place]
        switches = (p.text for p in placeholders_of(argument, self._known) if p.written == argument)
        return not re.match(r"--|-[A-Za-z]", next(switches, None) or argument)

    def _goes_too(self, other: str) -> bool:
        """Whether that one is inactive wherever this one is."""
        if other not in self._axes:
            return False
        theirs = self._axes[other].when
        return any(parent == self._name or self._goes_too(parent) for parent in theirs) or all(
            parent in theirs and set(allowed_values(theirs[parent])) <= set(allowed_values(allowed))
            for parent, allowed in self._axes[self._name].when.items()
        )
