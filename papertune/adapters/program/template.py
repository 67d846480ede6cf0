"""A command with placeholders. No shell reads it, so a value stays one argument."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from papertune.spec.errors import InputError, unknown

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


def placeholders_in(command: Sequence[str], known: Collection[str]) -> set[str]:
    """Refuses one that is not `known`."""
    names = set()
    for argument in command:
        for found in _PIECE.finditer(argument):
            if found[1] is not None and found[1] not in known:
                error = unknown("placeholder", found[0], [f"{{{name}}}" for name in known])
                raise InputError(f"{error}. For plain braces, write {{{{ and }}}}")
            names.add(found[1])
    return {name for name in names if name is not None}


def filled(command: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """The arguments of one trial.

    >>> filled(["train", "--lr={lr}", "{{x}}", "{text}"], {"lr": 1e-05, "text": "{lr} $HOME"})
    ['train', '--lr=1e-05', '{x}', '{lr} $HOME']
    """

    def replacement(found: re.Match[str]) -> str:
        return found[0][0] if found[1] is None else str(values[found[1]])

    return [_PIECE.sub(replacement, argument) for argument in command]
