"""What follows in a group's search once all its listed trials have run."""

from collections.abc import Callable
from dataclasses import replace

from papertune.search.group import Group
from papertune.search.schedulers.builtin import BUILT_IN
from papertune.search.selection.finalists import finalists_of, rival_to_finish
from papertune.search.selection.promotion import to_promote
from papertune.search.selection.winner import winner_of
from papertune.search.strategies import strategy_of
from papertune.spec.spaces.params import trial_id
from papertune.store.decisions import Decision, Halted, Purpose, Resumed
from papertune.store.history import History
from papertune.store.manifest import Manifest
from papertune.store.records import Record

Affords = Callable[[Record], bool]
"""Whether the budget allows a halted trial to train to its end."""


def next_decisions(
    manifest: Manifest, group: Group, history: History, affords: Affords
) -> list[Decision]:
    """The first of these steps that has anything to do. The last always has."""
    if group.finalists:
        return [winner_of(group)]
    course = history.course(group.params)
    return (
        _promotion(manifest, group, history, affords)
        or ([] if course.closed else strategy_of(manifest).extend(group, course))
        or _rival(manifest, group, history, affords)
        or _last_stops(group, history)
        or [finalists_of(group, manifest) or winner_of(group)]
    )


def resumed(record: Record, history: History, purpose: Purpose, reason: str) -> Resumed:
    key, epoch = trial_id(record.params, *record.slot), history.goes_on_from(record)
    return Resumed(trial_id=key, epoch=epoch, purpose=purpose, reason=reason)


def _promotion(
    manifest: Manifest, group: Group, history: History, affords: Affords
) -> list[Decision]:
    """The job's own scheduler is overruled only if it has left no trial to win."""
    if not manifest.schedule or (group.ranking and manifest.schedule.scheduler not in BUILT_IN):
        return []
    reason = "the trials that it lost to are out of the running"
    tried = [config for config in group.configs if not config.missing]
    records = [config.finished[0] for config in to_promote(tried, group.metric)]
    within_budget = records[:1] if manifest.budget else records
    return [resumed(each, history, "promote", reason) for each in within_budget if affords(each)]


def _rival(manifest: Manifest, group: Group, history: History, affords: Affords) -> list[Decision]:
    rival = rival_to_finish(group, manifest.finalists)
    if not rival or not affords(rival.finished[0]):
        return []
    reason = "it was close enough to the leader to be a finalist"
    return [resumed(rival.finished[0], history, "finalist", reason)]


def _last_stops(group: Group, history: History) -> list[Decision]:
    latest = (history.latest.get(trial_id(config.params, 0)) for config in group.configs)
    return [
        replace(halted, kind="stopped", reason=f"paused {halted.reason}; never resumed")
        for halted in latest
        if isinstance(halted, Halted) and halted.kind == "paused"
    ]
