"""The progress line, and what is said above it as trials end."""

import shlex
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Protocol

import rich.progress
from rich.console import Console

from papertune.console import printable
from papertune.search.live.queue import TrialQueue
from papertune.search.task import Task
from papertune.spec.flags.resources import Shares
from papertune.spec.metrics import selecting_metric
from papertune.spec.spaces.params import show_all
from papertune.store.labels import TrialLabels
from papertune.store.logs import LAST_PRINTED, last_lines
from papertune.store.records import Record

SECONDS_BETWEEN_LINES = 10
_FAULTS_SHOWN = 5
_LOG_LINES_SHOWN = 5
_SLOW_FACTOR = 5
_SLOW_SECONDS = 5


@dataclass(frozen=True)
class Running:
    task: Task
    seconds: float


class Line:
    """A live bar on a terminal; elsewhere, as in a log file, a line now and then.

    Args:
        is_live: False leaves the terminal to the trials, for their prints and breakpoints.
    """

    def __init__(self, console: Console, *, is_live: bool) -> None:
        self._console = console
        self.is_live = is_live and console.is_terminal
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(20),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=2,
            transient=True,
            disable=not self.is_live,
        )
        self._row = self._bar.add_task("starting")

    @contextmanager
    def shown(self, done: int, total: int) -> Iterator[None]:
        self._bar.update(self._row, completed=done, total=total)
        with self._bar if self.is_live else nullcontext():
            yield

    def say(self, message: str) -> None:
        self._console.print(printable(message))

    def update(self, done: int, total: int, seconds_left: float | None, news: str) -> None:
        left = "" if seconds_left is None else f"{_clock(seconds_left)} left"
        text = printable("  ".join(filter(None, [left, news])))
        if self.is_live:
            self._bar.update(self._row, completed=done, total=total, description=text)
        else:
            self.say(f"{done}/{total}  {text}")


class Display(Protocol):
    """A `Line`, or one run's part in a line that several share."""

    is_live: bool

    def say(self, message: str) -> None: ...

    def update(self, done: int, total: int, seconds_left: float | None, news: str) -> None: ...


class Progress:
    """What one run has to say, and when."""

    def __init__(
        self, queue: TrialQueue, labels: TrialLabels, display: Display, shares: Shares, folder: Path
    ) -> None:
        self._queue, self._labels, self._display = queue, labels, display
        self._shares, self._folder, self.concurrency = shares, folder, shares.concurrency
        self._first_start: float | None = None
        self._trial_seconds = 0.0
        self._last_line = 0.0
        self._silence_allowed = float(SECONDS_BETWEEN_LINES)
        self._activity = self._slow = ""
        self._named_as_slow: set[str] = set()
        self._faults: set[str] = set()
        self._has_said_cpu = False

    def say(self, message: str) -> None:
        self._display.say(message)

    def note_epoch(self, task: Task, epoch: int) -> None:
        self._activity = f"({self._label(task)}: epoch {epoch})"
        self._note_news()

    def note_finished(self, task: Task, record: Record) -> None:
        self._trial_seconds += record.seconds
        self._first_start = self._first_start or time.monotonic() - record.seconds
        if record.status == "failed":
            self._show_failure(task, record)
        if self._shares.gpus and record.device == "cpu" and not self._has_said_cpu:
            self._has_said_cpu = True
            self.say("Trials run on the CPU: torch cannot use the GPU that they were given.")
        self._activity = ""
        if task.id in self._named_as_slow:
            self._slow = ""
        self._note_news(is_last=not self._queue.remaining)

    def note_running(self, running: Sequence[Running]) -> None:
        """Name the slowest trial if it is far behind its peers, and break a long silence."""
        slow = [trial for trial in running if self._is_slow(trial)]
        self._slow = self._describe_slow(slow) if slow else ""
        newly_slow = {trial.task.id for trial in slow} - self._named_as_slow
        self._named_as_slow |= newly_slow
        longest = max(running, key=lambda trial: trial.seconds, default=None)
        if longest is None:
            return
        silence = min(longest.seconds, time.monotonic() - self._last_line)
        breaks_silence = silence > 2 * self._silence_allowed
        if breaks_silence:
            self._silence_allowed *= 2
            if not slow:
                self._activity = f"({self._label(longest.task)}: {_clock(longest.seconds)} so far)"
        self._refresh(prints=bool(newly_slow) or breaks_silence)

    def note_retraining(self, task: Task) -> None:
        self.say(f"Training the winner {self._label(task)} again, since its checkpoint is gone.")

    def note_retrained(self, task: Task, record: Record, original: Record) -> None:
        metric = selecting_metric(self._queue.manifest.metrics, task.params)
        if record.status != "completed":
            self.say(f"The winner {self._label(task)} has no model, since this time it failed.")
            self._show_failure(task, record)
        elif record.metrics[metric.name] != original.metrics[metric.name]:
            now, then = (metric.show(each.metrics[metric.name]) for each in (record, original))
            self.say(f"Trained again, it has {metric.heading} {now}; its record keeps {then}.")

    def _note_news(self, *, is_last: bool = False) -> None:
        self._silence_allowed = SECONDS_BETWEEN_LINES
        is_due = time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES
        self._refresh(prints=is_last or is_due)

    def _refresh(self, *, prints: bool) -> None:
        if not self._display.is_live and not prints:
            return
        done = self._queue.done
        total = done + self._queue.remaining
        left = self._seconds_left() if self._trial_seconds else None
        news = "  ".join(filter(None, [self._slow, self._best(), self._activity]))
        self._display.update(done, total, left, news)
        if prints:
            self._last_line = time.monotonic()

    def _seconds_left(self) -> float:
        """Each section's remaining trials at its own pace, and the overhead seen so far."""
        queue, concurrency = self._queue, self.concurrency
        mean = self._trial_seconds / queue.finished
        compute = sum(
            section.remaining * (section.seconds / section.finished if section.finished else mean)
            for section in queue.sections
        )
        overhead = 0.0
        if self._first_start and queue.finished > 4 * concurrency:
            idle = (time.monotonic() - self._first_start) * concurrency - self._trial_seconds
            overhead = max(0, idle) / queue.finished * queue.remaining
        return min((compute + overhead) / concurrency, queue.purse.longest_wait())

    def _best(self) -> str:
        by_metric: dict[str, list[str]] = {}
        for search in self._queue.searches:
            metric = search.group.metric
            if (leaders := search.tally.leaders) and (stat := leaders[0].stat(metric.name)):
                leader = f"{search.group.name} {metric.show(stat.mean)}"
                by_metric.setdefault(metric.heading, []).append(leader)
        return "; ".join(f"best {name}: {', '.join(best)}" for name, best in by_metric.items())

    def _is_slow(self, trial: Running) -> bool:
        peers = self._queue.peer_durations(trial.task)
        if len(peers) < 2 or trial.seconds < _SLOW_SECONDS:
            return False
        return trial.seconds > _SLOW_FACTOR * statistics.median(peers)

    def _describe_slow(self, slow: Sequence[Running]) -> str:
        slowest = max(slow, key=lambda trial: trial.seconds)
        task = slowest.task
        usual = statistics.median(self._queue.peer_durations(task))
        others = f", and {len(slow) - 1} more" if len(slow) > 1 else ""
        return (
            f"slow: {self._label(task)} ({task.id}) has run {_clock(slowest.seconds)}, "
            f"its peers {usual:.2g} s{others}"
        )

    def _show_failure(self, task: Task, record: Record) -> None:
        """The first trial of each kind of failure, the first few in full. Under --debug, all."""
        if task.log and record.fault in self._faults:
            return
        self._faults.add(record.fault)
        heading = f"Trial {task.id} failed, with {show_all(task.params)}, {task.slot}:"
        if task.log and len(self._faults) > _FAULTS_SHOWN:
            self.say(f"{heading} {record.cause}")
            return
        self.say(f"{heading}\n{record.error}")
        if not task.log:
            return
        printed = last_lines(task.log, _LOG_LINES_SHOWN)
        if printed and LAST_PRINTED not in record.error:
            self.say("\n  ".join([LAST_PRINTED, *printed]))
        self.say(f"Its log: {shlex.join(['papertune', 'logs', str(self._folder), task.id])}")

    def _label(self, task: Task) -> str:
        return self._labels.label(task.params, task.slot)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
