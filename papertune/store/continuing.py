"""Whether a command may add to the trials in a folder, and what becomes of them if not."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from papertune.spec.controls import OnChange
from papertune.spec.errors import InputError
from papertune.spec.job import Input
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.params import Params, Value, key_of, show
from papertune.spec.space import groups_of
from papertune.store import fingerprint
from papertune.store.checkpoints import Checkpoints
from papertune.store.files import PARTIAL_SUFFIX
from papertune.store.folder import Folder
from papertune.store.manifest import Manifest, write_manifest
from papertune.store.records import Record

_WRITTEN_BY_A_RUN = (
    *("trials.jsonl", "checkpoints", "running", "artifacts", "logs", "best", "tensorboard"),
    *("summary.json", "trials.csv", "optuna.db", "tables", "figures", "report.html"),
    *("appendix.tex", "transcripts"),
)
_NOTHING_TO_RERUN = (
    "--rerun: the code and the data are those of the folder's trials, so the run continues. If "
    "something else has changed, choose another folder with --out."
)


@dataclass(frozen=True)
class Continuation:
    """How a command goes on from what a folder holds. Nothing is written until `apply`.

    Attributes:
        manifest: what the folder's manifest becomes.
        records: the trials that still count, by id.
        set_aside: where the old trials go, under `--rerun`.
        drops_unfinished: interrupted trials must start afresh, since the job has changed.
        notes: to be said before the command starts.
    """

    manifest: Manifest
    records: dict[str, Record]
    set_aside: Path | None = None
    drops_unfinished: bool = False
    notes: Sequence[str] = ()

    def apply(self, folder: Folder) -> None:
        """The folder's lock must be held."""
        if self.set_aside:
            _set_aside(folder, self.set_aside)
        if self.drops_unfinished:
            Checkpoints(folder).drop_unfinished(self.records.values())
        write_manifest(folder.manifest, self.manifest)


def continuation(folder: Folder, new: Manifest, on_change: OnChange) -> Continuation:
    """Compare the job with the one that wrote the folder.

    Raises:
        InputError: their trials would not be comparable, and no flag says what to do.
    """
    old = folder.existing_manifest()
    if old is None:
        return Continuation(new, {})
    if old.job != new.job:
        raise InputError(
            f"{folder.path} holds another run: its job is {old.job}, not {new.job}. "
            "Choose another with --out"
        )
    if _moving_to(folder).exists():  # a crash cut a --rerun short
        return _afresh(folder, new)
    records = folder.read_records(old)
    results = _results(folder, records)
    obstacles = _flag_changes(old, new) + _missing_metrics(new, results, old)
    changes = obstacles or [*_metric_changes(old, new), *_code_changes(old, new)]
    may_have_changed = old.version is None and not old.fingerprint  # format 1 cannot tell
    if on_change == "rerun" and results and (changes or may_have_changed):
        return _afresh(folder, new)
    if not changes:
        notes = [_NOTHING_TO_RERUN] if on_change == "rerun" and results else []
        return Continuation(_merged(old, new), records, notes=notes)
    if not results:
        return Continuation(_merged(old, new), records, drops_unfinished=True)
    if on_change == "keep" and not obstacles:
        caveat = f"Trials from before a change were kept with --keep-trials: {_listed(changes)}."
        return Continuation(_merged(old, new, caveat), records, drops_unfinished=True)
    raise InputError(_refusal(folder, changes, may_keep=not obstacles))


def _afresh(folder: Folder, new: Manifest) -> Continuation:
    places = (folder.set_aside / str(number) for number in count(1))
    target = next(place for place in places if not place.exists())
    return Continuation(new, {}, target, notes=[f"The old trials are set aside in {target}"])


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
    """`new`, with what only the folder knows: suggestions, earlier families, its history."""
    carried = {name: family for name, family in old.evaluate.items() if name not in new.evaluate}
    redeclared = {exhibit.name for exhibit in new.exhibits}
    kept = [e for e in old.exhibits if e.name not in redeclared and set(e.of) & set(carried)]
    groups = [*old.known_groups, *groups_of(old.space), *new.known_groups]
    all_caveats = list(dict.fromkeys([*old.caveats, *caveats]))
    return replace(
        new,
        known_groups=list({key_of(group): group for group in groups}.values()),
        suggested=old.suggested,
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
    """A folder of format 1 has neither version nor fingerprint, and takes the job's."""

    def content(given: Input) -> str:
        return f"{given.source} (sha256 {given.sha256[:12]})"

    def describe(name: str, before: Input, now: Input) -> str:
        if name == before.source:  # a file that stands for itself, as a sweep's script does
            return f"{name} has changed"
        return f"its {name} came from {content(before)}, not {content(now)}"

    changes = [
        describe(name, given, new.inputs[name])
        for name, given in old.inputs.items()
        if name in new.inputs and given.sha256 != new.inputs[name].sha256
    ]
    if old.version is not None and old.version != new.version:
        changes.append(f"its version is {old.version}, not {new.version or 'unset'}")
    elif old.version is None and old.fingerprint:
        changes += fingerprint.changes(dict(old.fingerprint), dict(new.fingerprint))
    return changes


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
    shutil.copyfile(folder.manifest, moving / folder.manifest.name)
    for name in _WRITTEN_BY_A_RUN:
        if (folder.path / name).exists():
            (folder.path / name).rename(moving / name)
    moving.rename(target)
