"""`papertune experiment`: a paper's whole experiment section, from one file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from papertune.cli.program import parse_flags
from papertune.spec.errors import InputError
from papertune.spec.flags.options import Options
from papertune.spec.secrets import note_secrets

_ABOUT = """Tune every method of a TOML file on every data set, then make the paper's tables.

A flag given here takes the place of the same key at the top of the file. The folder is by default runs/<the file's name>. A change to one method sets its cells aside; one that reaches several needs --rerun or --keep-trials."""  # noqa: E501


@dataclass(frozen=True, kw_only=True)
class _Arguments(Options):
    file: Annotated[Positional[Path], arg(metavar="FILE")]
    """The experiment file."""


def main(arguments: Sequence[str], program: str) -> int:
    from papertune.experiment.file.flags import UNUSABLE
    from papertune.experiment.launch import run_experiment

    note_secrets(arguments)
    typed = parse_flags(_Arguments, arguments, program, _ABOUT)
    for name, reason in (UNUSABLE | {"set": "each method has its own, in the file"}).items():
        if getattr(typed, name, None):
            raise InputError(f"an experiment takes no --{name}: {reason}")
    options = Options(**{each.name: getattr(typed, each.name) for each in fields(Options)})
    return run_experiment(typed.file, options)
