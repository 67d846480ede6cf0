"""One command's work on a run folder: each result goes to the disk, the agenda and the screen."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from papertune.runner.agenda import Agenda, Task
from papertune.runner.execute import Outcome
from papertune.runner.progress import ProgressBar
from papertune.store.events import write_epoch, write_trial
from papertune.store.folder import Folder
from papertune.store.records import Record, RecordWriter


class Session:
    """Takes results while Tune runs. The folder's lock must be held."""

    def __init__(self, folder: Folder, agenda: Agenda, progress: ProgressBar) -> None:
        self.folder, self.agenda = folder, agenda
        self._progress = progress
        self._writer = RecordWriter(folder.records)
        self._stopped_by: BaseException | None = None

    @property
    def must_stop(self) -> bool:
        return self._stopped_by is not None

    def note_epoch(self, task: Task, point: dict[str, float]) -> None:
        with self._stopping_on_disk_error():
            write_epoch(self.folder, task.id, point)

    def finish(self, outcome: Outcome) -> None:
        record = outcome.record
        with self._stopping_on_disk_error():
            if outcome.attachments:
                self.folder.write_attachments(record.trial_id, outcome.attachments)
            self._writer.append(record)
            self.agenda.finish(record)
            write_trial(self.folder, record)
            self._progress.update(record)

    def lose(self, task: Task, error: str) -> None:
        """Fail a trial whose worker ended without a result."""
        if not self.must_stop:
            record = Record(
                trial_id=task.id,
                stage=task.stage,
                status="failed",
                seed=task.seed,
                params=dict(task.params),
                error=error,
            )
            self.finish(Outcome(record, {}))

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

    @contextmanager
    def _stopping_on_disk_error(self) -> Iterator[None]:
        """Tune would blame the trial for an error in its callback, and go on."""
        try:
            yield
        except OSError as error:
            self._stopped_by = error
