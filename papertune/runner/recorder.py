"""Taking each trial's results to the run folder, in an order that a crash cannot spoil."""

from collections.abc import Sequence
from dataclasses import replace

from papertune.runner.trial.execute import Outcome
from papertune.search.live.queue import TrialQueue
from papertune.search.task import Task
from papertune.store.changes.observed import Observed
from papertune.store.checkpoints import (
    Checkpoints,
    could_be_saved,
    unzip_checkpoint,
    zip_checkpoint,
)
from papertune.store.files import Appender, write_whole
from papertune.store.folder import Folder
from papertune.store.labels import TrialLabels
from papertune.store.logs import close_log
from papertune.store.records import Record, encode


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
        self._writer = Appender(folder.records)
        self._events = Events(folder, labels)
        self._checkpoints = Checkpoints(folder)
        recorded = [record for _, record in queue.plan_at_start.trials.values() if record]
        self.review(recorded)
        self._counting = next((each.counting for each in recorded if each.counting), None)

    def review(self, records: Sequence[Record]) -> None:
        """Take in trials that have ended, and delete the checkpoints that have no more use."""

        def is_needed(record: Record) -> bool:
            may_win = could_be_saved(record) and self._queue.may_win(record)
            return may_win or self._queue.ledger.may_go_on(record)

        self._checkpoints.review(records, is_needed)

    def prepare(self, task: Task) -> Task:
        """The task with its places in the folder, and what an earlier attempt left."""
        log = self.folder.log(task.id).resolve() if self._keeps_logs else None
        journal = self._observed.journal(task.id) if self._observed else None
        epochs = self._queue.manifest.epochs_of(task.seed)
        task = replace(task, epochs=epochs, folds=self._queue.manifest.folds)
        task = replace(task, log=log, journal=journal, counting=self._counting)
        if task.purpose == "retrain":
            return replace(task, checkpoint_dir=self._checkpoints.spare_path(task.id))
        checkpoint_dir = self._checkpoints.path(task.id)
        transcript = self.folder.transcript(task.id).resolve()
        last = self._queue.ledger.latest.get(task.id)
        if last and last.status == "failed":  # so that a program starts with an empty folder
            transcript.unlink(missing_ok=True)
        halted = last if last and last.status == "stopped_early" else None
        progress = (self.folder.progress(task.id) or halted) if checkpoint_dir.exists() else None
        if progress:
            self.folder.write_progress(progress)  # without a line that a crash has torn
        else:
            self.folder.drop_progress(task.id)
        self._events.begin(progress or task.record("stopped_early"))
        return replace(
            task, checkpoint_dir=checkpoint_dir, transcript=transcript, progress=progress
        )

    def files_of(self, task: Task) -> tuple[bytes, bytes]:
        """Its checkpoint and its transcript, for a worker that cannot reach the run folder."""
        path = task.transcript
        transcript = path.read_bytes() if path and path.exists() else b""
        return zip_checkpoint(task.checkpoint_dir), transcript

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
        if self._queue.is_pausing(task) and record.status == "stopped_early":
            record = replace(record, has_checkpoint=task.checkpoint_dir.exists())
        self._queue.expect(record)
        self._writer.append(encode(record))
        self._queue.finish(record)
        self._counting = self._counting or record.counting
        if record.status != "failed":
            self.folder.drop_progress(task.id)
        self.review([record])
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
