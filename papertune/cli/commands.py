"""The `papertune` command: the engine's subcommands, and those that the studies add."""

import sys
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from importlib import metadata

import tyro

from papertune.cli import compare, experiment, runs, sweep, winner
from papertune.cli.program import exit_status
from papertune.spec.errors import InputError

Main = Callable[[Sequence[str], str], int | None]
"""From a subcommand's arguments, and its name in messages, to its exit status."""
Commands = Mapping[str, tuple[str, Main]]
"""By name: the line in `papertune --help`, and what to run."""


def _by_signature(function: Callable[..., None]) -> Main:
    return lambda arguments, program: tyro.cli(function, args=arguments, prog=program)


_ENGINE: Commands = {
    "sweep": ("tune any program, from the metrics that it prints", sweep.main),
    "experiment": ("tune every method on every data set, for a paper's tables", experiment.main),
    "status": ("show a run's progress and leaders", _by_signature(runs.status)),
    "logs": ("show what a trial printed; by default the last to fail", _by_signature(runs.logs)),
    "report": ("rebuild a run's tables, figures and page", _by_signature(runs.report)),
    "command": ("print the command line of a sweep's winner", _by_signature(winner.command)),
    "compare": ("test whether several runs' winners differ", _by_signature(compare.compare)),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    name = name.replace("_", "-")
    if name in ("-h", "--help"):
        print(_usage())
        return 0
    if name == "--version":
        print(metadata.version("papertune"))
        return 0
    return exit_status(lambda: _find(name)(rest, f"papertune {name}"))


def every_command() -> Commands:
    return {name: entry for commands in _sections().values() for name, entry in commands.items()}


def _sections() -> dict[str, Commands]:
    """By heading. Each entry point of the group is a `Commands`, and its name is the heading."""
    added = metadata.entry_points(group="papertune.commands")
    return {"commands": _ENGINE} | {point.name: point.load() for point in added}


def _find(name: str) -> Main:
    known = _ENGINE if name in _ENGINE else every_command()  # the engine's own import no study
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See papertune --help."
        raise InputError(f"unknown command {name!r}. {hint}")
    return known[name][1]


def _usage() -> str:
    lines = ["usage: papertune COMMAND [flags]"]
    for heading, commands in _sections().items():
        lines += ["", f"{heading.capitalize()}:"]
        lines += [f"  {name:17}{summary}" for name, (summary, _) in commands.items()]
    return "\n".join([*lines, "", "`papertune COMMAND --help` lists a command's flags."])
