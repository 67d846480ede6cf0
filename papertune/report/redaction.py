"""A snapshot without secrets, and its findings without absolute paths too, for what gets published.

Texts are changed before any table or figure is made of them, so that none can be overlooked.
"""

import shlex
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from papertune.report.findings.run import Findings
from papertune.report.paths import ShortPaths
from papertune.report.snapshot import Snapshot
from papertune.spec.secrets import Secrets, known_secrets
from papertune.spec.spaces.compound import Compound
from papertune.spec.spaces.params import trial_id
from papertune.store.labels import program_command
from papertune.store.manifest import Manifest

Rewrite = Callable[[Any], Any]

_LONGEST_TITLE = 200
# The engine's own words, and names that it looks things up by.
_KEPT_FIELDS = {
    *("job", "search", "sampler", "schedule", "method", "stage", "status", "kind", "trial_id"),
    *("sha256", "metric", "metrics", "tests", "objectives", "pareto", "curve", "group_by"),
    *("on_edge", "of", "snapshot"),
}


def without_secrets(snapshot: Snapshot) -> Snapshot:
    """A folder may hold one among its parameters, or in an error that quotes a command."""
    return _with_texts(snapshot, rewriter(secrets_of(snapshot).mask))


def for_publication(findings: Findings) -> Findings:
    """Of those of a snapshot that is already without secrets. None is computed again."""
    snapshot = findings.snapshot
    shorten = short_paths_of(snapshot)
    rewrite = rewriter(shorten)
    public = _with_texts(snapshot, rewrite)
    command = program_command(public.manifest)  # the stored title may end within a path
    title = textwrap.shorten(command, _LONGEST_TITLE, placeholder=" …") or public.manifest.title
    inputs = {shorten(name): given for name, given in public.manifest.inputs.items()}
    public = replace(public, manifest=replace(public.manifest, title=title, inputs=inputs))
    shortened: Findings = rewrite(findings)
    groups = [replace(found, snapshot=public) for found in shortened.groups]
    return replace(shortened, snapshot=public, groups=groups)


def short_paths_of(snapshot: Snapshot, others: Iterable[str] = ()) -> ShortPaths:
    """It tells apart the paths among a run's values and inputs, and these others."""
    manifest = snapshot.manifest
    values = [value for _, value in _text_values(manifest)]
    values += [v for r in snapshot.records.values() for v in r.params.values() if type(v) is str]
    sources = [given.source for given in manifest.inputs.values()]
    return ShortPaths({*values, *manifest.inputs, *sources, *others})


def secrets_of(snapshot: Snapshot) -> Secrets:
    """Those in a folder's commands and parameters, and those that this process knows."""
    secrets = secrets_among(_text_values(snapshot.manifest))
    for command in snapshot.folder.typed_commands(snapshot.records.values()):
        secrets |= Secrets.of(_arguments(command), {})
    return secrets


def secrets_among(values: Iterable[tuple[str, str]]) -> Secrets:
    """Those among these parameters' names and values, and those that this process knows."""
    assignments = [f"{name}={value}" for name, value in values]
    return known_secrets().unmistakable() | Secrets.of(assignments, {})


def _text_values(manifest: Manifest) -> list[tuple[str, str]]:
    axes = manifest.space.axes.items()
    return [(name, value) for name, axis in axes for value in axis.values if isinstance(value, str)]


def _arguments(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # it is cut off, or no command
        return command.split()


def _with_texts(snapshot: Snapshot, rewrite: Rewrite) -> Snapshot:
    records = {}
    for key, record in snapshot.records.items():
        new = rewrite(record)
        records[key if new.params == record.params else trial_id(new.params, *new.slot)] = new
    manifest, plan = rewrite(snapshot.manifest), rewrite(snapshot.plan)
    return replace(snapshot, manifest=manifest, records=records, plan=plan)


def rewriter(change: Callable[[str], str]) -> Rewrite:
    """Copies dataclasses, dicts and lists with their texts changed. Keys stay.

    What was one dataclass stays one, since configurations are told apart by identity.
    """
    changed, copies = cache(change), dict[int, Any]()

    def rewrite(value: Any) -> Any:
        if isinstance(value, Compound):
            return Compound.of(rewrite(value.original))
        if isinstance(value, str):
            return changed(value)
        if isinstance(value, dict):
            return {key: rewrite(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(rewrite, value))
        if id(value) not in copies and is_dataclass(value):
            copies[id(value)] = copy = object.__new__(type(value))  # its checks are for users
            for name in (field.name for field in fields(value)):
                part = getattr(value, name)
                vars(copy)[name] = part if name in _KEPT_FIELDS else rewrite(part)
        return copies.get(id(value), value)

    return rewrite
