"""What early stopping saved, or what the published ASHA would have saved of a search's full curves.

That replay stands apart from the runner's schedulers, so that changing one changes no report.
"""

import math
import random
import re
import statistics
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from papertune.report.wording import listed
from papertune.search.configuration import Configuration
from papertune.search.costs import Costs, costs_of
from papertune.search.group import Group
from papertune.spec.metrics import Stat
from papertune.spec.schedule import Schedule
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_FEWEST_TIMED = 3  # with fewer reports, one delay would set the pace
_REDUCTION = 3
_GRACE_SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_ORDERS = 200
_MOST_REPLAYED_TRIALS = 40_000  # over all the orders of one grace period


@dataclass(frozen=True)
class Savings:
    """Of a group's trials that reported epochs. `seconds` is an estimate for the `spared` ones."""

    trials: int
    stopped: int
    epochs: int
    spared: int
    seconds: float


def savings_in(group: Group, allowed: int, repeated: Mapping[str, float]) -> Savings:
    """`repeated` has the epochs that resumed trials trained twice, which count against it."""
    records = [record for config in group.configs for record in config.finished if record.curve]
    stopped = [record for record in records if record.status == "stopped_early"]
    whole = [record for record in records if record.status == "completed"]
    # A program may end by itself, long before the epochs that it is allowed.
    full = round(statistics.fmean(record.epochs for record in whole)) if whole else allowed
    spared = [max(0, full - record.epochs) for record in stopped]
    usual = _usual_pace(whole, stopped)
    seconds = sum((_pace(r) or usual) * left for r, left in zip(stopped, spared, strict=True))
    twice = round(sum(repeated.get(record.trial_id, 0) for record in records))
    epochs, seconds = sum(r.epochs for r in records) + twice, seconds - twice * usual
    return Savings(len(records), len(stopped), epochs, sum(spared) - twice, seconds)


@dataclass(frozen=True)
class Doubt:
    """A stopped trial, and the chance that the runner gave it of ending ahead of the winner."""

    config: Configuration
    record: Record
    chance: float


def doubts_in(group: Group) -> list[Doubt]:
    """The likeliest first."""
    stopped = {c.finished[0].trial_id: c for c in group.configs if c.status == "stopped_early"}
    chances = [(stopped[key], chance) for key, chance in group.chances.items() if key in stopped]
    return [Doubt(config, config.finished[0], chance) for config, chance in chances]


def finishing_command(manifest: Manifest, doubts: Sequence[Doubt]) -> str:
    """The folder's last command, with `--finish`. A sweep's program follows the flags."""
    flags, dashes, program = manifest.invocations[-1].command.partition(" -- ")
    flags = re.sub(r" --rerun\b| --finish[ =]\S+", "", flags)
    return f"{flags} --finish {','.join(d.record.trial_id for d in doubts)}{dashes}{program}"


def _pace(record: Record) -> float | None:
    """Seconds an epoch, from its first to its last; None if it had too few, or does not say."""
    first, last = record.first_epoch_seconds, record.last_epoch_seconds
    if first is None or last is None or len(record.curve) < _FEWEST_TIMED:
        return None
    return (last - first) / (record.curve[-1]["epoch"] - record.curve[0]["epoch"])


def _usual_pace(whole: Sequence[Record], stopped: Sequence[Record]) -> float:
    """For trials without a pace of their own: that of the others.

    Where none has, it comes from how much longer a whole trial took than a
    stopped one, in which the start-up cancels out.
    """
    if paces := [pace for record in (*whole, *stopped) if (pace := _pace(record)) is not None]:
        return statistics.median(paces)
    if not whole or not stopped:
        return 0
    # The quickest of each, since a worker's first trial also pays for its imports.
    long, short = (min(records, key=lambda r: r.seconds) for records in (whole, stopped))
    return max(0, long.seconds - short.seconds) / max(1, long.epochs - short.epochs)


def stopping_rule(schedule: Schedule, rungs: Sequence[int]) -> str:
    if not rungs:
        return f"{schedule.method[0].upper()}{schedule.method[1:]}."
    return f"After {'epoch' if len(rungs) == 1 else 'epochs'} {listed(rungs)}, {schedule.method}."


@dataclass(frozen=True)
class Outcome:
    """Of one order of the trials.

    Attributes:
        used: the share of the epochs.
        survives: the winner is not stopped.
        best: its score, or else that of the best that is not stopped.
    """

    used: float
    survives: bool
    best: Stat


def replays_of(manifest: Manifest, group: Group) -> dict[int, list[Outcome]]:
    """For several grace periods: the outcome in this run's order, and then in random ones."""
    schedule, metric = manifest.schedule, group.metric
    if not schedule or schedule.stops_early or schedule.epochs < 2 or manifest.pareto:
        return {}
    if manifest.folds:  # the first fold's curves say too little of the mean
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
