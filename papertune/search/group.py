"""One group's search, as far as it has come."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from papertune.search.configuration import Configuration, ranked
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import Params, key_of, trial_id, varying
from papertune.spec.spaces.space import Space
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
        ranking: those that completed, best first; finalists by their means.
        finalists: under `--finalists`, the leaders on more seeds, once every other trial has run.
        closed_because: the limit that ended its search, if one did.
        skipped: the configurations that it then left unfinished.
        chances: of the stopped trials that were likeliest to beat the winner, by id.
        has_ended: its winner has been chosen, or it is known to have none.
        winner: the best, once the search has ended.
        on_edge: the axes on which the leader lies at an edge that could be moved.
        confirmation: the winner on fresh seeds.
        objectives: the metrics of `--pareto`; none in a search for one winner.
        front: the configurations that no other beats on all of those.
        front_confirmations: each of these on fresh seeds, once the search has ended.
        unsuggested: the configurations that a sampler has yet to propose.
    """

    name: str
    params: Params
    space: Space
    metric: Metric
    grids: Sequence[Grid]
    configs: Sequence[Configuration]
    ranking: Sequence[Configuration]
    has_ended: bool
    winner: Configuration | None
    on_edge: Sequence[str]
    confirmation: Configuration | None
    unsuggested: int
    closed_because: str = ""
    skipped: Sequence[Configuration] = ()
    chances: Mapping[str, float] = field(default_factory=dict)
    finalists: Sequence[Configuration] = ()
    objectives: Sequence[Metric] = ()
    front: Sequence[Configuration] = ()
    front_confirmations: Sequence[Configuration] = ()

    @property
    def all_configs(self) -> list[Configuration]:
        confirmations = [self.confirmation, *self.front_confirmations] if self.confirmation else []
        distinct = {key_of(each.params): each for each in confirmations}
        return [*self.without_skipped(self.configs), *self.finalists, *distinct.values()]

    def without_skipped(self, configs: Sequence[Configuration]) -> list[Configuration]:
        skipped = set(map(id, self.skipped))
        return [config for config in configs if id(config) not in skipped]

    def in_running_order(self, seed: int) -> Sequence[Configuration]:
        """Each grid is shuffled, since ASHA never stops trials that arrive in improving order."""
        shuffled = (random.Random(seed).sample(g.configs, len(g.configs)) for g in self.grids)
        return list({id(c): c for grid in shuffled for c in grid}.values()) or self.configs

    def searched_in(self, config: Configuration) -> Params:
        """Its values of the parameters that vary in the group; all of them if none does."""
        names = varying(each.params for each in self.configs)
        return {n: config.params[n] for n in names if n in config.params} or config.params

    def confirmation_of(self, config: Configuration) -> Configuration | None:
        """That of a point of the front."""
        return next((c for c in self.front_confirmations if c.params == config.params), None)

    @property
    def model_trial(self) -> Record | None:
        """The trial whose model stands for the group."""
        return _model_trial(self.confirmation, self.winner)

    def front_model(self, config: Configuration) -> tuple[str, Record | None]:
        """The name that a point's model is saved under, and the trial that it comes from."""
        name = f"{self.name}-front-{trial_id(config.params, 0)[:8]}"
        return name, _model_trial(self.confirmation_of(config), config) if self.winner else None

    def score(self, config: Configuration) -> float:
        """The selecting metric in the tables' units; NaN unless the configuration completed."""
        stat = config.stat(self.metric.name)
        return stat.mean * self.metric.scale if stat else math.nan

    def score_when_stopped(self, config: Configuration) -> float:
        """As `score`, for a configuration that was stopped; NaN for any other."""
        value = config.when_stopped(self.metric.name)
        return math.nan if value is None else value * self.metric.scale

    def chosen_among(self, configs: Sequence[Configuration]) -> Configuration:
        """As `best_of`, but finalists stand in the order of their means, so the winner is first."""
        among = set(map(id, configs))
        return next((c for c in self.ranking if id(c) in among), None) or self.best_of(configs)

    def best_of(self, configs: Sequence[Configuration]) -> Configuration:
        """The best that completed; failing that, the best of those that ran longest."""

        def standing(config: Configuration) -> tuple[int, float]:
            return -config.finished[0].epochs, self.metric.cost(self.score_when_stopped(config))

        stopped = sorted(
            (config for config in configs if config.status == "stopped_early"), key=standing
        )
        return (ranked(configs, self.metric) or stopped or configs)[0]


def _model_trial(*configs: Configuration | None) -> Record | None:
    """A first seed and fold, never the best on test data."""
    for config in configs:
        if config and config.status == "completed":
            return config.finished[0]
    return None
