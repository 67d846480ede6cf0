"""The budget of a job that trains in epochs, and ASHA replayed on finished curves.

Running trials are stopped by Ray's own scheduler. The replay applies the same rule without Ray.
"""

from bisect import insort
from collections.abc import Mapping, Sequence

from papertune.spec.schedule import Schedule


def replay(curves: Sequence[Mapping[int, float]], schedule: Schedule) -> list[int]:
    """The epoch at which each trial would end, had they run one after another under ASHA.

    Args:
        curves: each trial's cost, lower for better, by epoch. ASHA sees the best so far.
    """
    recorded: dict[int, list[float]] = {rung: [] for rung in schedule.rungs}
    ends = []
    for curve in curves:
        ends.append(max(curve))
        for rung, earlier in recorded.items():
            epoch = min((epoch for epoch in curve if epoch >= rung), default=None)
            if epoch is None or epoch >= schedule.epochs:
                break
            cost = min(cost for at, cost in curve.items() if at <= epoch)
            stops = bool(earlier) and cost > _quantile(earlier, 1 / schedule.reduction)
            insort(earlier, cost)
            if stops:
                ends[-1] = epoch
                break
    return ends


def _quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolated, and nudged up so that rounding never stops a trial that ties with it."""
    below, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + part * (high - low) + 1e-12
