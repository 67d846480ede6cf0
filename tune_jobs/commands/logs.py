"""papertune logs RUN [TRIAL]"""

from collections.abc import Sequence
from pathlib import Path

import tyro

import papertune


def logs(run: Path, trial: str = "", /) -> None:
    """Show what a trial printed, and its error if it has one.

    Args:
        run: The run folder.
        trial: The trial's id, or enough of its beginning. By default, the last trial that failed.
    """
    print(papertune.open_run(run).log(trial or None), end="")


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(logs, args=arguments, prog=program)
