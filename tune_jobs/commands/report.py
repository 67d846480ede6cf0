"""papertune report RUN"""

from collections.abc import Sequence
from pathlib import Path

import tyro

import papertune


def report(run: Path, /) -> None:
    """Rebuild a run's tables, figures, summary and page from its records, finished or not.

    Args:
        run: The run folder.
    """
    print(papertune.open_run(run).write_report())


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(report, args=arguments, prog=program)
