"""What the runner needs of something that runs trials, and what that is given to run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from papertune.runner.session import Session
from papertune.runner.workspace import Workspace
from papertune.search.schedulers.asha import Asha
from papertune.search.task import Task
from papertune.spec.schedule import Schedule
from papertune.store.folder import Folder


class Agenda(Protocol):
    """The sessions that a backend serves together: one run's, or those of an experiment's cells.

    A backend may call it from any thread.
    """

    name: str
    folder: Folder
    """It holds the sessions' own folders, or is the only one's."""
    workspace: Workspace

    @property
    def curves(self) -> Path:
        """The folder to open in TensorBoard."""

    @property
    def sessions(self) -> Sequence[Session]:
        """Those that have begun, and have not been put away."""

    @property
    def most_at_once(self) -> int:
        """The most trials that can run at once."""

    @property
    def must_stop(self) -> bool: ...

    @property
    def is_over(self) -> bool: ...

    def take(self, running: Sequence[Session]) -> tuple[Session, Task] | None:
        """The next trial, if there is one and it has room. `running` has each running trial's."""

    def say(self, message: str) -> None: ...

    def deliver(self) -> None:
        """Call the jobs' `on_trial_end`, from the thread that started the command."""

    def interrupt(self) -> None:
        """For a signal handler."""

    def abort(self, error: BaseException) -> None: ...

    def close(self) -> None:
        """From now on nothing is written, whatever a backend's thread may still do."""


@dataclass
class OneRun:
    """The agenda of a single run."""

    name: str
    folder: Folder
    workspace: Workspace
    session: Session

    @property
    def curves(self) -> Path:
        return self.folder.tensorboard

    @property
    def sessions(self) -> Sequence[Session]:
        return [self.session]

    @property
    def most_at_once(self) -> int:
        return self.session.shares.concurrency

    @property
    def must_stop(self) -> bool:
        return self.session.must_stop

    @property
    def is_over(self) -> bool:
        return self.session.is_over

    def take(self, running: Sequence[Session]) -> tuple[Session, Task] | None:
        """Samplers and schedulers learn from finished trials, so are asked only for a free worker.

        Other trials may wait at the backend, which saves time between them.
        """
        session = self.session
        is_limited = session.shares.is_capped or session.queue.learns
        has_room = not is_limited or len(running) < session.shares.concurrency
        return (session, task) if has_room and (task := session.take()) else None

    def say(self, message: str) -> None:
        self.session.progress.say(message)

    def deliver(self) -> None:
        self.session.listener.deliver()

    def interrupt(self) -> None:
        self.session.interrupt()

    def abort(self, error: BaseException) -> None:
        self.session.abort(error)

    def close(self) -> None:
        self.session.close()


class Backend(Protocol):
    def asha(self, schedule: Schedule) -> Asha:
        return Asha(schedule)

    def clock(self) -> float:
        """In seconds, by which trials that share a GPU are timed."""
        return time.monotonic()

    def run(self, agenda: Agenda) -> None:
        """Take trials from the agenda and bring back their outcomes, until it `is_over`.

        It must return even if a trial hangs: it ends the trials that a session's `end_overdue`
        gives up on, and all of a session's once that `must_stop`.
        """
