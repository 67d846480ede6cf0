"""One progress line for all the cells, and a line for each as it ends."""

import math
import time
from dataclasses import dataclass

from papertune.experiment.planned import Planned
from papertune.experiment.standing import Allowance, Standing
from papertune.runner.progress import SECONDS_BETWEEN_LINES, Line
from papertune.search.plan import Plan
from papertune.spec.spaces.params import show_all


class Overall:
    def __init__(self, standing: Standing, line: Line) -> None:
        self.line, counts = line, standing.counts
        self._trials = {each: (c.done, c.done + c.waiting) for each, c in counts.items()}
        self.done = self._reused = sum(done for done, _ in self._trials.values())
        self.total = sum(total for _, total in self._trials.values())
        self._allowances = {each: c.allowance for each, c in counts.items() if c.allowance}
        self._cells_done = sum(count.is_settled for count in counts.values())
        self._began = self._last_line = time.monotonic()

    @property
    def remaining(self) -> int:
        return self.total - self.done

    def say(self, message: str) -> None:
        self.line.say(message)

    def of(self, planned: Planned) -> "_Part":
        return _Part(self, planned, self.line.is_live)

    def note(
        self, planned: Planned, done: int, total: int, seconds_left: float | None, news: str
    ) -> None:
        """`seconds_left` is the cell's own, which holds if it has the workers to itself."""
        self._count(planned, done, total)
        if planned in self._allowances and seconds_left is not None:
            self._allowances[planned] = Allowance(seconds_left, math.inf)
        now = time.monotonic()
        if self.line.is_live or now - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line, new = now, self.done - self._reused
            left = self._seconds_left((now - self._began) / new) if new > 0 else None
            self.line.update(
                self.done, self.total, left, f"{planned.cell.label}: {news}".rstrip(": ")
            )

    def note_end(self, planned: Planned, plan: Plan, problem: str) -> None:
        done = sum(record is not None for _, record in plan.trials.values())
        self._count(planned, done, done)
        self._allowances.pop(planned, None)
        self._cells_done += 1
        self._last_line = time.monotonic()
        cells = f"[{self._cells_done}/{len(self._trials)}]"
        self.say(f"{cells} {planned.cell.label}: {problem or _outcome(plan)}")

    def drop(self, planned: Planned) -> None:
        """It has nothing to run."""
        self._count(planned, 0, 0)
        self._cells_done += 1

    def _seconds_left(self, seconds_each: float) -> float:
        """It assumes that the trials to come are like those so far."""
        seconds = seconds_each * self.remaining
        for planned, allowance in self._allowances.items():
            done, total = self._trials[planned]
            seconds -= seconds_each * (total - done)
            seconds += min(allowance.seconds, seconds_each * allowance.trials)
        return seconds

    def _count(self, planned: Planned, done: int, total: int) -> None:
        before = self._trials[planned]
        self._trials[planned] = done, total
        self.done, self.total = self.done + done - before[0], self.total + total - before[1]


@dataclass
class _Part:
    """A cell's `Display`."""

    overall: Overall
    planned: Planned
    is_live: bool

    def say(self, message: str) -> None:
        self.overall.say(f"{self.planned.cell.label}: {message}")

    def update(self, done: int, total: int, seconds_left: float | None, news: str) -> None:
        self.overall.note(self.planned, done, total, seconds_left, news)


def _outcome(plan: Plan) -> str:
    for group in plan.groups:
        if not group.winner:
            return "no configuration completed"
        score = group.metric.show(group.score(group.winner) / group.metric.scale)
        chosen = show_all(group.searched_in(group.winner))
        return f"{group.metric.heading} {score}" + (f" with {chosen}" if chosen else "")
    return "done"
