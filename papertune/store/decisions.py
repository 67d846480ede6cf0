"""decisions.jsonl: the append-only log of what a run's searches decided, and why.

The runner appends to it. Everything else only reads it, so a rule can change without changing
what an earlier run found. A decision about a search names its `group` by that group's parameters.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from papertune.spec.metrics import selecting_metric
from papertune.spec.spaces.params import Params, StoredParams
from papertune.spec.spaces.space import Space, narrowed
from papertune.store.files import read_lines
from papertune.store.manifest import Manifest
from papertune.store.records import Stage

Purpose = Literal["search", "promote", "finalist"]

_SPACE = TypeAdapter(Space)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a group's search is asked to do. On other terms, its winner is chosen again.

    Attributes:
        space: a hash of the group's part of it.
        metric: the name and the goal of the one that selects.
        drops: as in the manifest.
    """

    space: str
    search: str | None
    search_seed: int
    trials: int
    seeds: int
    metric: str
    finalists: int
    pareto: list[str]
    budget: str | None = None
    target: float | None = None
    patience: int | None = None
    drops: bool = False

    @classmethod
    def of(cls, manifest: Manifest, group: Params) -> "Terms":
        metric = selecting_metric(manifest.metrics, group)
        space = _SPACE.dump_python(narrowed(manifest.space, group), warnings=False)
        axes = {n: {**axis, "others": (), "has_grid": True} for n, axis in space["axes"].items()}
        searched = to_json([axes, space["constraints"]], inf_nan_mode="constants")
        searched = repr(json.loads(searched, parse_int=float)).encode()  # 1 is read back as 1.0
        return cls(
            space=hashlib.sha256(searched).hexdigest()[:16],
            search=manifest.search,
            search_seed=manifest.search_seed,
            trials=manifest.trials,
            seeds=manifest.seeds,
            metric=f"{metric.name}:{metric.goal}",
            finalists=manifest.finalists,
            pareto=list(manifest.pareto),
            budget=manifest.budget.text if manifest.budget else None,
            target=manifest.target,
            patience=manifest.patience,
            drops=manifest.drops,
        )


@dataclass(frozen=True, kw_only=True)
class Opened:
    """A search begins, or goes on past its end. Its finalists and winner so far no longer count.

    Attributes:
        withdraws: nor do its proposals, grids and drops. Their trials are reused if they return.
    """

    kind: Literal["opened"] = "opened"
    group: StoredParams
    terms: Terms
    withdraws: bool = False
    reason: str


@dataclass(frozen=True, kw_only=True)
class Proposed:
    """One configuration is to be tried.

    Attributes:
        sampler: "random" in a random search. In Optuna's: "given", "gp", "tpe", or a class's name.
    """

    kind: Literal["proposed"] = "proposed"
    group: StoredParams
    params: StoredParams
    sampler: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class GridProposed:
    """Every configuration of a grid is to be tried: by default, the group's own grid.

    Attributes:
        centre: of a fine grid, whose other parameters stay at these values.
        values: those that a fine grid gives to some axes.
    """

    kind: Literal["grid"] = "grid"
    group: StoredParams
    stage: Stage
    centre: StoredParams = field(default_factory=dict)
    values: Mapping[str, Sequence[int | float]] = field(default_factory=dict)
    reason: str


@dataclass(frozen=True, kw_only=True)
class Halted:
    """A trial ends short of its epochs. A paused one keeps its checkpoint, to go on from.

    It follows the trial's record, whose status is `stopped_early`. Without it, that record is
    one of a trial that was interrupted.

    Attributes:
        is_final: no scheduler may resume it, since the rule that stopped it never went back.
    """

    kind: Literal["stopped", "paused"]
    trial_id: str
    epoch: int | float
    is_final: bool = False
    reason: str


@dataclass(frozen=True, kw_only=True)
class Resumed:
    """A halted trial trains on from `epoch`, so its record no longer counts.

    Attributes:
        purpose: it may be halted again only if that is "search".
    """

    kind: Literal["resumed"] = "resumed"
    trial_id: str
    epoch: int | float
    purpose: Purpose
    reason: str


@dataclass(frozen=True, kw_only=True)
class Dropped:
    """A configuration runs no more of its folds, so it has no mean.

    Attributes:
        folds: how many it has run.
        estimate: of the mean that it would have had, for the samplers; None if it diverged.
    """

    kind: Literal["dropped"] = "dropped"
    group: StoredParams
    params: StoredParams
    folds: int
    estimate: float | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Closed:
    """A limit ends a search. Its configurations that have not run will not.

    Attributes:
        reason: completes "The search ended because ...".
    """

    kind: Literal["closed"] = "closed"
    group: StoredParams
    reason: str


@dataclass(frozen=True, kw_only=True)
class Finalists:
    """The winner is to be chosen among these, each on so many `seeds` from `first_seed`."""

    kind: Literal["finalists"] = "finalists"
    group: StoredParams
    configs: Sequence[StoredParams]
    seeds: int
    first_seed: int = 0
    reason: str


@dataclass(frozen=True, kw_only=True)
class Winner:
    """A search has ended.

    Attributes:
        podium: the winner; then, if there were finalists, the other ones in their order.
        front: under `--pareto`, the configurations that no other beats.
        chances: of the stopped trials that were likeliest to beat the winner, by id.
    """

    kind: Literal["winner"] = "winner"
    group: StoredParams
    podium: Sequence[StoredParams]
    front: Sequence[StoredParams] = ()
    chances: Mapping[str, float] = field(default_factory=dict)
    reason: str


AboutGroup = Opened | Proposed | GridProposed | Dropped | Closed | Finalists | Winner
Decision = AboutGroup | Halted | Resumed

DECISION: TypeAdapter[Decision] = TypeAdapter(Annotated[Decision, Field(discriminator="kind")])


def read_decisions(path: Path) -> list[Decision]:
    return read_lines(path, DECISION, "not a decision ({})")


def encode_decisions(decisions: Iterable[Decision]) -> bytes:
    plain = (DECISION.dump_python(decision, warnings=False) for decision in decisions)
    return b"".join(to_json(each, inf_nan_mode="constants") + b"\n" for each in plain)
