"""The commands that read one run folder. A signature gives the flags, and a docstring the help."""

from pathlib import Path

from papertune.results import open_run


def status(run: Path, /) -> None:
    """Show a run's progress and leaders, also while it runs.

    Args:
        run: The run folder.
    """
    open_run(run).print_results()


def logs(run: Path, trial: str = "", /) -> None:
    """Show what a trial printed, and its error if it has one.

    Args:
        run: The run folder.
        trial: The trial's id, or enough of its beginning. By default, the last trial that failed.
    """
    print(open_run(run).log(trial or None), end="")


def report(run: Path, /) -> None:
    """Rebuild a run's tables, figures, summary and page from its records, finished or not.

    Args:
        run: The run folder.
    """
    print(open_run(run).write_report())
