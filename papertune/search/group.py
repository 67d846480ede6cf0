"""One group's search, as far as it has come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.search.configuration import Configuration, ranked
from papertune.spec.metrics import Metric
from papertune.spec.params import Params
from papertune.spec.space import Space
from papertune.store.records import Record, Stage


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
        grids: none for a search that draws its configurations.
        configs: the distinct configurations listed so far.
        ranking: those that completed, best first.
        winner: the best, once the search has ended.
        on_edge: the axes on which the leader is the outermost value tried, short of a limit.
        confirmation: the winner on fresh seeds.
        unsuggested: the configurations that a sampler has yet to propose.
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

    @property
    def model_trial(self) -> Record | None:
        """The trial whose model stands for the group: a first seed, never the best on test data."""
        for config in (self.confirmation, self.winner):
            if config and config.status == "completed":
                return config.finished[0]
        return None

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
