"""Which trial comes next. It follows the plan as records arrive, and knows nothing of Ray."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from papertune.search.plan import (
    Configuration,
    Group,
    Records,
    in_running_order,
    make_plan,
    plan_group,
    ranked,
)
from papertune.spec.params import Params, trial_id
from papertune.spec.seeds import FIRST_FRESH_SEED
from papertune.spec.space import contains
from papertune.store.manifest import Manifest
from papertune.store.records import Record, Stage, Status

if TYPE_CHECKING:
    from papertune.search.optuna_study import Suggester


@dataclass(frozen=True)
class Task:
    """A trial that has yet to run. `progress` is its record so far, if it was interrupted."""

    params: Params
    seed: int
    stage: Stage
    progress: Record | None = None

    @property
    def id(self) -> str:
        return trial_id(self.params, self.seed)

    def record(self, status: Status, error: str = "") -> Record:
        """A record with nothing measured."""
        params = dict(self.params)
        return Record(
            trial_id=self.id,
            stage=self.stage,
            status=status,
            seed=self.seed,
            params=params,
            error=error,
        )


@dataclass
class Lane:
    """A group, or a family of settings: trials that take about as long as each other.

    Attributes:
        unsuggested: the configurations that Optuna has yet to propose.
    """

    name: str
    group: Group | None = None
    leader: Configuration | None = None
    open_ids: set[str] = field(default_factory=set)
    unsuggested: int = 0
    expected: int = 0
    suggester: "Suggester | None" = None
    finished: int = 0
    seconds: float = 0

    @property
    def remaining(self) -> int:
        return len(self.open_ids) + self.expected


class TrialQueue:
    """The trials that are missing or have failed. A trial that fails now is not tried again.

    Attributes:
        manifest: with Optuna's suggestions so far.
    """

    def __init__(self, manifest: Manifest, records: Records, families: Collection[str]) -> None:
        self.manifest = manifest
        self._records = {key: r for key, r in records.items() if r.status != "failed"}
        self._queue: deque[Task] = deque()
        self._lanes_of: dict[str, list[Lane]] = {}
        self.lanes: list[Lane] = []
        self.finished = 0
        self.plan_at_start = plan = make_plan(manifest, self._records)
        self.reused = sum(record is not None for _, record in plan.trials.values())
        for group in plan.groups:
            self.lanes.append(Lane(group.name))
            self._follow(self.lanes[-1], group)
        for name in families:
            self.lanes.append(Lane(name))
            self._enqueue(self.lanes[-1], plan.families[name])

    @property
    def remaining(self) -> int:
        """The trials that wait or run, and a guess at those of the stages to come."""
        return len(self._lanes_of) + sum(lane.expected for lane in self.lanes)

    @property
    def is_done(self) -> bool:
        return not self._lanes_of and not any(lane.unsuggested for lane in self.lanes)

    def take(self) -> Task | None:
        """The next trial; None if there is none, or none until a running one finishes."""
        while not self._queue and (lanes := [lane for lane in self.lanes if lane.unsuggested]):
            # Groups take turns, so that each suggestion can learn from more finished trials.
            self._suggest(max(lanes, key=lambda lane: lane.unsuggested))
        return self._queue.popleft() if self._queue else None

    def put_back(self, task: Task) -> None:
        self._queue.appendleft(task)

    def finish(self, record: Record) -> None:
        self._records[record.trial_id] = record
        self.finished += 1
        for lane in self._lanes_of.pop(record.trial_id):
            lane.open_ids.remove(record.trial_id)
            lane.finished += 1
            lane.seconds += record.seconds
            if lane.group:
                self._advance(lane, lane.group, self._config_of(record))

    def may_win(self, record: Record) -> bool:
        """Whether a finished trial's model may yet be the one that is saved for its group."""
        if record.status != "completed" or record.seed % FIRST_FRESH_SEED:
            return False
        if record.seed >= FIRST_FRESH_SEED:
            return bool(self.manifest.search)
        leads = any(lane.leader and lane.leader.params == record.params for lane in self.lanes)
        return leads or bool(self._config_of(record).missing_seeds)

    def _config_of(self, record: Record) -> Configuration:
        return Configuration.of(
            record.params, record.stage, range(self.manifest.seeds), self._records
        )

    def _advance(self, lane: Lane, group: Group, config: Configuration) -> None:
        """Take in one more result of `config`."""
        if not group.winner and not config.missing_seeds:
            lane.leader = next(
                iter(ranked(filter(None, [lane.leader, config]), group.metric)), None
            )
            if lane.suggester:
                lane.suggester.tell(config)
        if not lane.open_ids and not lane.unsuggested:
            self._follow(lane, plan_group(self.manifest, group.params, self._records))

    def _follow(self, lane: Lane, group: Group) -> None:
        lane.group, lane.leader = group, next(iter(group.ranking), None)
        lane.unsuggested, lane.expected = group.unsuggested, group.expected
        shuffles = self.manifest.search != "optuna"
        self._enqueue(lane, in_running_order(group.all_configs) if shuffles else group.all_configs)

    def _suggest(self, lane: Lane) -> None:
        from papertune.search.optuna_study import Suggester

        assert lane.group
        if not lane.suggester:
            group = plan_group(self.manifest, lane.group.params, self._records)
            first = [params for params in self.manifest.start_with if contains(group.space, params)]
            lane.suggester = Suggester(group, first)
        params = lane.suggester.suggest()
        self.manifest = replace(self.manifest, suggested=[*self.manifest.suggested, params])
        lane.unsuggested -= 1
        lane.expected -= self.manifest.seeds
        config = Configuration.of(params, "search", range(self.manifest.seeds), self._records)
        self.reused += len(config.finished)
        self._enqueue(lane, [config])
        if not config.missing_seeds:  # a grid in the same folder has run it
            self._advance(lane, lane.group, config)

    def _enqueue(self, lane: Lane, configs: Iterable[Configuration]) -> None:
        for config in configs:
            for seed in config.missing_seeds:
                task = Task(config.params, seed, config.stage)
                if task.id not in self._lanes_of:
                    self._queue.append(task)
                if task.id not in lane.open_ids:
                    self._lanes_of.setdefault(task.id, []).append(lane)
                    lane.open_ids.add(task.id)
