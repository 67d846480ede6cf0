"""What the published ASHA would have done to the full curves of a search that stopped none.

It stands apart from the runner's schedulers, so that changing one of them changes no report.
"""

import math
import random
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from papertune.search.costs import Costs, costs_of
from papertune.search.group import Group
from papertune.spec.metrics import Stat
from papertune.store.manifest import Manifest

_REDUCTION = 3
_GRACE_SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_ORDERS = 200
_MOST_REPLAYED_TRIALS = 40_000  # over all the orders of one grace period


@dataclass(frozen=True)
class Outcome:
    """Of one order of the trials.

    Attributes:
        used: the share of the epochs.
        best: the score of the winner, or else of the best that was not stopped.
    """

    used: float
    winner_survives: bool
    best: Stat


def replays_of(manifest: Manifest, group: Group) -> dict[int, list[Outcome]]:
    """For several grace periods: the outcome in this run's order, and then in random ones."""
    schedule, metric = manifest.schedule, group.metric
    if not schedule or schedule.stops_early or schedule.epochs < 2 or manifest.pareto:
        return {}
    configs = group.in_running_order(manifest.search_seed)
    scored = [(c, stat) for c in configs if (stat := c.stat(metric.name)) and c.finished[0].curve]
    if not group.winner or len(scored) < 2:
        return {}
    curves = [costs_of(config.finished[0], metric) for config, _ in scored]
    lengths, places = [max(costs) for costs in curves], range(len(curves))
    count = max(1, min(_ORDERS, _MOST_REPLAYED_TRIALS // len(curves)))
    orders = [places, *(random.Random(n + 1).sample(places, len(curves)) for n in range(count))]

    def outcome(order: Sequence[int], ends: Sequence[int]) -> Outcome:
        kept = [scored[at] for at, end in zip(order, ends, strict=True) if end >= lengths[at]]
        best, stat = min(kept, key=lambda c: (c[0] is not group.winner, metric.cost(c[1].mean)))
        return Outcome(sum(ends) / sum(lengths), best is group.winner, stat)

    graces = {schedule.grace, *(max(1, round(share * schedule.epochs)) for share in _GRACE_SHARES)}
    return {
        grace: list(map(outcome, orders, replay(curves, schedule.epochs, grace, orders)))
        for grace in sorted(graces)
    }


def replay(
    curves: Sequence[Costs], epochs: int, grace: int, orders: Iterable[Sequence[int]]
) -> Iterator[list[int]]:
    """For each order, the epoch at which each trial in it would end, run one after another."""
    courses = [(list(_at_rungs(costs, epochs, grace)), max(costs)) for costs in curves]
    for order in orders:
        earlier: dict[int, list[float]] = defaultdict(list)
        ends = []
        for rungs, end in (courses[place] for place in order):
            for rung, epoch, cost in rungs:
                if rung <= end:
                    if earlier[rung] and cost > _cutoff(earlier[rung]):
                        end = epoch
                    insort(earlier[rung], cost)
            ends.append(math.ceil(end))
        yield ends


def _at_rungs(costs: Costs, epochs: int, rung: int) -> Iterator[tuple[int, float, float]]:
    """Each rung, the epoch of the first report at or after it, and the best cost until then."""
    while (epoch := min((at for at in costs if at >= rung), default=epochs)) < epochs:
        yield rung, epoch, min(cost for at, cost in costs.items() if at <= epoch)
        rung *= _REDUCTION


def _cutoff(ordered: Sequence[float]) -> float:
    """The end of the best third. numpy's quantile would sort them again, a million times."""
    below, part = divmod((len(ordered) - 1) / _REDUCTION, 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + part * (high - low)
