"""Whether a command may add to the trials in a folder, and what becomes of them if not."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from papertune.spec.errors import InputError
from papertune.spec.flags.controls import OnChange
from papertune.spec.job import Input
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.spaces.params import Params, Value, key_of, show
from papertune.spec.spaces.space import groups_of
from papertune.store.changes import fingerprint
from papertune.store.changes.observed import Note, Observed
from papertune.store.checkpoints import Checkpoints
from papertune.store.decisions import Decision, Opened, encode_decisions
from papertune.store.files import PARTIAL_SUFFIX, remove_folder
from papertune.store.folder import Contents, Folder
from papertune.store.history import History, openings
from papertune.store.lines import Appender
from papertune.store.manifest import Manifest, write_manifest
from papertune.store.records import NO_METRIC, UNREADABLE, Record, encode

_WRITTEN_BY_A_RUN = (
    *("trials.jsonl", "checkpoints", "running", "artifacts", "logs", "best", "tensorboard"),
    *("summary.json", "trials.csv", "optuna.db", "tables", "figures", "report.html"),
    *("appendix.tex", "transcripts", "observed.jsonl", "journals", "decisions.jsonl"),
)
_PATTERN = "pattern of "
_RERUN_GOES_ON = "--rerun: the last one did not finish and nothing has changed, so it continues."
_CANNOT_COMPARE = "an earlier papertune ran them, and whether the code has changed cannot be told"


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
        if folder.manifest.exists():
            folder.upgrade()
        if self.set_aside:
            _set_aside(folder, self.set_aside)
        if self.drops_unfinished:
            Checkpoints(folder).drop_unfinished(self.records.values())
            finished = (r.trial_id for r in self.records.values() if r.status != "failed")
            transcripts = set((folder.path / "transcripts").glob("*"))
            for transcript in transcripts - set(map(folder.transcript, finished)):
                transcript.unlink()
        if not folder.manifest.exists():  # without which the folder is no run's
            write_manifest(folder.manifest, self.manifest)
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
    if _moving_to(folder).exists():  # a crash cut a --rerun short
        return _afresh(folder, new, observed)
    contents = folder.read()
    records = contents.records
    flags = _flag_changes(old, new)
    code = _code_changes(old, new) + (observed.changes if observed else [])
    was_asked = not (flags or code) and _asks_for_reading(folder, records)
    reading = [] if was_asked else _metric_changes(old, new) + _input_changes(old, new, _PATTERN)
    starts_again = on_change == "rerun" and bool(
        flags or code or reading or not old.is_unfinished_rerun
    )
    again = {} if flags or code or starts_again else read_again(records)
    records |= again
    results = _results(folder, records)
    if starts_again and (results or was_asked):
        return _afresh(folder, new, observed)

    obstacles = flags + _missing_metrics(new, results, old)
    changes = obstacles or list(dict.fromkeys(reading + code))
    start = Continuation(
        _merged(old, new), records, observed, contents.decisions, [*again.values()]
    )
    if not changes and not starts_again:
        return replace(start, notes=[_RERUN_GOES_ON] if on_change == "rerun" else [])
    if not results:
        return replace(start, drops_unfinished=True, is_afresh=True)
    if on_change == "rerun":
        return _afresh(folder, new, observed)
    if on_change == "keep" and not obstacles:
        caveat = f"Trials from before a change were kept with --keep-trials: {_listed(changes)}."
        if changes == [_CANNOT_COMPARE]:
            caveat = f"Trials were kept with --keep-trials: {_CANNOT_COMPARE}."
        return replace(start, manifest=_merged(old, new, caveat), drops_unfinished=True)
    raise InputError(_refusal(folder, changes, may_keep=not obstacles))


def end_rerun(folder: Folder) -> None:
    """The run is whole, so the next `--rerun` starts again. The folder's lock must be held."""
    write_manifest(folder.manifest, replace(folder.read_manifest(), is_unfinished_rerun=False))


def undo_cut_rerun(folder: Folder) -> None:
    """Put back what a `--rerun` that was killed had begun to set aside, for a reader."""
    moving = _moving_to(folder)
    if moving.exists():
        with suppress(InputError), folder.locked():  # otherwise, a job is moving them now
            _move_run(moving, folder.path, replaces=True)
            remove_folder(moving)


def _afresh(folder: Folder, new: Manifest, observed: Observed | None) -> Continuation:
    places = (folder.set_aside / str(number) for number in count(1))
    target = next(place for place in places if not place.exists())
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
    trials = "old trials" if changes == [_CANNOT_COMPARE] else "trials from before a change"
    return (
        f"{folder.path} holds {trials}: {_listed(changes)}. Add {rerun}, or "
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


def _flag_changes(old: Manifest, new: Manifest) -> list[str]:
    def flag(value: Value | None) -> str:
        return "unset" if value is None else show(value)

    return [
        f"its --{name} is {flag(old.fixed.get(name))}, not {flag(new.fixed.get(name))}"
        for name in sorted({*old.fixed, *new.fixed})
        if old.fixed.get(name) != new.fixed.get(name)
    ]


def _code_changes(old: Manifest, new: Manifest) -> list[str]:
    """A folder of format 1 has neither version nor fingerprint, and takes the job's version."""
    patterns = _input_changes(old, new, _PATTERN)
    changes = [change for change in _input_changes(old, new) if change not in patterns]
    if old.version is not None:
        if old.version != new.version:
            changes.append(f"its version is {old.version}, not {new.version or 'unset'}")
    elif old.is_watched and old.fingerprint:
        changes += fingerprint.changes(old.fingerprint, new.fingerprint)
    elif old.fingerprint or new.version is None:
        changes.append(_CANNOT_COMPARE)
    return changes


def _input_changes(old: Manifest, new: Manifest, prefix: str = "") -> list[str]:
    def content(given: Input) -> str:
        return f"{given.source} (sha256 {given.sha256[:12]})"

    def describe(name: str, before: Input, now: Input) -> str:
        if name == before.source:  # a file that stands for itself, as a sweep's script does
            return f"{name} has changed"
        return f"its {name} came from {content(before)}, not {content(now)}"

    return [
        describe(name, given, new.inputs[name])
        for name, given in old.inputs.items()
        if name.startswith(prefix) and name in new.inputs
        if given.sha256 != new.inputs[name].sha256
    ]


def _metric_changes(old: Manifest, new: Manifest) -> list[str]:
    if not old.search:
        return []
    pairs = [
        (selecting_metric(old.metrics, group), _selecting(new, group))
        for group in groups_of(old.space)
    ]
    changes = [
        f"it selects on {before.name} ({before.goal}), not {now.name} ({now.goal})"
        for before, now in pairs
        if now and (before.name, before.goal) != (now.name, now.goal)
    ]
    return list(dict.fromkeys(changes))


def _missing_metrics(new: Manifest, results: list[Record], old: Manifest) -> list[str]:
    """The metrics that the job now selects on, and that the folder's trials never gave."""
    changes = {}
    for record in results:
        now, before = _selecting(new, record.params), _selecting(old, record.params)
        if not now or not before or now.name == before.name:
            continue
        scores = [*record.curve, record.metrics] if record.metrics else record.curve
        if any(now.name not in each for each in scores):
            changes[now.name] = f"its trials measured {before.name}, not {now.name}"
    return list(changes.values())


def _selecting(manifest: Manifest, params: Params) -> Metric | None:
    try:
        return selecting_metric(manifest.metrics, params)
    except InputError:
        return None


def _moving_to(folder: Folder) -> Path:
    return folder.set_aside / PARTIAL_SUFFIX


def _set_aside(folder: Folder, target: Path) -> None:
    """Make a run folder of its own from the old trials. Files that the user added stay."""
    moving = _moving_to(folder)
    moving.mkdir(parents=True, exist_ok=True)
    write_manifest(moving / folder.manifest.name, folder.read_manifest())
    _move_run(folder.path, moving, replaces=False)
    moving.rename(target)


def _move_run(source: Path, target: Path, *, replaces: bool) -> None:
    """Where both have a file, the run folder's is a released `report` of the half that was left."""
    for name in _WRITTEN_BY_A_RUN:
        if (source / name).exists():
            if (target / name).exists():
                remove_folder((target if replaces else source) / name)
            with suppress(FileNotFoundError):
                (source / name).rename(target / name)
