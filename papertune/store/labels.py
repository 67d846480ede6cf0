"""Names that a person can read: for groups, for trials, and for their seeds."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params, Value, key_of, show, varying
from papertune.spec.spaces.space import groups_of
from papertune.store.manifest import Manifest
from papertune.store.records import Record


def group_names(manifest: Manifest) -> dict[str, str]:
    """Each group's name, by the key of its values.

    A name holds the values that set the group apart, so `--set` does not change it. Two groups
    that would share a name, as en with gb-news and en-gb with news would, are both spelt out.
    """
    groups = {key_of(g): g for g in (*manifest.known_groups, *groups_of(manifest.space))}
    short = {key: _short_name(group, manifest.default_group) for key, group in groups.items()}
    uses = Counter(short.values())
    return {
        key: name if uses[name] == 1 else _spelt_out(groups[key]) for key, name in short.items()
    }


class TrialLabels:
    """Labels such as `lstm,size=64,rate=0.1,seed=0`: the group, then the parameters that vary."""

    def __init__(self, manifest: Manifest, records: Iterable[Record]) -> None:
        settings = [setting.params for family in manifest.evaluate.values() for setting in family]
        varied = set(varying([*settings, *(record.params for record in records)]))
        varied |= {name for name, axis in manifest.space.axes.items() if len(axis.values) > 1}
        self._varied = varied
        self._group_by: Sequence[str] = manifest.space.group_by
        self._groups = group_names(manifest) if self._group_by else {}

    def label(self, params: Params, slot: Slot) -> str:
        grouping = {name: value for name, value in params.items() if name in self._group_by}
        group = self._groups.get(key_of(grouping))
        names = [name for name in params if name in self._varied]
        parts = []
        if group:
            parts.append(group)
            names = [name for name in names if name not in grouping]
        parts += [f"{name}={show(params[name])}" for name in names]
        parts += [f"{name}={value}" for name, value in slot._asdict().items() if value is not None]
        return ",".join(parts)


def _short_name(group: Params, default: Params) -> str:
    parts = [
        value if isinstance(value, str) else f"{name}-{show(value)}"
        for name, value in group.items()
        if name not in default or default[name] != value
    ]
    return "-".join(parts) or "all"


def _spelt_out(group: Params) -> str:
    def unmistakable(value: Value) -> str:
        return json.dumps(value) if "," in show(value) else show(value)

    return ",".join(f"{name}={unmistakable(value)}" for name, value in group.items())


def program_command(manifest: Manifest) -> str:
    """A sweep's command, whole and with its placeholders; empty for any other job."""
    command = manifest.inputs.get("command") if manifest.job == "sweep" else None
    return command.source if command else ""


def seed_noun(manifest: Manifest) -> str:
    """Without {seed} in a sweep's command, a further "seed" is the same command, run again."""
    command = program_command(manifest)
    return "run" if command and "{seed}" not in command.replace("{{", "") else "seed"
