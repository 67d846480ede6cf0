"""Cutting the trials' time into stretches, each with the company that it had."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from papertune.search.task import Task
from papertune.store.sharing import Stretch

_KEPT_OF_A_KIND = 24
"""The latest so many stretches of epochs, and of the rest, in each company."""


@dataclass(frozen=True)
class Moment:
    """In a trial's life. `load` is the sum, over its seconds so far, of the trials on its card."""

    seconds: float = 0
    load: float = 0


class Stopwatch:
    """For one attempt. Its first epoch comes with its start-up, so is not timed with the others."""

    def __init__(self, cell: str, task: Task, *, is_cold: bool) -> None:
        self._rest = Stretch(
            cell=cell,
            trial_id=task.id,
            params=task.params,
            epochs=0,
            seconds=0,
            company=1,
            is_cold=is_cold,
        )
        self._epoch: float | None = None
        self._since = Moment()

    def lap(self, epoch: float, now: Moment) -> Stretch | None:
        """The epochs since the last report."""
        last, self._epoch, stretch = self._epoch, epoch, self._until(now)
        if last is None or epoch <= last:
            self._rest = _joined(self._rest, stretch)
            return None
        return replace(stretch, epochs=epoch - last, is_cold=False)

    def stop(self, now: Moment) -> Stretch:
        """All but those epochs."""
        return _joined(self._rest, self._until(now))

    def _until(self, now: Moment) -> Stretch:
        since, self._since = self._since, now
        seconds = now.seconds - since.seconds
        company = max(1, (now.load - since.load) / seconds) if seconds else 1
        return replace(self._rest, seconds=seconds, company=company)


class Timings:
    """A trial's epochs in about the same company make one stretch."""

    def __init__(self, earlier: Sequence[Stretch]) -> None:
        self._kinds: dict[tuple[bool, int], dict[str, Stretch]] = defaultdict(dict)
        for stretch in earlier:
            self.add(stretch)

    @property
    def stretches(self) -> list[Stretch]:
        return [stretch for kind in self._kinds.values() for stretch in kind.values()]

    def add(self, stretch: Stretch) -> None:
        if not stretch.seconds:
            return
        kind = self._kinds[bool(stretch.epochs), round(2.5 * math.log2(stretch.company))]
        earlier = kind.pop(key := stretch.cell + stretch.trial_id, None)
        kind[key] = _joined(earlier, stretch) if earlier and stretch.epochs else stretch
        if len(kind) > _KEPT_OF_A_KIND:
            del kind[next(iter(kind))]


def _joined(first: Stretch, second: Stretch) -> Stretch:
    if not first.seconds:
        return second
    seconds = first.seconds + second.seconds
    load = first.company * first.seconds + second.company * second.seconds
    epochs = first.epochs + second.epochs
    return replace(second, epochs=epochs, seconds=seconds, company=max(1, load / seconds))
