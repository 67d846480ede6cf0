"""A run folder, opened for reading."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from papertune.report.snapshot import Snapshot
from papertune.report.summary import summarise, trial_rows
from papertune.report.terminal import print_results
from papertune.runner.winners import saved_model
from papertune.search.plan import make_plan, ranked
from papertune.spec.errors import InputError, unknown
from papertune.store.folder import Folder
from papertune.store.manifest import read_manifest
from papertune.store.records import read_records

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """What a run folder held when `open_run` read it. None of its methods needs Ray."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._plan = snapshot.plan

    @property
    def path(self) -> Path:
        return self._snapshot.folder.path

    @property
    def job(self) -> str:
        """The name of the job that wrote it."""
        return self._snapshot.manifest.job

    @property
    def succeeded(self) -> bool:
        """Whether any trial of the search, or of a job that only evaluates, completed."""
        searched = bool(self._plan.groups)
        return any(
            record and record.status == "completed" and (stage != "evaluate" or not searched)
            for stage, record in self._plan.trials.values()
        )

    def trials(self) -> "pd.DataFrame":
        """A row for each trial, with the columns of trials.csv."""
        import pandas as pd

        headings, *rows = trial_rows(self._snapshot)
        return pd.DataFrame(rows, columns=headings)

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self._snapshot)

    def print_results(self) -> None:
        """Print the progress, each group's leaders, the confirmed scores and declared tables."""
        print_results(self._snapshot)

    def write_report(self) -> Path:
        """Rebuild every derived file from the manifest and the records; return report.html."""
        from papertune.report.files import write_derived

        return write_derived(self._snapshot)

    def model_folder(self, group: str | None = None) -> Path:
        """Where a group's winner is saved; by default the one with the best search score."""
        groups = {each.name: each for each in self._plan.groups}
        if not groups:
            raise InputError(f"{self.path}: {self.job} searches nothing, so it keeps no model")
        if group is None:
            won = [(each.winner, each) for each in groups.values() if each.winner]
            if len({each.metric.name for _, each in won}) > 1:
                raise InputError(f"name a group with --group: {', '.join(groups)}")
            best = ranked([config for config, _ in won], won[0][1].metric)[0] if won else None
            group = next((each.name for config, each in won if config is best), next(iter(groups)))
        if group not in groups:
            raise unknown("group", group, groups)
        if folder := saved_model(self._snapshot.folder, groups[group]):
            return folder
        raise InputError(f"{self.path}: has no model for {group} yet. Run its job to the end")


def open_run(path: Path | str) -> Run:
    """Read a run folder, whether its job has finished, stopped or is still running."""
    folder = Folder(Path(path))
    if not folder.manifest.is_file():
        cause = "it has no manifest.json" if folder.path.exists() else "it does not exist"
        raise InputError(f"{folder.path} is not a run folder: {cause}")
    manifest, records = read_manifest(folder.manifest), read_records(folder.records)
    return Run(Snapshot(folder, manifest, records, make_plan(manifest, records)))
