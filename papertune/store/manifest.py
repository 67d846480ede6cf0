"""manifest.json: what a run is meant to hold, and where it came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from papertune.spec.errors import InputError
from papertune.spec.exhibits import Exhibit
from papertune.spec.job import Input, Setting
from papertune.spec.metrics import Metric
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.params import StoredParams, Value
from papertune.spec.spaces.space import Space, tidy_params
from papertune.store.files import write_whole
from papertune.store.migrations import manifest_from_format_1, with_descriptions, without_secrets
from papertune.store.records import first_problem

FORMAT = 2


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
        default_group: the grouping axes that the job fixes by default, which names leave out.
        known_groups: those that the job declares or the folder has seen. No two share a name.
        method: the kind of search. It completes "We tried 12 configurations, using ...".
        fingerprint: a hash for each part of the objective's code and of the data.
        is_watched: what its trials read is in observed.jsonl. A released folder's is not, and its
            fingerprint is of another kind.
        is_unfinished_rerun: `--rerun` began it, and no command has yet taken it to its end.
        caveats: the changes that `--keep-trials` passed over. They are among the notes too.
        fixed: flags that change what a trial measures, so must stay the same in a folder.
        sampler: format 1 has none, and always used TPE.
        finishes_finalists: trials that were stopped early may be finalists. In a released folder
            they were not.
        suggested: every configuration that Optuna has proposed in this folder, in order.
    """

    format: int = FORMAT
    job: str
    title: str
    space: Space
    default_group: StoredParams = field(default_factory=dict)
    known_groups: Sequence[StoredParams] = ()
    metrics: Sequence[Metric]
    search: str | None
    method: str = ""
    uses_gaussian_process: bool = False
    seeds: int
    confirm: int
    trials: int = 0
    search_seed: int = 0
    sampler: str = "tpe"
    finalists: int = 0
    finishes_finalists: bool = False
    pareto: Sequence[str] = ()
    start_with: Sequence[StoredParams] = ()
    suggested: Sequence[StoredParams] = ()
    schedule: Schedule | None = None
    fixed: Mapping[str, Value | None] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    version: str | None = None
    fingerprint: Mapping[str, str] = field(default_factory=dict)
    is_watched: bool = False
    is_unfinished_rerun: bool = False
    evaluate: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()
    caveats: Sequence[str] = ()
    invocations: Sequence[Invocation] = ()

    @property
    def epochs(self) -> int:
        """What a trial is told to train for."""
        return self.schedule.epochs if self.schedule else 1


_MANIFEST = TypeAdapter(Manifest)


def read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] == 1:
            content = manifest_from_format_1(content)
        if content["format"] == 2 and "method" not in content:
            content = with_descriptions(content)
        if content["format"] != FORMAT:
            raise InputError(
                f"{path}: has format {content['format']!r}, and this papertune reads formats up "
                f"to {FORMAT}. Upgrade papertune to open it"
            )
        manifest = _MANIFEST.validate_json(json.dumps(without_secrets(content)))
    except ValidationError as error:
        raise InputError(f"{path}: is damaged: {first_problem(error)}") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is damaged: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: is not a papertune manifest") from None
    return replace(manifest, suggested=[tidy_params(manifest.space, p) for p in manifest.suggested])


def write_manifest(path: Path, manifest: Manifest) -> None:
    content = to_json(_MANIFEST.dump_python(manifest, warnings=False), inf_nan_mode="constants")
    write_whole(path, content + b"\n", durable=True)
