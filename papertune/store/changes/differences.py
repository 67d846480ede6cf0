"""How a job differs from the one that wrote a folder, as phrases for a message."""

from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.spaces.params import Params, Value, show
from papertune.spec.spaces.space import groups_of
from papertune.store.changes import fingerprint
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_UNKNOWN = "papertune now compares code in another way, so whether yours has changed cannot be told"


def in_flags(old: Manifest, new: Manifest) -> list[str]:
    def flag(value: Value | None) -> str:
        return "unset" if value is None else show(value)

    return [
        f"its --{name} is {flag(old.fixed.get(name))}, not {flag(new.fixed.get(name))}"
        for name in sorted({*old.fixed, *new.fixed})
        if old.fixed.get(name) != new.fixed.get(name)
    ]


def in_code(old: Manifest, new: Manifest) -> list[str]:
    """A folder with neither a version nor a fingerprint takes the job's version."""
    changes = _in_inputs(old, new, of_patterns=False)
    if old.version is not None:
        if old.version != new.version:
            changes.append(f"its version is {old.version}, not {new.version or 'unset'}")
    elif any(old.fingerprint.values()):
        changes += fingerprint.changes(old.fingerprint, new.fingerprint)
    elif old.fingerprint or new.version is None:
        changes.append(_UNKNOWN)
    return changes


def in_reading(old: Manifest, new: Manifest) -> list[str]:
    """In the metric that selects, and in the patterns that find a program's metrics."""
    changes = []
    for group in groups_of(old.space) if old.search else []:
        was, now = selecting_metric(old.metrics, group), _selecting(new, group)
        if now and (was.name, was.goal) != (now.name, now.goal):
            changes.append(f"it selects on {was.name} ({was.goal}), not {now.name} ({now.goal})")
    return changes + _in_inputs(old, new, of_patterns=True)


def missing_metrics(old: Manifest, new: Manifest, results: list[Record]) -> list[str]:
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


def _in_inputs(old: Manifest, new: Manifest, *, of_patterns: bool) -> list[str]:
    changes = []
    for name, was in old.inputs.items():
        now = new.inputs.get(name, was)
        if was.sha256 != now.sha256 and name.startswith("pattern of ") == of_patterns:
            before, after = (f"{each.source} (sha256 {each.sha256[:12]})" for each in (was, now))
            moved = f"its {name} came from {before}, not {after}"
            changes.append(f"{name} has changed" if name == was.source else moved)  # as a script
    return changes


def _selecting(manifest: Manifest, params: Params) -> Metric | None:
    try:
        return selecting_metric(manifest.metrics, params)
    except InputError:
        return None
