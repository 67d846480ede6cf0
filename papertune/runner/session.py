"""One command's work on a run folder: each result goes to the disk, the queue and the screen."""

import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from papertune.runner.execute import Outcome
from papertune.runner.progress import ProgressBar
from papertune.search.queue import Task, TrialQueue
from papertune.store.events import write_epoch, write_trial
from papertune.store.folder import Folder
from papertune.store.manifest import write_manifest
from papertune.store.records import Record, RecordWriter

RETRIES = 2
"""Of a trial whose worker or node was lost."""

HOPELESS_FAILURES = 5
"""A run ends early once this many trials have failed alike, unless any has ever done better."""


class Session:
    """Hands out trials and takes their results while Tune runs. The folder's lock must be held."""

    def __init__(
        self, folder: Folder, queue: TrialQueue, progress: ProgressBar, deadline: float = math.inf
    ) -> None:
        self.folder, self.queue = folder, queue
        self._progress, self._deadline = progress, deadline
        self._writer = RecordWriter(folder.records)
        self._saved_manifest = queue.manifest
        self._stopped_by: BaseException | None = None
        self._losses: Counter[str] = Counter()
        self._failures: Counter[str] | None = None if queue.reused else Counter()
        recorded = [record for _, record in queue.plan_at_start.trials.values() if record]
        self._with_checkpoint = [r for r in recorded if folder.checkpoint(r.trial_id).exists()]

    @property
    def early_end(self) -> str:
        """Why the run ends short of its queue, and still reports; empty if it does not."""
        if self._failures and max(self._failures.values()) >= HOPELESS_FAILURES:
            return f"Stopped, because {HOPELESS_FAILURES} trials failed alike and none succeeded."
        return "Stopped at the time budget." if time.monotonic() >= self._deadline else ""

    @property
    def must_stop(self) -> bool:
        return self._stopped_by is not None or bool(self.early_end)

    def curves_so_far(self) -> list[Record]:
        """The records of the plan's trials, those that were interrupted included."""
        trials = self.queue.plan_at_start.trials.items()
        return list(
            filter(None, (record or self.folder.progress(key) for key, (_, record) in trials))
        )

    def take(self) -> Task | None:
        """The next trial. A new suggestion is on the disk before it runs."""
        with self._stopping_on_disk_error():
            task = None if self.must_stop else self.queue.take()
            if self.queue.manifest is not self._saved_manifest:
                write_manifest(self.folder.manifest, self.queue.manifest)
                self._saved_manifest = self.queue.manifest
            return task and replace(task, progress=self.folder.progress(task.id))
        return None

    def note_epoch(self, record: Record, *, is_last: bool) -> None:
        """Take a running trial's record so far. It is final if the scheduler stops it here."""
        with self._stopping_on_disk_error():
            write_epoch(self.folder, record.trial_id, record.curve[-1])
            if is_last:
                self.finish(Outcome(record, {}))
            else:
                self.folder.write_progress(record)
                self._progress.note_epoch(record)

    def finish(self, outcome: Outcome, checkpoint: bytes = b"") -> None:
        """`checkpoint` is a zip file, from a worker that cannot reach the run folder."""
        if isinstance(self._stopped_by, OSError):
            return  # a record appended to a torn one would be lost with it
        record = outcome.record
        with self._stopping_on_disk_error():
            if checkpoint:
                self.folder.unpack_checkpoint(record.trial_id, checkpoint)
            if outcome.attachments:
                self.folder.write_attachments(record.trial_id, outcome.attachments)
            self._writer.append(record)
            self.queue.finish(record)
            if record.status != "failed":
                self._failures = None
                self.folder.drop_progress(record.trial_id)
                self._prune(record)
            elif self._failures is not None:
                self._failures[record.cause] += 1
            write_trial(self.folder, record)
            self._progress.update(record)

    def lose(self, task: Task, error: str) -> None:
        """Retry, and in the end fail, a trial whose worker ended without a result."""
        self._losses[task.id] += 1
        if self._losses[task.id] <= RETRIES:
            self.queue.put_back(task)
            self._progress.say(f"Trial {task.id} lost its worker, and will run again.")
        elif not self.must_stop:
            cause = f"Its worker was lost {RETRIES + 1} times: killed, crashed or out of memory."
            self.finish(Outcome(task.record("failed", f"{error}\n{cause}"), {}))

    @contextmanager
    def stopping_cleanly(self) -> Iterator[None]:
        """Hold back Ctrl-C and SIGTERM until the block has ended, so that no write is cut short.

        The block should watch `must_stop`. A second signal interrupts it at once.
        """

        def ask_to_stop(*_: object) -> None:
            if isinstance(self._stopped_by, KeyboardInterrupt):
                raise KeyboardInterrupt
            self._stopped_by = KeyboardInterrupt()

        in_main_thread = threading.current_thread() is threading.main_thread()
        signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        before = {number: signal.signal(number, ask_to_stop) for number in signals}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if self._stopped_by:
            raise self._stopped_by

    def _prune(self, finished: Record) -> None:
        """Delete the checkpoints of the trials that can no longer win."""
        candidates, self._with_checkpoint = [*self._with_checkpoint, finished], []
        for record in candidates:
            if self.queue.may_win(record):
                self._with_checkpoint.append(record)
            else:
                self.folder.drop_checkpoint(record.trial_id)

    @contextmanager
    def _stopping_on_disk_error(self) -> Iterator[None]:
        """Tune would blame the trial for an error in its callback, and go on."""
        try:
            yield
        except OSError as error:
            self._stopped_by = error
