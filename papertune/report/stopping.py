"""What early stopping saved, or what ASHA would have saved in a run that went without it."""

import random
import statistics
from collections.abc import Sequence

from papertune.report.methods import stopping_rule
from papertune.report.replay import replay
from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, metric_heading
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration, in_running_order, ranked
from papertune.search.costs import costs_of
from papertune.search.group import Group
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.params import file_name
from papertune.store.records import Record

_FEWEST_TIMED = 3  # with fewer reports, one delay would set the pace
_ORDERS = 200
_MOST_REPLAYED_TRIALS = 40_000  # over all the orders of one grace period


def stopping_sheets(snapshot: Snapshot) -> list[Sheet]:
    schedule, groups = snapshot.manifest.schedule, snapshot.plan.groups
    if not schedule or not groups or snapshot.manifest.pareto:
        return []
    if schedule.stops_early:
        return [_savings(snapshot, schedule)]
    return [sheet for group in groups if (sheet := _replayed(snapshot, group, schedule))]


def _savings(snapshot: Snapshot, schedule: Schedule) -> Sheet:
    rows = []
    for group in snapshot.plan.groups:
        records = [record for config in group.configs for record in config.finished if record.curve]
        stopped = [record for record in records if record.status == "stopped_early"]
        whole = [record for record in records if record.status == "completed"]
        # A program may end by itself, long before the epochs that it is allowed.
        full = round(statistics.fmean(r.epochs for r in whole)) if whole else schedule.epochs
        spared = [max(0, full - record.epochs) for record in stopped]
        used, saved = sum(record.epochs for record in records), sum(spared)
        usual = _usual_pace(whole, stopped)
        seconds = sum((_pace(r) or usual) * left for r, left in zip(stopped, spared, strict=True))
        counts = (len(records), len(stopped), used, used + saved)
        shares = _percent(saved / max(1, used + saved)), Entry.plain(round(seconds))
        rows.append([Entry.plain(group.name), *map(Entry.plain, counts), *shares])
    labels = ["trials", "stopped", "epochs run", "without stopping", "saved (%)", "seconds saved"]
    notes = [
        f"{stopping_rule(schedule, schedule.rungs)} A whole training has {schedule.epochs} "
        "epochs. The seconds are estimated from the pace of the epochs, "
        "without the trials' start-up.",
        *snapshot.manifest.notes,
    ]
    columns = [Column("group", is_key=True), *map(Column, labels)]
    return Sheet("asha", f"What {schedule.rule} saved", columns, rows, notes)


def _pace(record: Record) -> float | None:
    """Seconds an epoch, from its first to its last; None if it had too few, or does not say."""
    first, last = record.first_epoch_seconds, record.last_epoch_seconds
    if first is None or last is None or len(record.curve) < _FEWEST_TIMED:
        return None
    return (last - first) / (record.curve[-1]["epoch"] - record.curve[0]["epoch"])


def _usual_pace(whole: Sequence[Record], stopped: Sequence[Record]) -> float:
    """For trials without a pace of their own: that of the others.

    Released records have none. There it comes from how much longer a whole trial took than a
    stopped one, in which the start-up cancels out.
    """
    if paces := [pace for record in (*whole, *stopped) if (pace := _pace(record)) is not None]:
        return statistics.median(paces)
    if not whole or not stopped:
        return 0
    # The quickest of each, since a worker's first trial also pays for its imports.
    long, short = (min(records, key=lambda r: r.seconds) for records in (whole, stopped))
    return max(0, long.seconds - short.seconds) / max(1, long.epochs - short.epochs)


def _replayed(snapshot: Snapshot, group: Group, schedule: Schedule) -> Sheet | None:
    """A row for each of several grace periods."""
    arrivals = group.configs
    if group.grids:
        arrivals = in_running_order(arrivals, snapshot.manifest.search_seed)
    configs = [
        config for config in arrivals if config.status == "completed" and config.finished[0].curve
    ]
    if not group.winner or len(configs) < 2 or schedule.epochs < 2:
        return None
    metric, best = group.metric, group.winner.stat(group.metric.name)
    curves = [costs_of(config.finished[0], metric) for config in configs]
    count = max(1, min(_ORDERS, _MOST_REPLAYED_TRIALS // len(configs)))
    places = range(len(configs))
    orders = [random.Random(seed).sample(places, len(configs)) for seed in range(1, count + 1)]

    def outcome(order: Sequence[int], grace: int) -> tuple[float, Configuration]:
        """The share of the epochs used, and the winner."""
        ends = replay([curves[place] for place in order], schedule.epochs, grace)
        kept = [configs[at] for at, end in zip(order, ends, strict=True) if end >= max(curves[at])]
        survivor = group.winner if group.winner in kept else ranked(kept, metric)[0]
        assert survivor
        return sum(ends) / sum(map(max, curves)), survivor

    def loss(config: Configuration) -> float:
        stat = config.stat(metric.name)
        assert stat
        assert best
        return abs(stat.mean - best.mean)

    rows = []
    for grace in _graces(schedule):
        used, winner = outcome(places, grace)
        stat, shuffled = winner.stat(metric.name), [outcome(order, grace) for order in orders]
        assert stat
        mean_loss = statistics.fmean(loss(config) for _, config in shuffled) * metric.scale
        rows.append(
            [
                Entry.plain(grace),
                _percent(used),
                Entry.plain("yes" if winner is group.winner else "no"),
                Entry.measured(stat, metric),
                _percent(statistics.fmean(share for share, _ in shuffled)),
                _percent(statistics.fmean(config is group.winner for _, config in shuffled)),
                Entry.number(mean_loss, metric.percent),
            ]
        )
    own = ["epochs used (%)", "winner survives", metric_heading(metric)]
    others = ["epochs used (%)", "winner survives (%)", "score lost"]
    columns = [
        Column("grace", is_key=True),
        *(Column(label, "in this run's order") for label in own),
        *(Column(label, f"mean of {count} random orders") for label in others),
    ]
    notes = [
        f"ASHA's rule, applied to the first seed's full curves, one trial after another. This "
        f"run's grace period would be {schedule.grace}.",
        SEARCH_NOTE,
        *snapshot.manifest.notes,
    ]
    name = file_name(f"asha-replay-{group.name}")
    return Sheet(name, snapshot.titled("ASHA replayed", group), columns, rows, notes)


def _graces(schedule: Schedule) -> list[int]:
    shares = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
    return sorted({schedule.grace, *(max(1, round(share * schedule.epochs)) for share in shares)})


def _percent(share: float) -> Entry:
    return Entry(f"{100 * share:.0f}", round(100 * share, 2))
