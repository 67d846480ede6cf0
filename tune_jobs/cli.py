"""The `papertune` command. It imports only the subcommand that is asked for."""

import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module, metadata

from tune_jobs.objectives.registry import JOBS

JOB_COMMANDS = {name.replace("_", "-"): job.summary for name, job in JOBS.items()}
COMMANDS = {
    "sweep": "tune any program, from the metrics that it prints",
    "status": "show a run's progress and leaders",
    "logs": "show what a trial printed; by default the last that failed",
    "report": "rebuild a run's tables, figures and page",
    "compare": "test whether several runs' winners differ",
    "predict": "apply a run's best model to a file",
    "score": "score a file of entity tags against the gold ones",
    "data": "list or fetch the data sets",
    "word2vec": "train word vectors as the ESN thesis does",
}
"""Each is a module of tune_jobs/commands, with `main(arguments, program)`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
    name, *rest = arguments or ["--help"]
    name = name.replace("_", "-")
    if name in ("-h", "--help"):
        print(_usage())
        return 0
    if name == "--version":
        print(metadata.version("papertune"))
        return 0
    if name not in JOB_COMMANDS | COMMANDS:
        close = get_close_matches(name, [*JOB_COMMANDS, *COMMANDS], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See papertune --help."
        print(f"error: unknown command {name!r}. {hint}", file=sys.stderr)
        return 2

    import papertune

    def command() -> int | None:
        program = f"papertune {name}"
        if name in JOB_COMMANDS:
            job = import_module(f"tune_jobs.{name.replace('-', '_')}")
            return papertune.main(job.make_job, job.Options, rest, program=program)
        status: int | None = import_module(f"tune_jobs.commands.{name}").main(rest, program)
        return status

    return papertune.exit_status(command)


def _usage() -> str:
    lines = ["usage: papertune COMMAND [flags]"]
    for heading, entries in (("Jobs", JOB_COMMANDS), ("Commands", COMMANDS)):
        lines += ["", f"{heading}:", *(f"  {name:17}{text}" for name, text in entries.items())]
    return "\n".join([*lines, "", "`papertune COMMAND --help` lists a command's flags."])
