"""manifest.json: what a run is meant to hold, and where it came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from papertune.spec.exhibits import Exhibit
from papertune.spec.flags.budget import Budget
from papertune.spec.flags.resources import GpuShare
from papertune.spec.job import Input, Setting
from papertune.spec.metrics import Metric
from papertune.spec.schedule import Schedule
from papertune.spec.seeds import FIRST_LONG_SEED
from papertune.spec.spaces.params import StoredParams, Value
from papertune.spec.spaces.space import Space
from papertune.store.files import write_whole

FORMAT = 3


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One command that worked on the folder."""

    command: str
    started: str
    commit: str
    versions: Mapping[str, str]
    hardware: str
    cpus_per_trial: float
    gpus_per_trial: GpuShare = 0

    @property
    def for_a_trial(self) -> str:
        """Such as "1 CPU and 0.25 GPU"."""
        share = self.gpus_per_trial
        gpus = "a measured share of a GPU" if share == "auto" else f"{share:g} GPU"
        return f"{self.cpus_per_trial:g} CPU" + (f" and {gpus}" if share else "")


@dataclass(frozen=True, kw_only=True)
class StartedFrom:
    """One source of `--start-from`, and the configurations that it gave, without their scores."""

    path: str
    kind: str
    configs: Sequence[StoredParams]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A job with its flags applied, less its code and data. The attributes follow `Job`'s.

    Attributes:
        default_group: the grouping axes that the job fixes by default, which names leave out.
        known_groups: those that the job declares or the folder has seen. No two share a name.
        method: the kind of search. It completes "We tried 12 configurations, using ...".
        folds: 0 without `--folds`.
        drops: a poor configuration may be dropped after its first folds.
        is_open_ended: only its budget says how many configurations it draws.
        fingerprint: a hash for each part of the objective's code and of the data; an empty one
            where it is not known.
        is_unfinished_rerun: `--rerun` began it, and no command has yet taken it to its end.
        caveats: the changes that `--keep-trials` passed over. They are among the notes too.
        spellings: in a sweep, the text that each listed value is passed as.
        masked_parameters: in a sweep, those that hold a secret, and so are not in its space.
        fixed: flags that change what a trial measures, so must stay the same in a folder.
        sampler: a built-in one's name, or the class of the job's own.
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
    folds: int = 0
    drops: bool = False
    trials: int = 0
    search_seed: int = 0
    sampler: str = "tpe"
    finalists: int = 0
    budget: Budget | None = None
    is_open_ended: bool = False
    target: float | None = None
    patience: int | None = None
    final_epochs: int | None = None
    pareto: Sequence[str] = ()
    start_with: Sequence[StoredParams] = ()
    started_from: Sequence[StartedFrom] = ()
    schedule: Schedule | None = None
    fixed: Mapping[str, Value | None] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    version: str | None = None
    fingerprint: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    masked_parameters: Mapping[str, str] = field(default_factory=dict)
    is_unfinished_rerun: bool = False
    evaluate: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()
    caveats: Sequence[str] = ()
    invocations: Sequence[Invocation] = ()

    @property
    def draws(self) -> bool:
        """Whether it tries `trials` configurations, from ranges as well as lists."""
        return self.trials > 0

    def trials_for(self, seeds: int) -> int:
        """How many trials so many seeds take: one for each fold."""
        return seeds * (self.folds or 1)

    @property
    def trials_each(self) -> int:
        """Of a configuration in the search."""
        return self.trials_for(self.seeds)

    @property
    def epochs(self) -> int:
        """What a search's trial is told to train for."""
        return self.schedule.epochs if self.schedule else 1

    def epochs_of(self, seed: int) -> int:
        return self.final_epochs if self.final_epochs and seed >= FIRST_LONG_SEED else self.epochs


_MANIFEST = TypeAdapter(Manifest)


def manifest_of(content: Mapping[str, Any]) -> Manifest:
    """From the parsed file."""
    return _MANIFEST.validate_json(json.dumps(content))


def as_stored(manifest: Manifest) -> Manifest:
    """As it would be read back, for comparing it with one that was."""
    return _MANIFEST.validate_json(_encoded(manifest))


def _encoded(manifest: Manifest) -> bytes:
    content = to_json(_MANIFEST.dump_python(manifest, warnings=False), inf_nan_mode="constants")
    return content + b"\n"


def write_manifest(path: Path, manifest: Manifest) -> None:
    write_whole(path, _encoded(manifest), durable=True)
