"""A run folder, opened for reading."""

import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from papertune.report.findings.run import Findings
from papertune.report.formats.summary import summarise
from papertune.report.formats.trials import curve_rows, trial_rows
from papertune.report.redaction import without_secrets
from papertune.report.snapshot import Snapshot
from papertune.report.terminal import print_results
from papertune.report.trial_log import find_trial, trial_log
from papertune.search.configuration import Records
from papertune.search.group import Group
from papertune.search.plan import make_plan
from papertune.spec.errors import InputError, unknown
from papertune.spec.metrics import Metric
from papertune.store.changes.set_aside import undo_cut_rerun
from papertune.store.folder import DESIGN, Folder
from papertune.store.models import PARAMS, saved_model

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """What a run folder held when `open_run` read it. None of its methods needs Ray.

    Example:
        >>> trials = open_run("docs/results/records/conll-grid").trials()
        >>> list(trials.columns[:4])
        ['trial_id', 'stage', 'status', 'seed']
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._plan = snapshot.plan

    @cached_property
    def _shown(self) -> Snapshot:
        return without_secrets(self._snapshot)

    @cached_property
    def _findings(self) -> Findings:
        return Findings.of(self._shown)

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

        headings, *rows = trial_rows(self._shown)
        return pd.DataFrame(rows, columns=headings)

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self._findings)

    def print_results(self) -> None:
        """Print the progress, each group's leaders, the confirmed scores and declared tables."""
        print_results(self._findings)

    def write_report(self) -> Path:
        """Rebuild every derived file from the manifest and the records; return report.html."""
        from papertune.report.files import write_derived

        page = write_derived(self._findings)
        for problem in self._snapshot.problems.values():
            print(f"warning: {problem}", file=sys.stderr)
        return page

    def log(self, trial_id: str | None = None) -> str:
        """What a trial printed, and its error. By default, those of the last trial that failed.

        Args:
            trial_id: as in trials.csv, or enough of its beginning.
        """
        return trial_log(self._snapshot, trial_id)

    def best(self, group: str | None = None) -> dict[str, Any]:
        """A group's best configuration so far, as an objective gets it.

        Args:
            group: by default, the one with the best search score.
        """
        chosen = self._group(group)
        if not chosen.ranking:
            raise InputError(f"{self.path}: no configuration of {chosen.name} has completed")
        return self._snapshot.manifest.space.as_declared(chosen.ranking[0].params)

    def curves(self) -> "pd.DataFrame":
        """A row for each epoch of each trial, with its id, status, parameters and metrics."""
        import pandas as pd

        headings, *rows = curve_rows(self._shown)
        return pd.DataFrame(rows, columns=headings)

    def attachments(self, trial_id: str) -> dict[str, Any]:
        """What a trial attached, by name. The beginning of its id is enough."""
        return self._snapshot.folder.attachments(find_trial(self._snapshot, trial_id))

    def model_folder(self, group: str | None = None) -> Path:
        """Where a group's winner is saved; by default the one with the best search score."""
        chosen = self._group(group)
        record = chosen.model_trial
        if record and (folder := saved_model(self._snapshot.folder, chosen.name, record)):
            return folder
        if record and record.has_checkpoint is False:
            raise InputError(
                f"{self.path}: has no model for {chosen.name}: its winner saved none, or its job "
                f"has not run to the end. best/ has the winner's values, in {PARAMS}"
            )
        raise InputError(f"{self.path}: has no model for {chosen.name} yet. Run its job to the end")

    def _group(self, name: str | None) -> Group:
        groups = {each.name: each for each in self._plan.groups}
        if not groups:
            raise InputError(f"{self.path}: {self.job} searches nothing, so it keeps no model")
        if name is not None:
            if name not in groups:
                raise unknown("group", name, groups)
            return groups[name]
        scored = [each for each in groups.values() if each.winner]
        scored = scored or [each for each in groups.values() if each.ranking]
        if len({each.metric.name for each in scored}) > 1:
            raise InputError(f"name a group with --group: {', '.join(groups)}")
        first = next(iter(groups.values()))
        best = min(scored, key=lambda g: g.metric.cost(g.score(g.ranking[0])), default=first)
        if len(groups) > 1 and scored:
            print(f"Using the group {best.name}, whose search score is the best.", file=sys.stderr)
        return best


def open_run(path: Path | str) -> Run:
    """Read a run folder, whether its job has finished, stopped or is still running.

    Example:
        >>> open_run("docs/results/records/conll-grid").job
        'conll_grid'
    """
    return Run(read_snapshot(Path(path)))


def read_snapshot(path: Path) -> Snapshot:
    folder = Folder(path)
    undo_cut_rerun(folder)
    if (folder.path / DESIGN).is_file():
        cell = folder.path / "runs" / "METHOD" / "DATASET"
        raise InputError(f"{folder.path} holds an experiment. Name one of its runs, as in {cell}")
    if not folder.manifest.is_file():
        if folder.slurm.is_dir():
            raise InputError(
                f"{folder.path} has no run yet: its SLURM job is waiting, or has failed. See "
                f"squeue, and {folder.slurm / 'job.log'}"
            )
        cause = "it has no manifest.json" if folder.path.exists() else "it does not exist"
        raise InputError(f"{folder.path} is not a run folder: {cause}")
    contents = folder.read()
    manifest, records = contents.manifest, contents.records
    manifest = replace(manifest, metrics=[_fitted(metric, records) for metric in manifest.metrics])
    plan = make_plan(manifest, records, contents.decisions)
    return Snapshot(folder, manifest, plan.history.counting(records), plan)


def _fitted(metric: Metric, records: Records) -> Metric:
    return metric.fitted_to(record.metrics.get(metric.name, 0) for record in records.values())
