"""The progress bar: trials done, the time left and the best so far."""

import time
from datetime import timedelta
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from papertune.search.queue import TrialQueue
from papertune.store.records import Record

_SECONDS_BETWEEN_LINES = 10


class ProgressBar:
    """A live bar on a terminal; elsewhere, as in a log file, a line now and then."""

    def __init__(self, queue: TrialQueue, console: Console, concurrency: int) -> None:
        self._agenda, self._console, self._concurrency = queue, console, concurrency
        self._bar = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=2,
            transient=True,
            disable=not console.is_terminal,
        )
        total = queue.reused + queue.remaining
        self._task = self._bar.add_task("starting", total=total, completed=queue.reused)
        self._first_start: float | None = None
        self._seconds = self._last_line = 0.0
        self._errors: set[str] = set()

    def __enter__(self) -> None:
        self._bar.start()

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def update(self, record: Record) -> None:
        self._seconds += record.seconds
        self._first_start = self._first_start or time.monotonic() - record.seconds
        if record.status == "failed":
            self._show_error(record)
        self._refresh("")

    def note_epoch(self, record: Record) -> None:
        self._refresh(f"({record.trial_id[:6]}: epoch {record.epochs})")

    def say(self, message: str) -> None:
        self._console.print(message)

    def _refresh(self, activity: str) -> None:
        done = self._agenda.reused + self._agenda.finished
        total = done + self._agenda.remaining
        left = f"{timedelta(seconds=round(self._seconds_left()))} left" if self._seconds else ""
        text = "  ".join(filter(None, [left, self._best(), activity]))
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not self._console.is_terminal and (
            done == total or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        ):
            self._last_line = time.monotonic()
            self.say(f"{done}/{total}  {text}")

    def _seconds_left(self) -> float:
        """Each lane's remaining trials at its own pace, and the overhead per trial seen so far."""
        queue = self._agenda
        usual = self._seconds / queue.finished
        compute = sum(
            lane.remaining * (lane.seconds / lane.finished if lane.finished else usual)
            for lane in queue.lanes
        )
        overhead = 0.0
        if self._first_start and queue.finished > 4 * self._concurrency:
            idle = (time.monotonic() - self._first_start) * self._concurrency - self._seconds
            overhead = max(0, idle) / queue.finished * queue.remaining
        return (compute + overhead) / self._concurrency

    def _best(self) -> str:
        by_metric: dict[str, list[str]] = {}
        for lane in self._agenda.lanes:
            if lane.group and lane.leader and (stat := lane.leader.stat(lane.group.metric.name)):
                metric = lane.group.metric
                score = metric.show(stat.mean)
                by_metric.setdefault(metric.heading, []).append(f"{lane.name} {score}")
        return "; ".join(f"best {name}: {', '.join(best)}" for name, best in by_metric.items())

    def _show_error(self, record: Record) -> None:
        """The first error whole, the next few kinds by their last line."""
        if record.cause not in self._errors and len(self._errors) < 5:
            shown = record.cause if self._errors else record.error.strip()
            self.say(f"Trial {record.trial_id} failed: {shown}")
            self._errors.add(record.cause)
