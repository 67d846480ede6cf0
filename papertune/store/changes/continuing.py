"""Whether a command may add to the trials in a folder, and what becomes of them if not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from papertune.spec.errors import InputError
from papertune.spec.flags.controls import OnChange
from papertune.spec.spaces.params import key_of
from papertune.spec.spaces.space import groups_of
from papertune.store.changes import differences
from papertune.store.changes.observed import Note, Observed
from papertune.store.changes.set_aside import next_place, set_aside, was_cut_short
from papertune.store.checkpoints import Checkpoints
from papertune.store.decisions import Decision, Opened, encode_decisions
from papertune.store.files import Appender
from papertune.store.folder import Contents, Folder
from papertune.store.history import History, openings
from papertune.store.manifest import Manifest, write_manifest
from papertune.store.records import NO_METRIC, UNREADABLE, Record, encode

_RERUN_GOES_ON = "--rerun: the last one did not finish and nothing has changed, so it continues."


@dataclass(frozen=True)
class Continuation:
    """How a command goes on from what a folder holds. Nothing is written until `apply`.

    Attributes:
        manifest: what the folder's manifest becomes.
        records: the trials that still count, by id.
        decisions: the folder's log so far.
        observed: what they have read; None for a job whose version stands for that.
        read_again: those of the records that are new readings of their trials' output.
        set_aside: where the old trials go, under `--rerun`.
        changes: why they go there, if it is for a change.
        drops_unfinished: interrupted trials must start afresh, since the job has changed.
        is_afresh: none of the folder's trials has a result that counts.
        notes: to be said before the command starts.
    """

    manifest: Manifest
    records: dict[str, Record]
    observed: Observed | None = None
    decisions: Sequence[Decision] = ()
    read_again: Sequence[Record] = ()
    set_aside: Path | None = None
    changes: Sequence[str] = ()
    drops_unfinished: bool = False
    is_afresh: bool = False
    notes: Sequence[str] = ()

    @cached_property
    def _openings(self) -> list[Opened]:
        history = History(self.decisions)
        return openings(self.manifest, history, has_new_scores=bool(self.read_again))

    @property
    def contents(self) -> Contents:
        """What the folder holds after `apply`."""
        return Contents(self.manifest, self.records, [*self.decisions, *self._openings])

    def apply(self, folder: Folder, mentioned: Sequence[Note] = ()) -> None:
        """The folder's lock must be held. `mentioned` is what its trials are known to read."""
        if self.set_aside:
            set_aside(folder, self.set_aside)
        elif folder.manifest.exists():
            folder.upgrade()
        else:  # first, since without it the folder is no run's
            write_manifest(folder.manifest, self.manifest)
        if self.drops_unfinished:
            Checkpoints(folder).drop_unfinished(self.records.values())
            finished = (r.trial_id for r in self.records.values() if r.status != "failed")
            transcripts = set((folder.path / "transcripts").glob("*"))
            for transcript in transcripts - set(map(folder.transcript, finished)):
                transcript.unlink()
        Appender(folder.decisions).append(encode_decisions(self._openings))
        if self.read_again:
            Appender(folder.records).append(b"".join(map(encode, self.read_again)))
        write_manifest(folder.manifest, self.manifest)
        if self.observed:
            self.observed.begin(mentioned, afresh=self.is_afresh)


def continuation(
    folder: Folder,
    new: Manifest,
    on_change: OnChange,
    observed: Observed | None,
    read_again: Callable[[Mapping[str, Record]], dict[str, Record]],
) -> Continuation:
    """Compare the job with the one that wrote the folder.

    Args:
        read_again: gives the records that come out differently with the job's metrics.

    Raises:
        InputError: their trials would not be comparable, and no flag says what to do.
    """
    new = replace(new, is_unfinished_rerun=on_change == "rerun")
    old = folder.existing_manifest()
    if old is None:
        return Continuation(new, {}, observed)
    if old.job != new.job:
        raise InputError(
            f"{folder.path} holds another run: its job is {old.job}, not {new.job}. "
            "Choose another with --out"
        )
    if was_cut_short(folder):
        return _afresh(folder, new, observed)
    contents = folder.read()
    records = contents.records
    flags = differences.in_flags(old, new)
    code = differences.in_code(old, new) + (observed.changes if observed else [])
    was_asked = not (flags or code) and _asks_for_reading(folder, records)
    reading = [] if was_asked else differences.in_reading(old, new)
    starts_again = on_change == "rerun" and bool(
        flags or code or reading or not old.is_unfinished_rerun
    )
    again = {} if flags or code or starts_again else read_again(records)
    records |= again
    results = _results(folder, records)
    if starts_again and (results or was_asked):
        return _afresh(folder, new, observed)

    obstacles = flags + differences.missing_metrics(old, new, results)
    changes = obstacles or list(dict.fromkeys(reading + code))
    start = Continuation(
        _merged(old, new), records, observed, contents.decisions, [*again.values()]
    )
    if not changes and not starts_again:
        return replace(start, notes=[_RERUN_GOES_ON] if on_change == "rerun" else [])
    if not results:
        return replace(start, drops_unfinished=True, is_afresh=True)
    if on_change in ("rerun", "renew"):
        return replace(_afresh(folder, new, observed), changes=changes)
    if on_change == "keep" and not obstacles:
        caveat = f"Trials from before a change were kept with --keep-trials: {_listed(changes)}."
        return replace(start, manifest=_merged(old, new, caveat), drops_unfinished=True)
    raise InputError(_refusal(folder, changes, may_keep=not obstacles))


def end_rerun(folder: Folder) -> None:
    """The run is whole, so the next `--rerun` starts again. The folder's lock must be held."""
    write_manifest(folder.manifest, replace(folder.read_manifest(), is_unfinished_rerun=False))


def _afresh(folder: Folder, new: Manifest, observed: Observed | None) -> Continuation:
    target = next_place(folder)
    notes = [f"The old trials are set aside in {target}"]
    return Continuation(new, {}, observed, set_aside=target, is_afresh=True, notes=notes)


def _asks_for_reading(folder: Folder, records: dict[str, Record]) -> bool:
    """Whether trials could not be read, so that another metric or pattern was asked for."""
    faults = {r.fault for r in records.values() if folder.transcript(r.trial_id).exists()}
    return UNREADABLE in faults or (NO_METRIC in faults and not _results(folder, records))


def _refusal(folder: Folder, changes: list[str], *, may_keep: bool) -> str:
    rerun = "--rerun to set its trials aside and start again"
    if not may_keep:
        return (
            f"{folder.path} holds another run: {_listed(changes)}. Choose another with --out, or "
            f"add {rerun}. (--keep-trials cannot make these trials comparable.)"
        )
    return (
        f"{folder.path} holds trials from before a change: {_listed(changes)}. Add {rerun}, or "
        "--keep-trials if the change does not affect them. Or choose another folder with --out"
    )


def _listed(changes: list[str], most: int = 5) -> str:
    rest = [f"and {len(changes) - most} more"] if len(changes) > most else []
    return "; ".join([*changes[:most], *rest])


def _results(folder: Folder, records: dict[str, Record]) -> list[Record]:
    """What would be compared with new trials: finished ones, and interrupted ones that go on."""
    checkpoints = Checkpoints(folder)
    interrupted = [r for r in folder.all_progress() if r.trial_id not in records]
    finished = [record for record in records.values() if record.status != "failed"]
    return finished + [record for record in interrupted if checkpoints.exists(record.trial_id)]


def _merged(old: Manifest, new: Manifest, *caveats: str) -> Manifest:
    """`new`, with what only the folder knows: earlier families, its history."""
    carried = {name: family for name, family in old.evaluate.items() if name not in new.evaluate}
    redeclared = {exhibit.name for exhibit in new.exhibits}
    kept = [e for e in old.exhibits if e.name not in redeclared and set(e.of) & set(carried)]
    groups = [*old.known_groups, *groups_of(old.space), *new.known_groups]
    all_caveats = list(dict.fromkeys([*old.caveats, *caveats]))
    return replace(
        new,
        known_groups=list({key_of(group): group for group in groups}.values()),
        is_unfinished_rerun=old.is_unfinished_rerun or new.is_unfinished_rerun,
        inputs={**old.inputs, **new.inputs},
        evaluate={**carried, **new.evaluate},
        exhibits=sorted([*kept, *new.exhibits], key=lambda e: e.name) if kept else new.exhibits,
        caveats=all_caveats,
        notes=list(dict.fromkeys([*new.notes, *(old.notes if carried else ()), *all_caveats])),
        invocations=[*old.invocations, *new.invocations],
    )
