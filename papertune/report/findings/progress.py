"""What a search's budget bought, and whether more would pay."""

from dataclasses import dataclass

import numpy as np

from papertune.console import count_of
from papertune.report.findings.noise import by_chance
from papertune.report.snapshot import Snapshot
from papertune.report.wording import show_gap
from papertune.search.configuration import Configuration
from papertune.search.group import Group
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
    """None unless the configurations were drawn at random, and none was stopped or dropped."""
    tried = tried_in(group)
    is_random = snapshot.manifest.search == "random"
    if not is_random or len(group.ranking) < 2 or any(config.was_cut_short for config in tried):
        return None
    sign, unscored = group.metric.cost(1), len(tried) - len(group.ranking)
    costs = [sign * group.score(config) for config in group.ranking]
    costs += [max(costs)] * unscored
    budgets = sorted({round(size) for size in np.geomspace(1, len(tried), _MOST_BUDGETS)})
    median, best_end, worst_end = (sign * each for each in median_best(costs, budgets))
    mean = sign * mean_best(costs, budgets)
    return TuningCurve(budgets, mean, median, (best_end, worst_end), unscored)


def edge_finding(group: Group) -> str:
    names = ", ".join(group.on_edge)
    return names and (
        f"The optimum lies on the edge of the values tried for {names}; "
        "a better one may lie beyond."
    )


def next_step(snapshot: Snapshot, group: Group) -> list[str]:
    """A short answer, and then the sentences that support it."""
    if not group.winner:
        return ["Go on", "The search is unfinished. Run its command again to continue."]
    gains, progress = False, "Every grid point has been tried."
    if snapshot.manifest.draws:
        gains, progress = _late_progress(group)
    elif group.closed_because:
        gains, progress = True, "A limit ended it before every grid point had been tried."
    if group.on_edge:
        return [f"Widen {', '.join(group.on_edge)}", edge_finding(group), progress]
    inside = "No winning value lies at an edge that could be moved."
    if any(config.status == "failed" for config in group.configs):
        return ["Try the failed trials again", "One of them may be better.", inside]
    return ["More trials may pay" if gains else "No sign that more would pay", progress, inside]


def _late_progress(group: Group) -> tuple[bool, str]:
    """Whether the search's second half gained more than chance would, and a sentence on it."""
    best = best_so_far(group) / group.metric.scale
    half = len(best) // 2
    if not half or np.isnan(best[half - 1]):
        return True, "No configuration completed before the search's second half."
    gain, last = abs(best[-1] - best[half - 1]), count_of(len(best) - half, "configuration")
    gained = f"gained {show_gap(gain, group.metric)}" if gain else "found nothing better"
    return bool(gain > by_chance(group)), f"The last {last.removeprefix('1 ')} {gained}."
