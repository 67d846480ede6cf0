"""The owner of each trial's life, from the moment it is handed out until it has a record."""

import socket
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from papertune.runner.handed_out import HandedOut
from papertune.runner.listener import Listener
from papertune.runner.progress import Progress, Running
from papertune.runner.recorder import Recorder
from papertune.runner.sharing.cards import Place
from papertune.runner.sharing.usher import Usher
from papertune.runner.trial.execute import Outcome, Work
from papertune.search.live.queue import TrialQueue
from papertune.search.task import Task
from papertune.spec.errors import InputError
from papertune.spec.flags.resources import Shares
from papertune.store.logs import MOST_BYTES_WHILE_RUNNING, trim_log
from papertune.store.records import REFUSED, UNREADABLE, Record, extend_curve

RETRIES = 2
"""Of a trial whose worker or node was lost."""

FALSE_STARTS = 5
"""Workers that may be lost before they have even begun a trial, until that trial fails."""

HOPELESS_FAILURES = 5
"""A run ends early once this many trials have failed alike, unless any has ever done better."""


@dataclass(frozen=True)
class Limits:
    """`deadline` and `began` are on the monotonic clock. No limit is an infinite one."""

    deadline: float
    trial_timeout: float
    began: float


class Session:
    """Hands out trials, and sees that each comes back. A backend may call it from any thread.

    Whatever a backend says about a trial that has already ended is ignored, so a late result
    cannot record a trial twice.

    Args:
        to_retrain: once the queue is done, gives the winners whose checkpoints are gone.
    """

    def __init__(
        self,
        work: Work,
        shares: Shares,
        queue: TrialQueue,
        recorder: Recorder,
        progress: Progress,
        listener: Listener,
        usher: Usher,
        limits: Limits,
        to_retrain: Callable[[], list[Record]],
    ) -> None:
        self.work, self.shares = work, shares
        self.queue, self.recorder, self.progress = queue, recorder, progress
        self.listener, self._usher = listener, usher
        self._limits, self._to_retrain = limits, to_retrain
        self._lock = threading.RLock()
        self._handed_out: dict[str, HandedOut] = {}
        self._extra: deque[Task] = deque()  # lost trials, and winners to retrain
        self._retrained: dict[str, Record] | None = None
        self._losses: Counter[str] = Counter()
        self._false_starts: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._has_any_result = queue.reused > 0
        self._is_closed = self._has_warned = False
        self._is_winding_down = False
        self._unreadable: InputError | None = None
        self.stopped_by: BaseException | None = None

    @property
    def is_done(self) -> bool:
        with self._lock:
            if self.queue.is_done and self._retrained is None and not self._is_closed:
                self._plan_retraining()
            is_idle = not self._extra and not self._handed_out and not self._usher.has_waiting
            return self.queue.is_done and is_idle

    @property
    def is_learning(self) -> bool:
        """Whether what it would hand out next may depend on a trial that is under way."""
        with self._lock:
            purposes = {trial.task.purpose for trial in self._handed_out.values()}
            return self.queue.learns and "search" in purposes

    @property
    def early_end(self) -> str:
        """Why the run ends short of its queue, and still reports; empty if it does not."""
        with self._lock:
            most_alike = max(self._faults.values(), default=0)
        if most_alike >= HOPELESS_FAILURES and not self._has_any_result:
            return f"Stopped, because {HOPELESS_FAILURES} trials failed alike and none succeeded."
        return "Stopped at the time budget." if time.monotonic() >= self._limits.deadline else ""

    @property
    def must_stop(self) -> bool:
        return self._is_closed or self.stopped_by is not None or bool(self.early_end)

    @property
    def is_over(self) -> bool:
        return self.must_stop or self.is_done

    def interrupt(self) -> None:
        """For a signal handler. It raises only to get out of the job's `on_trial_end`."""
        self.stopped_by = KeyboardInterrupt()
        if self.listener.is_calling:
            raise self.stopped_by

    def abort(self, error: BaseException) -> None:
        self.stopped_by = self.stopped_by or error

    def close(self) -> None:
        """From now on nothing is written, whatever a backend's thread may still do."""
        with self._lock:
            self._is_closed = True
            for trial in self._handed_out.values():
                self._usher.release(trial.task)

    def seconds_allowed(self, task: Task) -> float:
        """For a trial that starts now."""
        now = time.monotonic()
        by_budget = self.queue.seconds_allowed(task, now)
        return min(self._limits.trial_timeout, self._limits.deadline - now, by_budget)

    def take(self) -> Task | None:
        """The next trial, if there is one yet."""
        with self._guarded():
            while not self.is_over and not self._is_held_back():
                task = self._usher.admit(self._next)
                self._announce_stops()
                if task is None:
                    if self._retrained is not None or not self.queue.is_done:
                        break  # otherwise a winner may still need retraining
                elif prepared := self._hand_out(task):
                    return prepared
        return None

    def take_relative(self, finished: Task) -> Task | None:
        """A trial for the worker that has just run this one, if any can use what it has cached."""
        with self._guarded():
            may_go_on = not self.must_stop and not self._is_held_back()
            relative = partial(self.queue.take_relative, finished)
            if may_go_on and (task := self._usher.admit(relative, after=finished)):
                return self._hand_out(task)
        return None

    def note_start(
        self, task: Task, node: Callable[[], str] = socket.gethostname, place: Place | None = None
    ) -> None:
        """`node` is asked where the trial ran only if no outcome comes to say so."""
        with self._guarded():
            if trial := self._handed_out.get(task.id):
                trial.started_at, trial.node = time.monotonic(), node
                self._usher.note_place(task, place or Place())

    def note_wait(self, task: Task) -> None:
        """The trial waits for another, which is not counted against its time."""
        with self._guarded():
            if trial := self._handed_out.get(task.id):
                trial.started_at = None
                self._usher.note_place(task, None)

    def note_epoch(self, record: Record) -> bool:
        """Take a running trial's record so far, and say whether the trial stops here.

        Its curve need hold only the newest points, so that an epoch's cost does not grow.
        """
        with self._guarded():
            trial = self._open(record.trial_id)
            if not trial or trial.task.purpose == "retrain":
                return False
            if record.fault:
                self._note_warning(record)
                return False
            self.recorder.write_epoch(record)
            self.progress.note_epoch(trial.task, record.epochs)
            self._usher.note_epoch(trial.task, record)
            self._warn_if_slow(trial, record)
            extend_curve(trial.curve, record.curve)
            if not self._is_winding_down and self.queue.halts(trial.task, record.curve):
                trial.stopped = replace(record, curve=trial.curve)
                trial.stopped_at = time.monotonic()
                return True
        return False

    def finish(self, outcome: Outcome) -> None:
        with self._guarded():
            if trial := self._open(outcome.record.trial_id):
                self._record(trial.task, outcome)

    def lose(self, task: Task, error: str) -> None:
        """Retry, and in the end fail, a trial whose worker ended without an outcome."""
        with self._guarded():
            trial = self._open(task.id)
            if not trial or self.must_stop:
                return
            if trial.stopped:
                self._record(task, Outcome(trial.stopped))
            elif trial.started_at is None:
                self._lose_before_start(task, error)
            else:
                self._lose_while_running(task, error)

    def end_overdue(self) -> list[Task]:
        """Record the trials that have had their time. The backend must then end their work."""
        overdue = []
        with self._guarded():
            for trial in list(self._handed_out.values()):
                if not self._open(trial.task.id):
                    continue
                if record := trial.record_if_overdue(time.monotonic(), self._limits.trial_timeout):
                    overdue.append(trial.task)
                    self._record(trial.task, Outcome(record))
                elif self._gives_up(trial):
                    overdue.append(trial.task)
        return overdue

    def look_around(self) -> None:
        """Call it often: it keeps logs within bounds, and the progress line alive."""
        with self._guarded():
            running = []
            for trial in self._handed_out.values():
                if trial.started_at is not None:
                    running.append(Running(trial.task, time.monotonic() - trial.started_at))
                if trial.task.log:
                    trim_log(trial.task.log, above=MOST_BYTES_WHILE_RUNNING)
            self.progress.note_running(running)

    def _next(self) -> Task | None:
        return self._extra.popleft() if self._extra else self.queue.take()

    def _note_warning(self, record: Record) -> None:
        if not self._is_winding_down:
            self.progress.say(
                f"{record.error}\nThe trials under way go on to their end, so that they need not "
                "train again. Then the run stops."
            )
        self._is_winding_down = True

    def _is_held_back(self) -> bool:
        """While a program's output is in doubt, only a trial that was lost may start."""
        return self._is_winding_down and not self._extra

    def _end_if_refused(self, record: Record) -> None:
        """Trials that can be read again are waited for. The others' work would be lost anyway."""
        if record.fault == REFUSED:
            self.abort(InputError(record.error))
        elif record.fault == UNREADABLE:
            self._is_winding_down = True
            self._unreadable = self._unreadable or InputError(record.error)
        if self._is_winding_down and not self._handed_out and not self._extra:
            self._is_winding_down = self._unreadable is not None  # or else the doubt has passed
            if self._unreadable:
                self.abort(self._unreadable)

    def _hand_out(self, task: Task) -> Task | None:
        """None if it needs no worker: a crash came between its last epoch and its halt."""
        task = self.recorder.prepare(task)
        curve = task.progress.curve if task.progress else []
        self._handed_out[task.id] = HandedOut(task, list(curve))
        if task.purpose != "retrain":
            self.queue.note_start(task)
        if task.progress and self.queue.halts(task, []):
            self._record(task, Outcome(task.progress))
            return None
        return task

    def _announce_stops(self) -> None:
        """A paused trial has ended once it is known that it will not go on."""
        stopped = self.queue.ledger.newly_stopped
        while stopped:
            self.listener.add(stopped.pop(0))

    def _open(self, trial_id: str) -> HandedOut | None:
        return None if self._is_closed else self._handed_out.get(trial_id)

    def _record(self, task: Task, outcome: Outcome) -> None:
        trial = self._handed_out.pop(task.id)
        if not (settled := self._usher.settle(task, outcome)):
            self._end_if_refused(outcome.record)
            return
        outcome, record = settled, settled.record
        if not record.node:
            record = replace(record, node=trial.node())
            outcome = replace(outcome, record=record)
        if task.purpose == "retrain":
            assert self._retrained
            self.recorder.write_retrained(task, outcome, self._retrained[task.id])
            self.progress.note_retrained(task, record, self._retrained[task.id])
            self._end_if_refused(record)
            return
        is_paused = self.queue.is_pausing(task) and record.status == "stopped_early"
        self.recorder.write_outcome(task, outcome)
        self._end_if_refused(record)
        if record.fault in (REFUSED, UNREADABLE):
            return
        if record.status == "failed":
            self._faults[record.fault] += not record.fold  # one bad configuration fails them all
        else:
            self._has_any_result = True
        if not is_paused:
            self.listener.add(record)
        self._announce_stops()
        self.progress.note_finished(task, record)
        if self.queue.is_done:
            self._usher.conclude()

    def _gives_up(self, trial: HandedOut) -> bool:
        """On a trial that `--budget` has no more time for."""
        if trial.started_at is None or trial.stopped or self.must_stop:
            return False
        seconds = time.monotonic() - trial.started_at
        if seconds < self.queue.seconds_allowed(trial.task, trial.started_at):
            return False
        if self.queue.has_leader(trial.task):
            del self._handed_out[trial.task.id]
            self._usher.release(trial.task)
            self.queue.give_up(trial.task)
        else:
            self.abort(self.queue.purse.too_small(seconds))
        return True

    def _warn_if_slow(self, trial: HandedOut, record: Record) -> None:
        """It is no more than a warning, since an objective may end before its last epoch."""
        if not self._has_warned and (problem := self.queue.foresee_too_small(trial.task, record)):
            self._has_warned = True
            self.progress.say(f"At this pace, {problem}.")

    def _lose_while_running(self, task: Task, error: str) -> None:
        self._losses[task.id] += 1
        if self._losses[task.id] > RETRIES:
            cause = f"Its worker was lost {RETRIES + 1} times: killed, crashed or out of memory."
            self._fail(task, f"{error}\n{cause}")
        else:
            self._put_back(task)
            self.progress.say(f"Trial {task.id} lost its worker, and will run again.")

    def _lose_before_start(self, task: Task, error: str) -> None:
        self._false_starts[task.id] += 1
        if self._false_starts[task.id] >= FALSE_STARTS:
            self._fail(task, f"{error}\n{FALSE_STARTS} workers were lost before they could begin.")
        else:
            self._put_back(task)

    def _put_back(self, task: Task) -> None:
        del self._handed_out[task.id]
        self._usher.release(task)
        self._extra.append(task)

    def _fail(self, task: Task, error: str) -> None:
        record = task.record("failed", error.strip(), fault="lost worker")
        self._record(task, Outcome(replace(record, started=round(time.time(), 3))))

    def _plan_retraining(self) -> None:
        self._retrained = {}
        for record in self._to_retrain():
            task = Task(record.params, record.slot, record.stage, "retrain")
            self._retrained[task.id] = record
            self._extra.append(task)
            self.progress.note_retraining(task)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """An error of ours, such as a full disk, ends the run. Tune would blame a trial for it."""
        with self._lock:
            try:
                yield
            except Exception as error:
                self.abort(error)
                self.close()  # a record appended to a torn one would be lost with it
