"""A snapshot without secrets, and its findings without absolute paths too, for what gets published.

Texts are changed before any table or figure is made of them, so that none can be overlooked.
"""

import json
import shlex
import textwrap
from collections.abc import Callable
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

_LONGEST_TITLE = 200
# The engine's own words, and names that it looks things up by.
_KEPT_FIELDS = {
    *("job", "search", "sampler", "schedule", "method", "stage", "status", "kind", "trial_id"),
    *("sha256", "metric", "metrics", "tests", "objectives", "pareto", "curve", "group_by"),
    *("on_edge", "of", "snapshot"),
}


def without_secrets(snapshot: Snapshot) -> Snapshot:
    """A folder may hold one among its parameters, or in an error that quotes a command."""
    return _with_texts(snapshot, _Rewriter(secrets_of(snapshot).mask))


def for_publication(findings: Findings) -> Findings:
    """Of those of a snapshot that is already without secrets. None is computed again."""
    snapshot, manifest = findings.snapshot, findings.snapshot.manifest
    values = [value for _, value in _text_values(manifest)]
    values += [v for r in snapshot.records.values() for v in r.params.values() if type(v) is str]
    shorten = ShortPaths({*values, *manifest.inputs, *(i.source for i in manifest.inputs.values())})
    rewrite = _Rewriter(shorten)
    public = _with_texts(snapshot, rewrite)
    command = program_command(public.manifest)  # the stored title may end within a path
    title = textwrap.shorten(command, _LONGEST_TITLE, placeholder=" …") or public.manifest.title
    inputs = {shorten(name): given for name, given in public.manifest.inputs.items()}
    public = replace(public, manifest=replace(public.manifest, title=title, inputs=inputs))
    shortened: Findings = rewrite(findings)
    groups = [replace(found, snapshot=public) for found in shortened.groups]
    return replace(shortened, snapshot=public, groups=groups)


def secrets_of(snapshot: Snapshot) -> Secrets:
    """Those in a folder's commands and parameters, and those that this process knows."""
    stored = json.loads(snapshot.folder.manifest.read_bytes())  # `manifest` no longer shows them
    commands = [invocation["command"] for invocation in stored.get("invocations", ())]
    commands.append(stored.get("inputs", {}).get("command", {}).get("source", ""))
    errors = (record.error for record in snapshot.records.values())
    commands += {error.partition("\n")[0] for error in errors if error.startswith("$ ")}
    assignments = [f"{name}={value}" for name, value in _text_values(snapshot.manifest)]
    secrets = known_secrets().unmistakable()
    for arguments in (*map(_arguments, commands), assignments):
        secrets |= Secrets.of(arguments, {})
    return secrets


def _text_values(manifest: Manifest) -> list[tuple[str, str]]:
    axes = manifest.space.axes.items()
    return [(name, value) for name, axis in axes for value in axis.values if isinstance(value, str)]


def _arguments(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # it is cut off, or no command
        return command.split()


def _with_texts(snapshot: Snapshot, rewrite: "_Rewriter") -> Snapshot:
    records = {}
    for key, record in snapshot.records.items():
        new = rewrite(record)
        records[key if new.params is record.params else trial_id(new.params, new.seed)] = new
    manifest, plan = rewrite(snapshot.manifest), rewrite(snapshot.plan)
    return replace(snapshot, manifest=manifest, records=records, plan=plan)


class _Rewriter:
    """Copies dataclasses, dicts and lists with their texts changed. Keys stay.

    What needs no change is not copied, and what was one object stays one.
    """

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = cache(change)
        self._done: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = self._rewritten(value)
        return self._done[id(value)]

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, Compound):
            original = self(value.original)
            return value if original is value.original else Compound.of(original)
        if isinstance(value, str):
            return value if self._change(value) == value else self._change(value)
        if isinstance(value, dict):
            return {**value, **changes} if (changes := self._changes(value)) else value
        if isinstance(value, list | tuple):
            changes = self._changes(dict(enumerate(value)))
            return type(value)(map(self, value)) if changes else value
        if not is_dataclass(value):
            return value
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        if not (changes := self._changes({n: v for n, v in own.items() if n not in _KEPT_FIELDS})):
            return value
        copy = object.__new__(type(value))  # its checks are for what a user declares
        vars(copy).update(own | changes)
        return copy

    def _changes(self, parts: dict[Any, Any]) -> dict[Any, Any]:
        return {key: new for key, part in parts.items() if (new := self(part)) is not part}
