"""A trial that a backend has been given, and whether it has had its time."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from papertune.search.task import Task
from papertune.spec.reading import Point
from papertune.store.records import TIMEOUT, Record

SECONDS_TO_UNWIND = 10
"""For the clean-up of a trial that is paused or stopped. After that its worker is ended."""


@dataclass
class HandedOut:
    """Times are on the monotonic clock. `stopped` is its record, once it is paused or stopped."""

    task: Task
    curve: list[Point] = field(default_factory=list)
    started_at: float | None = None
    stopped_at: float | None = None
    stopped: Record | None = None
    node: Callable[[], str] = lambda: ""

    def record_if_overdue(self, now: float, limit: float) -> Record | None:
        """What to record in place of its outcome. `limit` is `--trial-timeout`, in seconds."""
        if self.started_at is None:
            return None
        seconds = now - self.started_at
        if self.stopped_at is not None:
            is_stuck = now - self.stopped_at > SECONDS_TO_UNWIND
            return self.stopped if is_stuck or seconds >= limit else None
        if seconds < limit:
            return None
        cause = f"It timed out: --trial-timeout allows {limit:g} s."
        record = self.task.record("failed", cause, fault=TIMEOUT)
        return replace(record, started=round(time.time() - seconds, 3), seconds=round(seconds, 4))
