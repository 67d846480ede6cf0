"""Describing the command, the code and the machine behind a run."""

import inspect
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType

from papertune.spec.flags.resources import Node, Shares
from papertune.spec.secrets import masked_command
from papertune.spec.trial import Objective
from papertune.store.changes.fingerprint.files import is_a, unwrapped
from papertune.store.libraries import versions_of
from papertune.store.manifest import Invocation

_PACKAGES = ("papertune", "ray", "optuna", "numpy")
_ABSOLUTE_PATH = re.compile(r"""(?<![^\s=,"'])/[^\s,"';]+""")


def _typed_command() -> str:
    program = Path(sys.argv[0])
    start = ["python", os.path.relpath(program)] if program.suffix == ".py" else [program.name]
    return masked_command([*start, *map(_without_absolute_paths, _without_slurm(sys.argv[1:]))])


def _without_slurm(arguments: Sequence[str]) -> list[str]:
    """Its options name an account or an address, and change no result.

    >>> _without_slurm(["--slurm", "--account=lab", "--slurm=-p lab", "--", "train", "--slurm"])
    ['--', 'train', '--slurm']
    """
    kept, rest = [], iter(arguments)
    for argument in rest:
        if argument == "--":
            kept += [argument, *rest]
        elif argument == "--slurm":
            next(rest, None)
        elif not argument.startswith("--slurm="):
            kept.append(argument)
    return kept


def _without_absolute_paths(argument: str) -> str:
    """They often hold the author's name. What is no path here, such as a pattern, stays."""

    def relative(found: re.Match[str]) -> str:
        path, home = Path(found[0]), Path.home()
        if len(path.parts) < 3 or not Path(*path.parts[:2]).is_dir() or path.parts[1] == "dev":
            return found[0]
        if path.is_relative_to(home) and not Path.cwd().is_relative_to(home):
            return str("~" / path.relative_to(home))
        return os.path.relpath(path)

    return _ABSOLUTE_PATH.sub(relative, argument)


def describe_invocation(objective: Objective, nodes: Sequence[Node], shares: Shares) -> Invocation:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return Invocation(
        command=_typed_command(),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=_commit(objective),
        versions=versions | versions_of(_imported_beside(objective)),
        hardware=_hardware(nodes),
        cpus_per_trial=shares.cpus,
        gpus_per_trial="auto" if shares.is_auto and shares.gpus else shares.gpus,
    )


def _imported_beside(objective: Objective) -> Iterator[str]:
    """The modules that the objective's file has imported, or imported a function or class from.

    Workers record what else it loads, but cannot tell its use of a library from Ray's.
    """
    for value in list(getattr(unwrapped(objective), "__globals__", {}).values()):
        if is_a(value, ModuleType):
            yield value.__name__
        elif is_a(value, (type, FunctionType)):
            yield str(value.__module__)


def _hardware(nodes: Sequence[Node]) -> str:
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    cards = f"{gpus} GPUs, " if gpus else ""
    if len(nodes) > 1:
        return f"{cpus} CPUs, {cards}{len(nodes)} nodes"
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{cpus} CPUs ({_processor()}), {cards}{memory:.0f} GiB, {platform.system()}"


def _commit(objective: Objective) -> str:
    """The commit of the repository that tracks the objective's file; empty if none does."""
    try:
        source = Path(inspect.getfile(objective))

        def git(*arguments: str) -> str:
            return subprocess.check_output(
                ["git", *arguments], cwd=source.parent, stderr=subprocess.DEVNULL, text=True
            ).strip()

        git("ls-files", "--error-unmatch", source.name)
        return git("describe", "--always", "--abbrev=12", "--exclude=*", "--dirty=+changes")
    except (TypeError, OSError, subprocess.CalledProcessError):
        return ""


def _processor() -> str:
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        return next(line for line in lines if line.startswith("model name")).split(":")[1].strip()
    return platform.machine()
