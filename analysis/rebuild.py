"""The command line of `python analysis/<study>_tables.py RUN`."""

from pathlib import Path

import tyro

import papertune


def main(study: str) -> int:
    """Return the exit status. The study's jobs are those whose names begin with its own."""

    def rebuild(run: Path, /) -> None:
        """Rebuild a run's tables and figures from its folder alone, and print the tables."""
        opened = papertune.open_run(run)
        if not opened.job.startswith(f"{study}_"):
            raise papertune.InputError(f"{run} holds a run of {opened.job}, not one of {study}")
        opened.write_report()
        opened.print_results()

    return papertune.exit_status(lambda: tyro.cli(rebuild))
