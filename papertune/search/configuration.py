"""A point of the space with its trials, and how such points are ranked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from papertune.spec.metrics import Metric, Stat
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params, trial_id
from papertune.store.decisions import Dropped
from papertune.store.records import Record, Stage

Records = Mapping[str, Record]


@dataclass(frozen=True)
class Configuration:
    """One configuration on its seeds and folds, with the record of each trial that has run."""

    params: Params
    stage: Stage
    records: Mapping[Slot, Record | None]
    dropped: Dropped | None = None

    @classmethod
    def of(
        cls,
        params: Params,
        stage: Stage,
        slots: Iterable[Slot],
        records: Records,
        dropped: Dropped | None = None,
    ) -> "Configuration":
        """One that was stopped in its first trial needs no other. Nor does a dropped one."""
        found = {slot: records.get(trial_id(params, *slot)) for slot in slots}
        slot, first = next(iter(found.items()), (None, None))
        if slot and first and first.status == "stopped_early":
            return cls(params, stage, {slot: first})
        return cls(params, stage, {s: r for s, r in found.items() if r or not dropped}, dropped)

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(slot.seed for slot in self.records))

    @property
    def missing(self) -> list[Slot]:
        return [slot for slot, record in self.records.items() if record is None]

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.records.values() if record]

    @cached_property
    def status(self) -> str:
        """`completed` if every trial is; else a bad one's, `dropped`, `unfinished` or `not_run`."""
        statuses = {record.status for record in self.finished}
        for status in ("failed", "diverged", "stopped_early"):
            if status in statuses:
                return status
        if self.dropped:
            return "dropped"
        if self.missing:
            return "unfinished" if statuses else "not_run"
        return "completed"

    @property
    def was_cut_short(self) -> bool:
        """By a rule of the search, and not by a fault."""
        return self.status in ("stopped_early", "dropped")

    def seed_by_seed(self) -> list["Configuration"]:
        """It on each of its seeds alone, some of which may have completed though it has not."""
        parts: dict[int, dict[Slot, Record | None]] = {}
        for slot, record in self.records.items():
            parts.setdefault(slot.seed, {})[slot] = record
        return [replace(self, records=records) for records in parts.values()]

    def by_seed(self, metric: str) -> dict[int, float]:
        """Each seed's mean over its folds; empty unless all completed and gave the metric."""
        if self.status != "completed" or any(metric not in r.metrics for r in self.finished):
            return {}
        scores: dict[int, list[float]] = {}
        for record in self.finished:
            scores.setdefault(record.seed, []).append(record.metrics[metric])
        return {seed: fmean(on_folds) for seed, on_folds in scores.items()}

    def by_fold(self, metric: str) -> dict[int, float]:
        """The mean over the seeds, of each fold that has completed on all of them."""
        scores: dict[int, list[float]] = {}
        for record in self.finished:
            if record.status == "completed" and record.fold is not None:
                scores.setdefault(record.fold, []).append(record.metrics[metric])
        seeds = len(self.seeds)
        return {fold: fmean(each) for fold, each in sorted(scores.items()) if len(each) == seeds}

    def stat(self, metric: str) -> Stat | None:
        """Of `by_seed`; None where that is empty."""
        scores = list(self.by_seed(metric).values())
        return Stat.of(scores) if scores else None

    def when_stopped(self, metric: str) -> float | None:
        """The metric of a configuration that was stopped, at its best epoch until then."""
        return self.finished[0].metrics.get(metric) if self.status == "stopped_early" else None


def ranked(configs: Iterable[Configuration], metric: Metric) -> list[Configuration]:
    """The completed configurations, best first. Equal ones keep their order."""
    scored = [(stat.mean, config) for config in configs if (stat := config.stat(metric.name))]
    return [config for _, config in sorted(scored, key=lambda pair: metric.cost(pair[0]))]


def are_settled(configs: Iterable[Configuration]) -> bool:
    """Whether every trial of every one has run."""
    return not any(config.missing for config in configs)
