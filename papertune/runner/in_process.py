"""The backend of `--debug`: one trial after another, in this process, without Ray."""

import bdb
import math
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from papertune.runner.backend import Agenda, Backend
from papertune.runner.environment import restoring_environment
from papertune.runner.session import Session
from papertune.runner.signals import in_main_thread, let_children_be_terminated, on_stop_signals
from papertune.runner.trial.execute import Attempt, Work
from papertune.search.task import Task
from papertune.store.records import Record

_SECONDS_BETWEEN_ALARMS = 1.0


class InProcessBackend(Backend):
    """A trial is ended by an exception, so native code that never returns cannot be."""

    def __init__(self) -> None:
        self._attempt: Attempt | None = None
        self._is_writing = False

    def run(self, agenda: Agenda) -> None:
        def interrupt() -> None:
            agenda.interrupt()
            self._end_objective()

        @lru_cache(maxsize=1)  # so that its cache lasts from one trial to the next
        def work_of(session: Session) -> Work:
            return replace(session.work, workspace=agenda.workspace)

        let_children_be_terminated()
        with on_stop_signals(interrupt), restoring_environment():
            if os.environ.get("PYTHONBREAKPOINT", "").startswith("ray."):  # ray.init sets that
                del os.environ["PYTHONBREAKPOINT"]
            while taken := agenda.take([]):
                task: Task | None
                session, task = taken
                while task:
                    self._run_trial(work_of(session), session, task)
                    agenda.deliver()
                    task = session.take_relative(task)

    def _run_trial(self, work: Work, session: Session, task: Task) -> None:
        def on_epoch(record: Record) -> bool:
            self._is_writing = True
            stops = session.note_epoch(record)
            self._is_writing = False
            if session.must_stop:
                attempt.ending.raise_now()
            return stops

        self._attempt = attempt = Attempt(work, task, on_epoch)
        session.note_start(task)
        with _alarm(session.seconds_allowed(task), self._end_objective):
            outcome = attempt.run()
        if isinstance(attempt.error, bdb.BdbQuit) and task.log is None:
            session.interrupt()
        session.end_overdue()
        was_cut_short = attempt.error is not None and session.must_stop
        if not was_cut_short:
            session.finish(outcome)

    def _end_objective(self) -> None:
        if self._attempt and self._attempt.ending.is_in_objective and not self._is_writing:
            self._attempt.ending.raise_now()


@contextmanager
def _alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
    """Ring after so many seconds, and then again and again."""
    if seconds == math.inf or not in_main_thread():
        yield
        return
    before = signal.signal(signal.SIGALRM, lambda *_: ring())
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001), _SECONDS_BETWEEN_ALARMS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
