"""Taking each trial's results to the run folder, in an order that a crash cannot spoil."""

from collections.abc import Mapping
from dataclasses import replace

from papertune.runner.trial.execute import Outcome
from papertune.search.queue import TrialQueue
from papertune.search.task import Task
from papertune.store.changes.observed import Observed
from papertune.store.checkpoints import Checkpoints, unzip_checkpoint
from papertune.store.files import write_whole
from papertune.store.folder import Folder
from papertune.store.labels import TrialLabels
from papertune.store.logs import close_log
from papertune.store.manifest import write_manifest
from papertune.store.records import Record, RecordWriter


class Recorder:
    """The folder's lock must be held.

    Args:
        keeps_logs: if not, what trials print stays on the terminal.
    """

    def __init__(
        self,
        folder: Folder,
        queue: TrialQueue,
        labels: TrialLabels,
        observed: Observed | None,
        *,
        keeps_logs: bool,
    ) -> None:
        from papertune.store.events import Events  # workers need not load TensorBoard

        self.folder = folder = Folder(folder.path.absolute())  # trials change the directory
        self.labels, self._observed = labels, observed
        self._queue, self._keeps_logs = queue, keeps_logs
        self._writer = RecordWriter(folder.records)
        self._events = Events(folder, labels)
        self._checkpoints = Checkpoints(folder)
        self._saved_manifest = queue.manifest
        self._recorded = [record for _, record in queue.plan_at_start.trials.values() if record]
        self._checkpoints.review(self._recorded, queue.may_win)
        self._counting = next((each.counting for each in self._recorded if each.counting), None)

    def known_curves(self, records: Mapping[str, Record]) -> list[Record]:
        """The plan's trials that have ended, failed ones too, and then its `interrupted` ones."""
        listed = self._queue.plan_at_start.trials
        ended = [records[key] for key in listed if key in records]
        return [*ended, *self.interrupted().values()]

    def interrupted(self) -> dict[str, Record]:
        """The plan's trials that will go on from a checkpoint, by id."""
        listed = self._queue.plan_at_start.trials
        unfinished = {key for key, (_, record) in listed.items() if record is None}
        return {
            record.trial_id: record
            for record in self.folder.all_progress()
            if record.trial_id in unfinished - self._queue.failed_before
            if self._checkpoints.exists(record.trial_id)
        }

    def save_suggestions(self) -> None:
        if self._queue.manifest is not self._saved_manifest:
            write_manifest(self.folder.manifest, self._queue.manifest)
            self._saved_manifest = self._queue.manifest

    def prepare(self, task: Task) -> Task:
        """The task with its places in the folder, and what an earlier attempt left."""
        log = self.folder.log(task.id).resolve() if self._keeps_logs else None
        journal = self._observed.journal(task.id) if self._observed else None
        task = replace(task, log=log, journal=journal, counting=self._counting)
        if task.purpose == "retrain":
            return replace(task, checkpoint_dir=self._checkpoints.spare_path(task.id))
        checkpoint_dir = self._checkpoints.path(task.id)
        transcript = self.folder.transcript(task.id).resolve()
        if task.id in self._queue.failed_before:  # so that a program starts with an empty folder
            transcript.unlink(missing_ok=True)
        progress = self.folder.progress(task.id) if checkpoint_dir.exists() else None
        if progress:
            self.folder.write_progress(progress)  # without a line that a crash has torn
        else:
            self.folder.drop_progress(task.id)
        self._events.begin(progress or task.record("stopped_early"))
        return replace(
            task, checkpoint_dir=checkpoint_dir, transcript=transcript, progress=progress
        )

    def write_epoch(self, record: Record) -> None:
        """The record's curve holds only its newest points."""
        self._events.write_epoch(record)
        self.folder.add_progress(record)

    def write_outcome(self, task: Task, outcome: Outcome) -> None:
        """The record comes after all that it stands for, and before anything is deleted."""
        record = outcome.record
        self._take_files(task, outcome)
        if outcome.attachments:
            self.folder.write_attachments(task.id, outcome.attachments)
        self._writer.append(record)
        self._queue.finish(record)
        self._counting = self._counting or record.counting
        if record.status != "failed":
            self.folder.drop_progress(task.id)
        self._checkpoints.review([record], self._queue.may_win)
        if record.counting:  # a program's curve is settled only at its end
            self._events.begin(record)
        self._events.write_trial(record)
        if self._observed:
            self._observed.take(task.id, outcome.journal)

    def write_retrained(self, task: Task, outcome: Outcome, original: Record) -> None:
        self._take_files(task, outcome)
        if outcome.record.status == "completed":
            self._checkpoints.adopt(task.checkpoint_dir, original.trial_id)

    def _take_files(self, task: Task, outcome: Outcome) -> None:
        if outcome.checkpoint:
            unzip_checkpoint(outcome.checkpoint, task.checkpoint_dir)
        if outcome.transcript and task.transcript:
            write_whole(task.transcript, outcome.transcript)
        if task.log:
            close_log(task.log, outcome.log)
