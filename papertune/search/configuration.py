"""A point of the space with its trials, and how such points are ranked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import Params, trial_id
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
        """One that was stopped on its first seed needs no other."""
        found = {seed: records.get(trial_id(params, seed)) for seed in seeds}
        first = found.get(0)
        return cls(
            params, stage, {0: first} if first and first.status == "stopped_early" else found
        )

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

    def by_seed(self, metric: str) -> dict[int, float]:
        """Each seed's score; empty unless all of them completed and gave the metric."""
        if self.status != "completed" or any(metric not in r.metrics for r in self.finished):
            return {}
        return {record.seed: record.metrics[metric] for record in self.finished}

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
    """Whether every seed of every one has run."""
    return not any(config.missing_seeds for config in configs)
