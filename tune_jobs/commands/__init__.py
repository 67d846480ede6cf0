"""What the studies add to the `papertune` command, through the entry points in pyproject.toml.

A command's module is imported only when it runs, so `papertune --help` needs none of them.
"""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import tyro

import papertune
from tune_jobs.objectives import registry


def _run_job(name: str, arguments: Sequence[str], program: str) -> int:
    job = import_module(f"tune_jobs.{name}")
    return papertune.main(job.make_job, job.Options, arguments, program=program)


def _run_tool(name: str, arguments: Sequence[str], program: str) -> None:
    """A tool's module has a function of its name, or a dict of them for its subcommands."""
    from tune_jobs.bad_input import reading_input

    tool = getattr(import_module(f"{__name__}.{name}"), name)
    parse: Any = tyro.cli if callable(tool) else tyro.extras.subcommand_cli_from_dict
    with reading_input():
        parse(tool, args=arguments, prog=program)


_SUMMARIES = {
    "predict": "apply a job's best model to a file",
    "score": "score a file of entity tags against the gold ones",
    "data": "list or fetch the data sets",
    "word2vec": "train word vectors as the ESN thesis does",
}

JOBS = {
    name.replace("_", "-"): (job.summary, partial(_run_job, name))
    for name, job in registry.JOBS.items()
}
TOOLS = {name: (summary, partial(_run_tool, name)) for name, summary in _SUMMARIES.items()}
