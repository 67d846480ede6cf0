"""Which trial comes next. It follows the plan as records arrive, and knows nothing of Ray."""

import random
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from papertune.metrics import Metric
from papertune.params import Params, trial_id
from papertune.plan import Cell, Group, Records, make_plan, plan_group, ranked
from papertune.store.manifest import Manifest
from papertune.store.records import Record, Stage


@dataclass(frozen=True)
class Task:
    """A trial that has yet to run."""

    params: Params
    seed: int
    stage: Stage

    @property
    def id(self) -> str:
        return trial_id(self.params, self.seed)


@dataclass
class Lane:
    """A group, or a family of settings: trials that take about as long as each other."""

    name: str
    group: Group | None = None
    leader: Cell | None = None
    open_ids: set[str] = field(default_factory=set)
    finished: int = 0
    seconds: float = 0

    @property
    def remaining(self) -> int:
        return len(self.open_ids) + (self.group.expected if self.group else 0)


class Agenda:
    """The trials that are missing or have failed. A trial that fails now is not tried again."""

    def __init__(self, manifest: Manifest, records: Records, families: Collection[str]) -> None:
        self._manifest = manifest
        self._records = {key: r for key, r in records.items() if r.status != "failed"}
        self._queue: deque[Task] = deque()
        self._lanes_of: dict[str, list[Lane]] = {}
        self.lanes: list[Lane] = []
        self.finished = 0
        plan = make_plan(manifest, self._records)
        self.reused = sum(record is not None for _, record in plan.trials.values())
        for group in plan.groups:
            self.lanes.append(Lane(group.name))
            self._follow(self.lanes[-1], group)
        for name in families:
            self.lanes.append(Lane(name))
            self._enqueue(self.lanes[-1], plan.families[name])

    @property
    def listed(self) -> int:
        """How many trials are waiting or running."""
        return len(self._lanes_of)

    @property
    def remaining(self) -> int:
        """`listed`, and a guess at the stages to come."""
        return self.listed + sum(lane.group.expected for lane in self.lanes if lane.group)

    def take(self) -> Task | None:
        """The next trial; None if there is none, or none until a running one finishes."""
        return self._queue.popleft() if self._queue else None

    def finish(self, record: Record) -> None:
        self._records[record.trial_id] = record
        self.finished += 1
        for lane in self._lanes_of.pop(record.trial_id):
            lane.open_ids.remove(record.trial_id)
            lane.finished += 1
            lane.seconds += record.seconds
            if lane.group and not lane.open_ids:
                self._follow(lane, plan_group(self._manifest, lane.group.params, self._records))
            elif lane.group and not lane.group.winner:
                self._update_leader(lane, lane.group.metric, record)

    def _follow(self, lane: Lane, group: Group) -> None:
        lane.group, lane.leader = group, next(iter(group.ranking), None)
        # In a seeded shuffle, the first trials are a fair sample of the grid's cost and scores.
        cells = group.all_cells
        random.Random(0).shuffle(cells)
        self._enqueue(lane, cells)

    def _enqueue(self, lane: Lane, cells: Iterable[Cell]) -> None:
        for cell in cells:
            for seed in cell.missing_seeds:
                task = Task(cell.params, seed, cell.stage)
                if task.id not in self._lanes_of:
                    self._queue.append(task)
                if task.id not in lane.open_ids:
                    self._lanes_of.setdefault(task.id, []).append(lane)
                    lane.open_ids.add(task.id)

    def _update_leader(self, lane: Lane, metric: Metric, record: Record) -> None:
        cell = Cell.of(record.params, record.stage, range(self._manifest.seeds), self._records)
        lane.leader = next(iter(ranked(filter(None, [lane.leader, cell]), metric)), None)
