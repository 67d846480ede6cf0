"""The configurations that no other beats on every metric at once."""

from collections.abc import Iterable, Sequence

from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric

Costs = tuple[float, ...]


def front_of(configs: Iterable[Configuration], metrics: Sequence[Metric]) -> list[Configuration]:
    """In order of the first metric, on the means over seeds. Equal configurations all belong."""
    if not metrics:
        return []
    scored = [(costs, config) for config in configs if (costs := costs_on(config, metrics))]
    front: list[tuple[Costs, Configuration]] = []
    # In this order, whatever beats a configuration comes before it.
    for costs, config in sorted(scored, key=lambda pair: pair[0]):
        if not any(_dominates(better, costs) for better, _ in front):
            front.append((costs, config))
    return [config for _, config in front]


def costs_on(config: Configuration, metrics: Sequence[Metric]) -> Costs | None:
    """None unless it completed, with a finite value of each metric."""
    costs = []
    for metric in metrics:
        if (stat := config.stat(metric.name)) is None:
            return None
        costs.append(metric.cost(stat.mean))
    return tuple(costs)


def _dominates(one: Costs, other: Costs) -> bool:
    return one != other and all(mine <= theirs for mine, theirs in zip(one, other, strict=True))
