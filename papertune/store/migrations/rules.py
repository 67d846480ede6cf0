"""What a run of format 1 or 2 decided, which its readers worked out from the records each time.

These are the rules of those formats, and must never follow a change to `search`. Draws and fine
grids come from `spec.spaces`, where the tests of released folders hold them still.
"""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.seeds import FIRST_FRESH_SEED
from papertune.spec.spaces import space as spaces
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.params import Params, key_of, matches, trial_id
from papertune.spec.spaces.windows import is_on_edge, is_refinable, window
from papertune.store.decisions import (
    Decision,
    Finalists,
    GridProposed,
    Halted,
    Opened,
    Proposed,
    Terms,
    Winner,
)
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_REASON = "converted from an earlier format"
_MOST_FINE_GRIDS = 3


def decisions_of(
    manifest: Manifest,
    records: Mapping[str, Record],
    suggested: Sequence[Params],
    *,
    promotes: bool,
) -> list[Decision]:
    """The log that the run would have written.

    Args:
        suggested: all that Optuna ever proposed. It is withdrawn if the search is now another.
        promotes: a stopped trial had to train on once those that beat it were out of the running.
    """
    groups = spaces.groups_of(manifest.space) if manifest.search else []
    withdraws = bool(suggested) and manifest.search != "optuna"
    opened = [
        Opened(group=group, terms=Terms.of(manifest, group), withdraws=withdraws, reason=_REASON)
        for group in groups
    ]
    proposed = []
    for params in suggested:  # which of Optuna's samplers made each was not kept
        group: Params = {name: params[name] for name in manifest.space.group_by if name in params}
        proposed.append(Proposed(group=group, params=params, sampler="optuna", reason=_REASON))
    log: list[Decision] = [*proposed, *opened] if withdraws else [*opened, *proposed]
    log += [
        Halted(kind="stopped", trial_id=key, epoch=record.epochs, is_final=True, reason=_REASON)
        for key, record in records.items()
        if record.status == "stopped_early"
    ]
    for group in groups:
        metric = selecting_metric(manifest.metrics, group)
        log += _Search(manifest, records, group, metric, promotes).decisions(suggested)
    return log


@dataclass(frozen=True)
class _Search:
    """One group's."""

    manifest: Manifest
    records: Mapping[str, Record]
    group: Params
    metric: Metric
    promotes: bool

    def decisions(self, suggested: Sequence[Params]) -> Iterator[Decision]:
        manifest, group = self.manifest, self.group
        space = spaces.narrowed(manifest.space, group)
        configs: list[Params]
        wanted = 0
        if manifest.search in ("optuna", "random"):
            wanted = int(min(manifest.trials, spaces.size_of(space, ranges=True)))
        if manifest.search == "optuna":
            configs = [params for params in suggested if spaces.contains(space, params)]
        elif manifest.search == "random":
            configs = list(islice(distinct_draws(space, manifest.search_seed, set()), wanted))
            for params in configs:
                yield Proposed(group=group, params=params, sampler="random", reason=_REASON)
        elif manifest.search == "refine":
            yield GridProposed(group=group, stage="coarse", reason=_REASON)
            fine_grids, configs = self._refined(space)
            yield from fine_grids
        else:
            yield GridProposed(group=group, stage="search", reason=_REASON)
            configs = list(space.grid())
        if len(configs) >= wanted and self._is_decided(configs):
            yield from self._ending(configs)

    def _refined(self, space: spaces.Space) -> tuple[list[GridProposed], list[Params]]:
        """A fine grid around the best point, and more while that point stays on an edge."""
        grids: list[GridProposed] = []
        configs: list[Params] = list(space.grid())
        fixed = {*spaces.parents_in(space), *space.group_by}
        while len(grids) < _MOST_FINE_GRIDS and self._is_decided(configs):
            if not (ranking := self._ranked(configs, self.manifest.seeds)):
                break
            best = ranking[0]
            around = {
                name: (axis, {params[name] for params in configs if name in params}, best[name])
                for name, axis in space.axes.items()
                if is_refinable(axis) and name not in fixed and matches(best, axis.when)
            }
            if not around or (grids and not any(is_on_edge(*each) for each in around.values())):
                break
            values = {name: window(*each) for name, each in around.items()}
            grids.append(
                GridProposed(
                    group=self.group, stage="fine", centre=best, values=values, reason=_REASON
                )
            )
            known = set(map(key_of, configs))
            fine = spaces.with_values(spaces.narrowed(space, best), values)
            configs += [params for params in fine.grid() if key_of(params) not in known]
        return grids, configs

    def _ending(self, configs: Sequence[Params]) -> Iterator[Finalists | Winner]:
        front, seeds = self._front(configs), self.manifest.seeds
        # Of two that tie on the selecting metric, the one on the front leads.
        ranking = self._ranked(sorted(configs, key=lambda params: params not in front), seeds)
        podium, leaders = ranking[:1], ranking[: self.manifest.finalists]
        if len(leaders) > 1:
            seeds = min(3 * seeds, FIRST_FRESH_SEED)
            yield Finalists(group=self.group, configs=leaders, seeds=seeds, reason=_REASON)
            if not self._have_run(leaders, seeds):
                return
            podium = self._ranked(leaders, seeds) or podium
        yield Winner(group=self.group, podium=podium, front=front, reason=_REASON)

    def _front(self, configs: Sequence[Params]) -> list[Params]:
        """Those that no other beats on every metric of `--pareto`, in order of the first."""
        by_name = {metric.name: metric for metric in self.manifest.metrics}
        metrics = [by_name[name] for name in self.manifest.pareto]
        front: list[tuple[list[float], Params]] = []
        for costs, params in self._scored(configs, self.manifest.seeds, metrics) if metrics else ():
            if not any(c != costs and all(map(float.__le__, c, costs)) for c, _ in front):
                front.append((costs, params))
        return [params for _, params in front]

    def _is_decided(self, configs: Sequence[Params]) -> bool:
        have_run = self._have_run(configs, self.manifest.seeds)
        return have_run and not (self.promotes and self._awaits_promotion(configs))

    def _awaits_promotion(self, configs: Sequence[Params]) -> bool:
        """Whether a trial was stopped at an epoch where it led all that went further."""
        trials = [self.records[trial_id(params, 0)] for params in configs]
        stopped = [record for record in trials if record.status == "stopped_early"]
        if all(record.status != "completed" for record in trials):
            return bool(stopped)
        for epoch in {record.epochs for record in stopped}:
            # The best there; of two that tie, one that was not stopped there.
            _, is_stopped = min(
                (self._cost_at(r, epoch), r.status == "stopped_early" and r.epochs == epoch)
                for r in trials
                if r.epochs >= epoch
            )
            if is_stopped:
                return True
        return False

    def _cost_at(self, record: Record, epoch: int) -> float:
        """The best until its first report at or after that epoch."""
        last = min(point["epoch"] for point in record.curve if point["epoch"] >= epoch)
        points = [point for point in record.curve if point["epoch"] <= last]
        return min(self.metric.cost(point[self.metric.name]) for point in points)

    def _have_run(self, configs: Sequence[Params], seeds: int) -> bool:
        return all(trial_id(p, seed) in self.records for p in configs for seed in range(seeds))

    def _ranked(self, configs: Sequence[Params], seeds: int) -> list[Params]:
        return [params for _, params in self._scored(configs, seeds, [self.metric])]

    def _scored(
        self, configs: Sequence[Params], seeds: int, metrics: Sequence[Metric]
    ) -> list[tuple[list[float], Params]]:
        """Those that completed on every seed, best first, with their mean costs."""
        scored = []
        for params in configs:
            trials = [self.records[trial_id(params, seed)] for seed in range(seeds)]
            if all(
                r.status == "completed" and m.name in r.metrics for r in trials for m in metrics
            ):
                means = [
                    m.cost(statistics.fmean(r.metrics[m.name] for r in trials)) for m in metrics
                ]
                scored.append((means, params))
        return sorted(scored, key=lambda pair: pair[0])
