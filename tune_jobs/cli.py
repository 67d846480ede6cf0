"""The `papertune` command. It imports only the subcommand that is asked for."""

import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module, metadata

JOBS = {
    "esn-grid": "search the echo state network's parameters",
    "esn-experiments": "run the six experiments of the ESN thesis",
    "meter-grid": "search the poem meter grids, Arabic or English",
    "wnut-search": "search the WNUT-17 tagger with Optuna",
    "wnut-ablation": "run the WNUT-17 paper's feature ablation",
    "dstc-search": "search the DSTC2 state tracker with Optuna",
    "conll-grid": "search the CoNLL-2003 window network's grid",
}
COMMANDS = {
    "status": "show a run's progress and leaders",
    "report": "rebuild a run's tables, figures and page",
    "predict": "apply a run's best model to a file",
    "score": "score a file of entity tags against the gold ones",
    "data": "list or fetch the data sets",
    "word2vec": "train word vectors as the ESN thesis does",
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
    if name not in JOBS | COMMANDS:
        close = get_close_matches(name, [*JOBS, *COMMANDS], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See papertune --help."
        print(f"error: unknown command {name!r}. {hint}", file=sys.stderr)
        return 2

    import papertune

    def command() -> int | None:
        program = f"papertune {name}"
        if name in JOBS:
            job = import_module(f"tune_jobs.{name.replace('-', '_')}")
            return papertune.main(job.make_job, job.Options, rest, program=program)
        import_module(f"tune_jobs.commands.{name}").main(rest, program)
        return 0

    return papertune.exit_status(command)


def _usage() -> str:
    lines = ["usage: papertune COMMAND [flags]"]
    for heading, entries in (("Jobs", JOBS), ("Commands", COMMANDS)):
        lines += ["", f"{heading}:", *(f"  {name:17}{text}" for name, text in entries.items())]
    return "\n".join([*lines, "", "`papertune COMMAND --help` lists a command's flags."])
