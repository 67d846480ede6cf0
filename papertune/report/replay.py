"""What the published ASHA would have done to some full curves.

It stands apart from the runner's schedulers, so that changing one of them changes no report.
"""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Sequence

from papertune.search.costs import Costs, cost_at

_REDUCTION = 3


def replay(curves: Sequence[Costs], epochs: int, grace: int) -> list[int]:
    """The epoch at which each trial would end, had they run one after another."""
    earlier: dict[int, list[float]] = defaultdict(list)
    ends = []
    for costs in curves:
        rung, end = grace, max(costs)
        while rung <= end and (epoch := min(at for at in costs if at >= rung)) < epochs:
            cost = cost_at(costs, rung)
            if earlier[rung] and cost > _cutoff(earlier[rung]):
                end = epoch
            insort(earlier[rung], cost)
            rung *= _REDUCTION
        ends.append(math.ceil(end))
    return ends


def _cutoff(ordered: Sequence[float]) -> float:
    """The end of the best third. numpy's quantile would sort them again, a million times."""
    below, part = divmod((len(ordered) - 1) / _REDUCTION, 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + part * (high - low)
