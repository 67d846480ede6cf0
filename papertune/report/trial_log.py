"""What `papertune logs` shows."""

import re

from papertune.report.redaction import secrets_of
from papertune.report.snapshot import Snapshot
from papertune.spec.errors import InputError
from papertune.spec.spaces.params import show_all
from papertune.store.logs import LAST_PRINTED, read_log

_QUOTED_LOG = re.compile(rf"^{re.escape(LAST_PRINTED)}\n(?:  .*\n)*", re.MULTILINE)


def trial_log(snapshot: Snapshot, wanted: str | None) -> str:
    """A heading, what the trial printed, and its error if it has one."""
    records = {record.trial_id: record for record in snapshot.records.values()}
    trial_id = _last_failure(snapshot) if wanted is None else find_trial(snapshot, wanted)
    record = records.get(trial_id) or snapshot.folder.progress(trial_id)
    status = records[trial_id].status if trial_id in records else "unfinished"
    heading = f"Trial {trial_id}: {status}"
    if record:
        heading += f", with {show_all(record.params)}, {record.slot}"
    if halt := snapshot.halt(trial_id):
        heading += f"\nIt was {halt}."
    printed = read_log(snapshot.folder.log(trial_id)).rstrip()
    error = record.error.strip() if record else ""
    if printed:
        error = _QUOTED_LOG.sub("", error)
    whole = "\n".join([heading, printed or "(It printed nothing.)", error]).rstrip() + "\n"
    return secrets_of(snapshot).mask(whole)


def _last_failure(snapshot: Snapshot) -> str:
    for status in ("failed", "diverged"):
        if records := [r for r in snapshot.records.values() if r.status == status]:
            return max(reversed(records), key=lambda r: r.started + r.seconds).trial_id
    raise InputError(
        f"{snapshot.folder.path}: no trial has failed. Name one by its trial_id in trials.csv"
    )


def find_trial(snapshot: Snapshot, start: str) -> str:
    known = {*snapshot.plan.trials, *(record.trial_id for record in snapshot.records.values())}
    found = sorted(trial_id for trial_id in known if trial_id.startswith(start.lower()))
    if not found:
        raise InputError(f"{snapshot.folder.path}: has no trial {start!r}. trials.csv lists them")
    if len(found) > 1:
        raise InputError(f"{len(found)} trials begin with {start!r}, such as {found[0]}: give more")
    return found[0]
