"""Calling SLURM's commands."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence

OWN_PROGRAM = (sys.executable, "-P", "-m", "papertune.slurm")
"""With -P, no file in the user's folder can shadow a module."""

_OF_AN_ALLOCATION = re.compile(r"SLURMD?_(?!CONF|CLUSTERS|JWT).*|SRUN_.*|.*_VISIBLE_DEVICES")


class SlurmError(OSError):
    """A command has failed. The message is SLURM's own."""


def call(*command: str, given: str = "", variables: Mapping[str, str] | None = None) -> str:
    """The command's output. Its warnings are passed on.

    Args:
        given: its standard input.
        variables: its environment, if not this process's.
    """
    done = subprocess.run(
        command, input=given, env=variables, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise SlurmError("; ".join(done.stderr.strip().splitlines()).removesuffix("."))
    print(done.stderr, end="", file=sys.stderr)
    return done.stdout.strip()


def fields_of(job: str, names: Sequence[str], cluster: Sequence[str] = ()) -> list[str]:
    """What squeue shows of a job, also of one that has just ended. Only the last may be any text.

    Args:
        cluster: the option that names one, if it is not the default.
    """
    layout = ",".join(f"{name}:|" for name in names)
    shown = call(
        *("squeue", *cluster, "--noheader", "--states=all", f"--jobs={job}", f"--Format={layout}"),
        variables=for_squeue(),
    )
    return shown.rpartition("\n")[2].removesuffix("|").split("|", len(names) - 1)


def for_squeue() -> dict[str, str]:
    """The environment without the user's own filters, and with times as seconds since 1970."""
    variables = {name: v for name, v in os.environ.items() if not name.startswith("SQUEUE_")}
    return variables | {"SLURM_TIME_FORMAT": "%s"}


def without_allocation() -> dict[str, str]:
    """The environment without what describes this node's share, which would mislead another."""
    return {name: v for name, v in os.environ.items() if not _OF_AN_ALLOCATION.fullmatch(name)}
