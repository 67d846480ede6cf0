"""A trial of a sweep as one line for a POSIX shell, from what its run folder holds."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from papertune.adapters.program.template import filled
from papertune.spec.secrets import Secrets
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params
from papertune.store.labels import program_command
from papertune.store.manifest import Manifest

_MARK = "\0"
"""It stands on both sides of a shell variable's name, since no argument can hold it."""
_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|[^\s'"])+""", re.DOTALL)
_VARIABLE = re.compile(r"\$([A-Z][A-Z0-9_]*)")
_OUT, _NEWLINE = "out", "{nl%.}"


def shell_line(
    manifest: Manifest, params: Params, slot: Slot, secrets: Secrets, out: Path | None
) -> str:
    """Each secret stands in it as a variable.

    Args:
        secrets: those that an older folder may hold unmasked.
        out: the folder for {out}; by default the line makes a temporary one.
    """
    values: dict[str, Any] = {"limit": manifest.fixed.get("limit")}
    inputs = {n: manifest.inputs[n].source for n in ("data", "vectors") if n in manifest.inputs}
    for name, text in {**inputs, **manifest.masked_parameters}.items():
        values[name] = _marked(secrets.mask(text))
    values |= {"seed": slot.seed, "epochs": manifest.epochs_of(slot.seed), "out": _mark(_OUT)}
    values |= {"fold": slot.fold, "folds": manifest.folds}
    for name, value in manifest.space.as_declared(params).items():
        values[name] = _hidden(value, secrets) if isinstance(value, str) else value
    command = [_hidden(each, secrets) for each in _arguments_of(program_command(manifest))]
    inactive = manifest.space.axes.keys() - params.keys()
    arguments = filled(command, values, manifest.spellings, inactive)

    steps = []
    if any(_mark(_OUT) in each for each in arguments):
        if out:
            arguments = [each.replace(_mark(_OUT), str(out)) for each in arguments]
        steps.append(shlex.join(["mkdir", "-p", str(out)]) if out else f"{_OUT}=$(mktemp -d)")
    if any("\n" in each for each in arguments):
        steps.append(r"nl=$(printf '\n.')")  # a shell drops the newline without the dot
    return " && ".join([*steps, " ".join(map(_quoted, arguments))])


def _arguments_of(stored: str) -> Iterator[str]:
    """The reverse of `masked_command`, which puts no variable in single quotes."""
    for word in _WORD.findall(stored):
        if word.startswith("'"):
            yield shlex.split(word)[0]
        elif word.startswith('"'):
            yield _marked(re.sub(r"\\(.)", r"\1", word[1:-1]))
        else:
            yield _marked(word)


def _mark(variable: str) -> str:
    return f"{_MARK}{variable}{_MARK}"


def _marked(masked: str) -> str:
    return _VARIABLE.sub(lambda found: _mark(found[1]), masked)


def _hidden(text: str, secrets: Secrets) -> str:
    masked = secrets.mask(text)
    return text if masked == text else _marked(masked)


def _quoted(argument: str) -> str:
    pieces = argument.replace("\n", _mark(_NEWLINE)).split(_MARK)
    quoted = (
        f'"${piece}"' if place % 2 else shlex.quote(piece)
        for place, piece in enumerate(pieces)
        if piece
    )
    return "".join(quoted) or "''"
