"""An experiment's folder, opened for reading."""

from pathlib import Path
from typing import Any

from papertune.experiment.design import Cell, is_experiment, read_design
from papertune.experiment.report.findings import Findings
from papertune.experiment.report.summary import summarise
from papertune.experiment.report.terminal import print_results
from papertune.spec.errors import InputError
from papertune.store.folder import DESIGN


class Experiment:
    """What an experiment's folder held when `open_experiment` read it. It needs no Ray."""

    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self._findings = findings

    @property
    def failed(self) -> list[Cell]:
        """The cells that lack a score for some other reason than that they have yet to run."""
        return [result.cell for result in self._findings.having("failed")]

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self._findings)

    def print_results(self) -> None:
        """Print the tables, the progress of unfinished cells, and why any failed."""
        print_results(self._findings, self.path)

    def write_report(self) -> Path:
        """Rebuild the cells' outdated reports and all the experiment's; return report.html."""
        from papertune.experiment.report.files import write_derived

        return write_derived(self._findings, self.path)


def open_experiment(path: Path | str) -> Experiment:
    """Read an experiment's folder, whether it has finished, stopped or is still running."""
    folder = Path(path)
    if not is_experiment(folder):
        cause = f"it has no {DESIGN}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not an experiment's folder: {cause}")
    return Experiment(folder, Findings.of(folder, read_design(folder)))
