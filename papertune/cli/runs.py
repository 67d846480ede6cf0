"""The commands that read one run folder. A signature gives the flags, and a docstring the help."""

from pathlib import Path

from papertune.experiment.design import is_experiment
from papertune.experiment.report import Experiment, open_experiment
from papertune.results import Run, open_run


def status(run: Path, /) -> None:
    """Show a run's progress and leaders, also while it runs.

    Args:
        run: The run folder, or an experiment's.
    """
    _opened(run).print_results()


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
        run: The run folder, or an experiment's.
    """
    print(_opened(run).write_report())


def _opened(folder: Path) -> Run | Experiment:
    return open_experiment(folder) if is_experiment(folder) else open_run(folder)
