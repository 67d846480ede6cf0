"""What a search's budget bought: the best score so far, and the tuning curve of random draws."""

from dataclasses import dataclass

import numpy as np

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.stats.tuning_curve import Floats, mean_best, median_best

_MOST_BUDGETS = 200


@dataclass(frozen=True)
class TuningCurve:
    """The best score of so many random configurations, in the tables' units.

    Attributes:
        band: the two ends of the median's band, each infinite where the draws give none.
        unscored: how many diverged or failed. Each counts as the worst that completed.
    """

    budgets: list[int]
    mean: Floats
    median: Floats
    band: tuple[Floats, Floats]
    unscored: int


def tried_in(group: Group) -> list[Configuration]:
    """The configurations that have ended, in the order in which they began."""
    ended = [config for config in group.configs if config.status not in ("not_run", "unfinished")]
    return sorted(ended, key=lambda config: config.finished[0].started)


def best_so_far(group: Group) -> Floats:
    """After each of those; NaN until one has completed."""
    scores = np.array([group.score(config) for config in tried_in(group)])
    return np.asarray((np.fmin if group.metric.goal == "min" else np.fmax).accumulate(scores))


def tuning_curve(snapshot: Snapshot, group: Group) -> TuningCurve | None:
    """None unless the configurations were drawn at random, and none was stopped early."""
    tried = tried_in(group)
    is_random = strategy_of(snapshot.manifest).is_random
    if not is_random or len(group.ranking) < 2 or any(c.status == "stopped_early" for c in tried):
        return None
    sign, unscored = group.metric.cost(1), len(tried) - len(group.ranking)
    costs = [sign * group.score(config) for config in group.ranking]
    costs += [max(costs)] * unscored
    budgets = sorted({round(size) for size in np.geomspace(1, len(tried), _MOST_BUDGETS)})
    median, best_end, worst_end = (sign * each for each in median_best(costs, budgets))
    mean = sign * mean_best(costs, budgets)
    return TuningCurve(budgets, mean, median, (best_end, worst_end), unscored)
