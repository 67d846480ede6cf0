"""How far a search's leader is ahead of the others, those that were stopped early included."""

from collections.abc import Iterable
from dataclasses import dataclass

from papertune.search.configuration import Configuration
from papertune.search.costs import costs_of
from papertune.spec.metrics import Metric
from papertune.spec.reading import whole_if_it_is


@dataclass(frozen=True)
class Rival:
    """A configuration that completed or was stopped, beside the leader.

    Attributes:
        lead: by how much the leader is better, in the metric's own units. It is negative if the
            rival was ahead.
        epoch: where the rival was stopped. Both are then taken at their best until that epoch.
    """

    config: Configuration
    lead: float
    epoch: float | None = None


def rivals_of(
    leader: Configuration, configs: Iterable[Configuration], metric: Metric
) -> list[Rival]:
    """The others among the configurations, the least lead first. The leader has completed."""
    final = leader.stat(metric.name)
    assert final
    leaders_costs = costs_of(leader.finished[0], metric)
    completed, stopped = [], []
    for config in configs:
        if config.params == leader.params:
            continue
        if stat := config.stat(metric.name):
            completed.append(Rival(config, metric.cost(stat.mean) - metric.cost(final.mean)))
        elif (reached := config.when_stopped(metric.name)) is not None:
            epoch = max(costs_of(config.finished[0], metric))
            until_then = [cost for at, cost in leaders_costs.items() if at <= epoch]
            to_beat = min(until_then, default=metric.cost(final.mean))
            stopped.append(Rival(config, metric.cost(reached) - to_beat, whole_if_it_is(epoch)))
    return sorted([*completed, *stopped], key=lambda rival: rival.lead)
