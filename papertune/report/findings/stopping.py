"""What early stopping saved."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from papertune.report.wording import listed
from papertune.search.group import Group
from papertune.spec.schedule import Schedule
from papertune.store.records import Record

_FEWEST_TIMED = 3  # with fewer reports, one delay would set the pace


@dataclass(frozen=True)
class Savings:
    """Of a group's trials that reported epochs. `seconds` is an estimate for the `spared` ones."""

    trials: int
    stopped: int
    epochs: int
    spared: int
    seconds: float


def savings_in(group: Group, allowed: int) -> Savings:
    records = [record for config in group.configs for record in config.finished if record.curve]
    stopped = [record for record in records if record.status == "stopped_early"]
    whole = [record for record in records if record.status == "completed"]
    # A program may end by itself, long before the epochs that it is allowed.
    full = round(statistics.fmean(record.epochs for record in whole)) if whole else allowed
    spared = [max(0, full - record.epochs) for record in stopped]
    usual = _usual_pace(whole, stopped)
    seconds = sum((_pace(r) or usual) * left for r, left in zip(stopped, spared, strict=True))
    return Savings(len(records), len(stopped), sum(r.epochs for r in records), sum(spared), seconds)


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
