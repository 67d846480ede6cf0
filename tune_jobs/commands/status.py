"""papertune status RUN"""

from collections.abc import Sequence
from pathlib import Path

import tyro

import papertune


def status(run: Path, /) -> None:
    """Show a run's progress and leaders, also while it runs.

    Args:
        run: The run folder.
    """
    papertune.open_run(run).print_results()


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(status, args=arguments, prog=program)
