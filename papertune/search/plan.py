"""What a run must hold, and how far it has come, as a pure function of its manifest and records.

The runner and the reports both read this. Since nothing else holds a search's state, a run that
was interrupted takes the same path, and finds the same winner, as one that was not.
"""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.search.refine import MOST_FINE_GRIDS, is_on_edge, is_refinable, window
from papertune.spec.metrics import Metric, Stat, selecting_metric
from papertune.spec.params import Params, Value, key_of, matches, show, trial_id
from papertune.spec.seeds import fresh_seeds
from papertune.spec.space import Space, contains, groups_of, narrowed, size_of, with_values
from papertune.store.manifest import Manifest
from papertune.store.records import Record, Stage

Records = Mapping[str, Record]


@dataclass(frozen=True)
class Configuration:
    """One configuration on its seeds, with the record of each seed that has run."""

    params: Params
    stage: Stage
    records: Mapping[int, Record | None]

    @classmethod
    def of(
        cls, params: Params, stage: Stage, seeds: Iterable[int], records: Records
    ) -> "Configuration":
        return cls(params, stage, {seed: records.get(trial_id(params, seed)) for seed in seeds})

    @property
    def missing_seeds(self) -> list[int]:
        return [seed for seed, record in self.records.items() if record is None]

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.records.values() if record]

    @cached_property
    def status(self) -> str:
        """`completed` if every seed is; else a seed's bad status, `unfinished` or `not_run`."""
        statuses = {record.status for record in self.finished}
        for status in ("failed", "diverged", "stopped_early"):
            if status in statuses:
                return status
        if self.missing_seeds:
            return "unfinished" if statuses else "not_run"
        return "completed"

    def stat(self, metric: str) -> Stat | None:
        """The metric over all seeds; None unless all of them completed and gave it."""
        if self.status != "completed" or any(metric not in r.metrics for r in self.finished):
            return None
        return Stat.of([record.metrics[metric] for record in self.finished])

    def when_stopped(self, metric: str) -> float | None:
        """The metric of a configuration that ASHA stopped, at its best epoch until then."""
        return self.finished[0].metrics.get(metric) if self.status == "stopped_early" else None


def ranked(configs: Iterable[Configuration], metric: Metric) -> list[Configuration]:
    """The completed configurations, best first. Equal ones keep their order."""
    scored = [(stat.mean, config) for config in configs if (stat := config.stat(metric.name))]
    return [config for _, config in sorted(scored, key=lambda pair: metric.cost(pair[0]))]


def in_running_order(configs: Sequence[Configuration]) -> list[Configuration]:
    """A seeded shuffle, since ASHA never stops trials that arrive in improving order."""
    return random.Random(0).sample(configs, len(configs))


@dataclass(frozen=True)
class Grid:
    """One exhaustive grid of a group."""

    stage: Stage
    space: Space
    configs: Sequence[Configuration]


@dataclass(frozen=True)
class Group:
    """One group's search.

    Attributes:
        grids: none for Optuna.
        configs: the distinct configurations listed so far.
        ranking: those that completed, best first.
        winner: the best, once the search has ended.
        on_edge: the axes on which the leader is the outermost value tried, short of a limit.
        confirmation: the winner on fresh seeds.
        unsuggested: the configurations that Optuna has yet to propose.
        expected: a guess at the trials that cannot be listed yet.
    """

    name: str
    params: Params
    space: Space
    metric: Metric
    grids: Sequence[Grid]
    configs: Sequence[Configuration]
    ranking: Sequence[Configuration]
    winner: Configuration | None
    on_edge: Sequence[str]
    confirmation: Configuration | None
    unsuggested: int
    expected: int

    @property
    def all_configs(self) -> list[Configuration]:
        return [*self.configs, *([self.confirmation] if self.confirmation else [])]

    def score(self, config: Configuration) -> float:
        """The selecting metric in the tables' units; NaN unless the configuration completed."""
        stat = config.stat(self.metric.name)
        return stat.mean * self.metric.scale if stat else math.nan

    def score_when_stopped(self, config: Configuration) -> float:
        """As `score`, for a configuration that ASHA stopped; NaN for any other."""
        value = config.when_stopped(self.metric.name)
        return math.nan if value is None else value * self.metric.scale

    def best_of(self, configs: Sequence[Configuration]) -> Configuration:
        """The best that completed; failing that, the best of those that ASHA let run longest."""

        def standing(config: Configuration) -> tuple[int, float]:
            return -config.finished[0].epochs, self.metric.cost(self.score_when_stopped(config))

        stopped = sorted(
            (config for config in configs if config.status == "stopped_early"), key=standing
        )
        return (ranked(configs, self.metric) or stopped or configs)[0]

    @cached_property
    def noise(self) -> float | None:
        """The deviation that seeds alone give the selecting metric, from the confirmation."""
        stat = self.confirmation.stat(self.metric.name) if self.confirmation else None
        return stat.sd if stat else None


@dataclass(frozen=True)
class Plan:
    """Every group, and every family of evaluated settings."""

    groups: Sequence[Group]
    families: Mapping[str, Sequence[Configuration]]

    @cached_property
    def trials(self) -> dict[str, tuple[Stage, Record | None]]:
        """Each listed trial's stage and record, by id."""
        configs = [config for group in self.groups for config in group.all_configs]
        configs += [config for family in self.families.values() for config in family]
        trials: dict[str, tuple[Stage, Record | None]] = {}
        for config in configs:
            for seed, record in config.records.items():
                trials.setdefault(trial_id(config.params, seed), (config.stage, record))
        return trials

    @property
    def waiting(self) -> int:
        """How many trials are known to be needed, and have not run."""
        unsuggested = sum(group.unsuggested for group in self.groups)
        return unsuggested + sum(record is None for _, record in self.trials.values())


def make_plan(manifest: Manifest, records: Records) -> Plan:
    groups = groups_of(manifest.space) if manifest.search else []
    families = {
        name: [
            Configuration.of(setting.params, "evaluate", fresh_seeds(setting.seeds or 0), records)
            for setting in family
        ]
        for name, family in manifest.evaluate.items()
    }
    return Plan([plan_group(manifest, params, records) for params in groups], families)


def plan_group(manifest: Manifest, params: Params, records: Records) -> Group:
    metric = selecting_metric(manifest.metrics, params)
    space = narrowed(manifest.space, params)
    lay_out = _suggested if manifest.search == "optuna" else _grids
    search = lay_out(manifest, space, metric, records)
    ranking = ranked(search.configs, metric)
    settled = not search.unsuggested and not any(config.missing_seeds for config in search.configs)
    winner = ranking[0] if settled and ranking else None
    confirmation = None
    if winner and manifest.confirm:
        confirmation = Configuration.of(
            winner.params, "confirm", fresh_seeds(manifest.confirm), records
        )
    return Group(
        name=group_name(params, manifest.usual),
        params=params,
        space=space,
        metric=metric,
        grids=search.grids,
        configs=search.configs,
        ranking=ranking,
        winner=winner,
        on_edge=search.on_edge,
        confirmation=confirmation,
        unsuggested=search.unsuggested,
        expected=0 if settled else search.unlisted * manifest.seeds + manifest.confirm,
    )


@dataclass(frozen=True)
class _Search:
    """The configurations of a search so far. `unlisted` guesses how many will follow."""

    configs: Sequence[Configuration]
    unlisted: int
    unsuggested: int = 0
    grids: Sequence[Grid] = ()
    on_edge: Sequence[str] = ()


def _suggested(manifest: Manifest, space: Space, _: Metric, records: Records) -> _Search:
    """All that Optuna has proposed within the space; lowering `--trials` discards none."""
    points = [params for params in manifest.suggested if contains(space, params)]
    configs = [
        Configuration.of(point, "search", range(manifest.seeds), records) for point in points
    ]
    lacking = max(0, int(min(manifest.trials, size_of(space, ranges=True))) - len(configs))
    return _Search(configs, unlisted=lacking, unsuggested=lacking)


def _grids(manifest: Manifest, coarse: Space, metric: Metric, records: Records) -> _Search:
    """Grid after grid, for as long as the records settle where the next one lies."""
    refines = manifest.search == "refine"
    grids: list[Grid] = []
    configs: dict[str, Configuration] = {}
    space = coarse
    while True:
        stage: Stage = "fine" if grids else "coarse" if refines else "search"
        listed = [
            Configuration.of(point, stage, range(manifest.seeds), records) for point in space.grid()
        ]
        grids.append(Grid(stage, space, [configs.setdefault(key_of(c.params), c) for c in listed]))
        ranking = ranked(configs.values(), metric)
        best = ranking[0].params if ranking else listed[0].params
        tried = _tried(coarse, best, configs.values())
        on_edge = [n for n in tried if ranking and is_on_edge(coarse.axes[n], tried[n], best[n])]
        settled = not any(config.missing_seeds for config in configs.values())
        goes_on = refines and bool(tried) and (len(grids) == 1 or bool(on_edge))
        if not (settled and ranking and goes_on and len(grids) <= MOST_FINE_GRIDS):
            fine = 3 ** len(tried) - 1 if stage == "coarse" else 0
            return _Search(list(configs.values()), unlisted=fine, grids=grids, on_edge=on_edge)
        windows = {name: window(coarse.axes[name], tried[name], best[name]) for name in tried}
        space = with_values(narrowed(coarse, best), windows)


def group_name(params: Params, usual: Params) -> str:
    """The values that set the group apart. `--set` does not change an existing group's name."""
    parts = [
        value if isinstance(value, str) else f"{name}-{show(value)}"
        for name, value in params.items()
        if name not in usual or usual[name] != value
    ]
    return "-".join(parts) or "all"


def _tried(space: Space, best: Params, configs: Iterable[Configuration]) -> dict[str, set[Value]]:
    """For each axis that can be refined around `best`, the values that it has taken."""
    parents = {parent for axis in space.axes.values() for parent in axis.when}
    configurations = [config.params for config in configs]
    return {
        name: {params[name] for params in configurations if name in params}
        for name, axis in space.axes.items()
        if is_refinable(axis) and name not in parents and matches(best, axis.when)
    }
