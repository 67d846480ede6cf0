"""manifest.json: what a run is meant to hold, and where it came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from papertune.spec.errors import InputError
from papertune.spec.exhibits import Exhibit
from papertune.spec.job import Input, Setting
from papertune.spec.metrics import Metric
from papertune.spec.params import Params, Value, show
from papertune.spec.schedule import Schedule
from papertune.spec.space import Space
from papertune.store.files import write_whole
from papertune.store.records import first_problem

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One command that worked on the folder."""

    command: str
    started: str
    commit: str
    versions: Mapping[str, str]
    hardware: str
    cpus_per_trial: float
    gpus_per_trial: float = 0


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A job with its flags applied, less its code and data. The attributes follow `Job`'s.

    Attributes:
        usual: the grouping axes that the job fixes by default. Group names leave these out.
        fixed: flags that change what a trial measures, so must stay the same in a folder.
        suggested: every configuration that Optuna has proposed in this folder, in order.
    """

    format: int = FORMAT
    job: str
    title: str
    space: Space
    usual: Mapping[str, Value] = field(default_factory=dict)
    metrics: Sequence[Metric]
    search: str | None
    seeds: int
    confirm: int
    trials: int = 0
    start_with: Sequence[Params] = ()
    suggested: Sequence[Params] = ()
    schedule: Schedule | None = None
    fixed: Mapping[str, Value | None] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    evaluate: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()
    invocations: Sequence[Invocation] = ()


_MANIFEST = TypeAdapter(Manifest)


def read_manifest(path: Path) -> Manifest:
    try:
        content = path.read_bytes()
        found = json.loads(content)["format"]
        if found != FORMAT:
            raise InputError(
                f"{path}: has format {found!r}, and this papertune reads format {FORMAT}. "
                "Upgrade papertune to open it"
            )
        return _MANIFEST.validate_json(content)
    except ValidationError as error:
        raise InputError(f"{path}: is damaged: {first_problem(error)}") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is damaged: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: is not a papertune manifest") from None


def write_manifest(path: Path, manifest: Manifest) -> None:
    write_whole(path, _MANIFEST.dump_json(manifest, warnings=False) + b"\n", durable=True)


def continued(old: Manifest, new: Manifest, folder: Path) -> Manifest:
    """The manifest of a folder that holds `old`, once `new` runs in it.

    Raises:
        InputError: the trials of the two would not be comparable.
    """
    if differences := _differences(old, new):
        raise InputError(
            f"{folder} holds another run: {'; '.join(differences)}. Choose another with --out"
        )
    carried = {name: family for name, family in old.evaluate.items() if name not in new.evaluate}
    redeclared = {exhibit.name for exhibit in new.exhibits}
    kept = [e for e in old.exhibits if e.name not in redeclared and set(e.of) & set(carried)]
    return replace(
        new,
        suggested=old.suggested,
        inputs={**old.inputs, **new.inputs},
        evaluate={**carried, **new.evaluate},
        exhibits=sorted([*kept, *new.exhibits], key=lambda e: e.name) if kept else new.exhibits,
        notes=list(dict.fromkeys([*new.notes, *(old.notes if carried else ())])),
        invocations=[*old.invocations, *new.invocations],
    )


def _differences(old: Manifest, new: Manifest) -> list[str]:
    if old.job != new.job:
        return [f"its job is {old.job}, not {new.job}"]

    def flag(value: Value | None) -> str:
        return "unset" if value is None else show(value)

    def content(given: Input) -> str:
        return f"{given.source} (sha256 {given.sha256[:12]})"

    flags = [
        f"its --{name} is {flag(old.fixed.get(name))}, not {flag(new.fixed.get(name))}"
        for name in sorted({*old.fixed, *new.fixed})
        if old.fixed.get(name) != new.fixed.get(name)
    ]
    return flags or [
        f"its {name} came from {content(given)}, not {content(new.inputs[name])}"
        for name, given in old.inputs.items()
        if name in new.inputs and given.sha256 != new.inputs[name].sha256
    ]
