"""Calling the job's `on_trial_end`."""

import traceback
from collections import deque
from collections.abc import Callable

from papertune.spec.spaces.space import Space
from papertune.spec.trial import FinishedTrial
from papertune.store.records import Record


class Listener:
    """Records wait here for the thread that started the run, since trackers keep state by thread.

    Each is on the disk already, so nothing that the function does can cost a trial.
    """

    def __init__(
        self,
        function: Callable[[FinishedTrial], object] | None,
        space: Space,
        say: Callable[[str], None],
    ) -> None:
        self._function, self._space, self._say = function, space, say
        self._waiting: deque[Record] = deque()
        self._failures = 0
        self.was_interrupted = False
        self.is_calling = False

    def add(self, record: Record) -> None:
        if self._function:
            self._waiting.append(record)

    def deliver(self) -> None:
        while self._function and self._waiting:
            record = self._waiting.popleft()
            self.is_calling = True
            try:
                self._function(self._finished(record))
            except KeyboardInterrupt:
                self._function, self.was_interrupted = None, True
            except BaseException:
                self._note_failure(record)
            finally:
                self.is_calling = False

    def close(self) -> None:
        self.deliver()
        if self._failures > 1:
            self._say(f"on_trial_end failed for {self._failures} trials.")

    def _note_failure(self, record: Record) -> None:
        self._failures += 1
        if self._failures == 1:
            heading = f"on_trial_end failed for trial {record.trial_id}. The search goes on."
            self._say(f"{heading}\n{traceback.format_exc().rstrip()}")

    def _finished(self, record: Record) -> FinishedTrial:
        return FinishedTrial(
            trial_id=record.trial_id,
            stage=record.stage,
            status=record.status,
            params=self._space.as_declared(record.params),
            seed=record.seed,
            fold=record.fold,
            metrics=dict(record.metrics),
            curve=[dict(point) for point in record.curve],
            seconds=record.seconds,
            error=record.error,
        )
