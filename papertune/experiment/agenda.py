"""Which cell's trial comes next, so that one backend stays busy with all of them."""

import math
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from papertune import slurm
from papertune.experiment.planned import Planned
from papertune.experiment.progress import Overall
from papertune.experiment.standing import Standing
from papertune.runner.backend import Backend
from papertune.runner.listener import Listener
from papertune.runner.run import open_session
from papertune.runner.session import Limits, Session
from papertune.runner.sharing.cards import Cards
from papertune.runner.workspace import Workspace
from papertune.search.task import Task
from papertune.spec.errors import InputError
from papertune.spec.flags.durations import seconds_in
from papertune.spec.flags.resources import Node, Shares
from papertune.spec.spaces.params import Params
from papertune.store.folder import Folder

IDLE_SHARE = 0.15
"""Of the experiment's time so far, the most that workers idle to keep a search repeatable."""


@dataclass(eq=False)
class _Open:
    planned: Planned
    session: Session
    held: ExitStack


class Cells:
    """The agenda of an experiment. A cell opens when those that are open cannot fill the workers.

    A search that learns from its results runs one trial at a time while there is other work. So
    each of its choices sees all the earlier ones, whatever the timing and however often it is
    interrupted, and no method is handicapped.

    Attributes:
        problems: why cells were given up, where their trials do not say.
    """

    def __init__(
        self,
        folder: Folder,
        workspace: Workspace,
        standing: Standing,
        backend: Backend,
        nodes: Sequence[Node],
        overall: Overall,
    ) -> None:
        options = standing.paper.options
        self.name, self.folder, self.workspace = "experiment", folder, workspace
        self._standing, self._backend, self._overall = standing, backend, overall
        self._waiting = standing.to_run()
        self._cpus, self._cards = sum(node.cpus for node in nodes), Cards(nodes, backend.clock)
        self._cards.trials = overall.remaining
        cap = options.concurrency or math.inf
        time_left = slurm.seconds_left_of(seconds_in("--time-budget", options.time_budget))
        self._deadline = standing.began + time_left
        self._open: list[_Open] = []
        self._listeners: list[Listener] = []
        self._before: Sequence[Session] = ()
        self._lock = threading.RLock()
        self._is_closed = False
        self.most_at_once = int(min(cap, self._most_that_fit()))
        self.problems: dict[Path, InputError] = {}
        self.stopped_by: BaseException | None = None

    @property
    def curves(self) -> Path:
        return self.folder.path / "runs"

    @property
    def sessions(self) -> Sequence[Session]:
        return [each.session for each in self._open]

    @property
    def must_stop(self) -> bool:
        is_out_of_time = time.monotonic() >= self._deadline
        return self._is_closed or self.stopped_by is not None or is_out_of_time

    @property
    def is_done(self) -> bool:
        with self._lock:
            return not self._waiting and not self._open

    @property
    def is_over(self) -> bool:
        return self.must_stop or self.is_done

    def take(self, running: Sequence[Session]) -> tuple[Session, Task] | None:
        with self._lock:
            try:
                taken = None if self.must_stop else self._take(running)
            except Exception as error:  # Tune would only start again
                self.abort(error)
                return None
            if taken:
                self._before = [*running, taken[0]]
            return taken

    def say(self, message: str) -> None:
        self._overall.say(message)

    def deliver(self) -> None:
        for listener in list(self._listeners):
            listener.deliver()
            if listener.was_interrupted:
                self.stopped_by = KeyboardInterrupt()

    def interrupt(self) -> None:
        self.stopped_by = KeyboardInterrupt()
        for session in self.sessions:
            session.interrupt()

    def abort(self, error: BaseException) -> None:
        self.stopped_by = self.stopped_by or error

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for each in self._open:
                each.held.close()

    def _take(self, running: Sequence[Session]) -> tuple[Session, Task] | None:
        """The worker that has come free keeps to the code that it has loaded, if it can."""
        self._put_away(running)
        if len(running) >= self.most_at_once:
            return None
        codes = [session.work.code for session in self._before]
        for session in running:
            if session.work.code in codes:
                codes.remove(session.work.code)
        for code in (*codes[:1], None):
            if taken := self._from_any(running, code):
                return taken
        for each in self._open:
            is_wanted = self._has_room(each.planned, running) and not self._can_wait(each.session)
            if is_wanted and (task := each.session.take()):
                return each.session, task
        self._put_away(running)
        return None

    def _from_any(
        self, running: Sequence[Session], code: str | None
    ) -> tuple[Session, Task] | None:
        """From the cells that are open, or else from the next that can be."""
        candidates = list(self._open)
        while not self.must_stop:
            for each in candidates:
                session, planned = each.session, each.planned
                is_busy = session.is_learning and not planned.is_timed
                is_wanted = code in (None, planned.code) and not is_busy
                if is_wanted and self._has_room(planned, running) and (task := session.take()):
                    return session, task
            self._put_away(running)
            if not (opened := self._open_next(running, code)):
                break
            candidates = [opened]
        return None

    def _open_next(self, running: Sequence[Session], code: str | None) -> _Open | None:
        """A cell with a budget of time has the workers to itself, so that all get as much."""
        if any(each.planned.is_timed for each in self._open):
            return None
        without_room: set[tuple[str, Shares]] = set()
        for planned in self._waiting:
            if planned.after or code not in (None, planned.code):
                continue
            need = planned.cell.method, self._standing.shares(planned)
            if need in without_room or not self._has_room(planned, running):
                without_room.add(need)
                continue
            if planned.is_timed and self._open:
                return None
            self._waiting.remove(planned)
            return self._opened(planned)
        return None

    def _opened(self, planned: Planned) -> _Open:
        cell, command = planned.cell, planned.command
        with ExitStack() as held:
            held.enter_context(command.folder.locked())
            if observed := planned.start.observed:
                held.callback(observed.end)
            shares = self._standing.shares(planned)
            limits = Limits(self._deadline, command.controls.trial_timeout, time.monotonic())
            session = open_session(
                command.job,
                command.folder,
                planned.start,
                self._backend,
                self._cards,
                shares,
                limits,
                command.controls,
                self._overall.of(planned),
                cell.method,
            )
            held.callback(session.close)
            firsts = {"(method)": cell.method, "(data set)": cell.dataset}
            session.work = replace(session.work, code=planned.code, firsts=firsts)
            self._open.append(_Open(planned, session, held.pop_all()))
        if command.job.on_trial_end:
            self._listeners.append(session.listener)
        return self._open[-1]

    def _put_away(self, running: Sequence[Session]) -> None:
        """What goes wrong in a cell ends only that. A full disk, say, ends them all."""
        for each in [e for e in self._open if e.session.is_over and e.session not in running]:
            if self.must_stop:
                return
            error = each.session.stopped_by
            if error and not isinstance(error, InputError):
                raise error
            each.held.close()
            self._open.remove(each)
            planned, queue = each.planned, each.session.queue
            self._standing.seconds += sum(section.seconds for section in queue.sections)
            plan = queue.ledger.plan()
            if isinstance(error, InputError):
                self.problems[planned.cell.path] = error
            self._overall.note_end(planned, plan, str(error or each.session.early_end))
            winner = plan.groups[0].winner if plan.groups and not error else None
            for follower in [other for other in self._waiting if other.after is planned]:
                if not winner or not self._follows(follower, winner.params):
                    self._waiting.remove(follower)
                    self._overall.drop(follower)

    def _follows(self, follower: Planned, winner: Params) -> bool:
        """Whether it has trials to run."""
        try:
            return self._standing.begin_following(follower, winner)
        except InputError as error:
            self.problems[follower.cell.path] = error
            self.say(f"{follower.cell.label}: {error}")
            return False

    def _has_room(self, planned: Planned, running: Sequence[Session]) -> bool:
        """A method's `concurrency` holds for all its cells together."""
        shares = self._standing.shares(planned)
        own = [e.session for e in self._open if e.planned.cell.method == planned.cell.method]
        all_shares = [shares, *(session.shares for session in running)]
        gpus = self._cards.share_for(shares, planned.cell.method)
        return (
            sum(session in own for session in running) < shares.concurrency
            and sum(each.cpus for each in all_shares) <= self._cpus + 1e-9
            and (not gpus or (self._cards.has_room(gpus) and not self._cards.is_clearing))
        )

    def _can_wait(self, session: Session) -> bool:
        """Whether it costs little to let the last searches end one trial at a time."""
        records = session.queue.ledger.records
        if not records or not session.is_learning:
            return False
        times = [record.seconds for record in records.values()]
        spent = self._standing.seconds
        spent += sum(section.seconds for each in self.sessions for section in each.queue.sections)
        manifest = session.queue.manifest
        searching = max(1, session.queue.remaining - manifest.trials_for(manifest.confirm))
        return searching * sum(times) / len(times) <= IDLE_SHARE * spent / self.most_at_once

    def _most_that_fit(self) -> int:
        by_method = {e.cell.method: self._standing.shares(e) for e in self._waiting}
        smallest = min(shares.cpus for shares in by_method.values())
        return min(
            sum(s.concurrency for s in by_method.values()), int(self._cpus / smallest + 1e-9)
        )
