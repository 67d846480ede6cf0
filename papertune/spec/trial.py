"""What an objective receives."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from papertune.spec.cache import WorkCache
from papertune.spec.json_values import json_value
from papertune.spec.metrics import Metric
from papertune.spec.reading import ProgramChannel
from papertune.spec.seeds import instance_of, is_fresh

Metrics = Mapping[str, Any]
_Value = TypeVar("_Value")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One configuration with one seed, and under `--folds` on one fold.

    An objective is `def objective(trial: Trial) -> Metrics | None`. It returns its metrics, or
    passes them to `report` after each epoch. To test one, make a Trial and call it.

    Attributes:
        params: the configuration.
        seed: the source of all the trial's randomness.
        fold: the one to validate on, from 0. A configuration's folds have the same seed.
        folds: how many there are; 1 without `--folds`.
        data: the job's data. Trials share it, and its numpy arrays are read-only.
        device: where to put tensors: "cpu" or "cuda".
        epochs: how many to train for, if the job declares `epochs`.
        checkpoint_dir: a folder of this trial's own, which it creates if it needs it. It
            outlives a crash, and a winner's is kept.
        has_epochs: whether the job declares them.
        metric: the one that selects, for an objective that saves its model when that improves.
        on_saved: receives the epoch that `saved` is given.
        on_report: receives each epoch's metrics.
        attachments: what `attach` was given.
        cache: what `cached` keeps.
        has_relatives: whether a trial that shares its work, by the job's `shares_work`, is
            waiting or has just run on this worker. If not, that work is not worth keeping.
        program: for papertune's own use, in a sweep.

    Example:
        >>> def objective(trial):
        ...     for epoch in range(1, trial.epochs + 1):
        ...         trial.report(epoch, {"loss": trial.params["start"] / epoch})
        >>> objective(Trial(params={"start": 1}, epochs=2, on_report=print))
        1 {'loss': 1.0}
        2 {'loss': 0.5}
    """

    params: Mapping[str, Any]
    seed: int = 0
    fold: int = 0
    folds: int = 1
    data: Any = None
    device: str = "cpu"
    epochs: int = 1
    checkpoint_dir: Path = Path("checkpoint")
    has_epochs: bool = False
    metric: Metric | None = None
    on_saved: Callable[[int], None] = field(default=lambda _: None, repr=False)
    on_report: Callable[[int, Metrics], None] = field(default=lambda *_: None, repr=False)
    attachments: dict[str, Any] = field(default_factory=dict, repr=False)
    cache: WorkCache = field(default_factory=lambda: WorkCache(0), repr=False, compare=False)
    has_relatives: bool = False
    program: ProgramChannel = field(default_factory=ProgramChannel, repr=False, compare=False)

    @property
    def may_test(self) -> bool:
        """Whether the trial may score test data. No trial of a search may."""
        return is_fresh(self.seed)

    @property
    def instance(self) -> int:
        """Which of its configuration's seeds this is, from 0."""
        return instance_of(self.seed)

    def report(self, epoch: int, metrics: Metrics) -> None:
        """Record the metrics after an epoch, counted from 1.

        If the objective returns nothing, the trial's metrics are those of its best epoch. If the
        trial is paused or stopped, this call does not return. A continued trial may repeat the
        reports of its earlier attempt. One that gives its epochs several scores, as folds would,
        must return its result.
        """
        self.on_report(epoch, metrics)

    def saved(self, epoch: int) -> None:
        """Say which epoch's model `checkpoint_dir` holds, if not that of the last write.

        An objective that restores its best weights and saves them at the end needs this.
        """
        self.on_saved(epoch)

    def cached(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        """What `compute` returns, or what it returned for this key in an earlier trial.

        Each worker has a cache of its own, of the job's `cache_mb`; `shares_work` sends the trials
        that can use it there. The key must hold all that the value depends on, the seed too. The
        value must be picklable, and must not be changed afterwards.
        """
        return self.cache.get(key, compute)

    def attach(self, name: str, value: Any) -> None:
        """Keep something that a table or figure needs beyond metrics. It is stored as JSON.

        Arrays and tensors become lists.
        """

        def refuse(odd: Any) -> NoReturn:
            raise TypeError(
                f"attach({name!r}) cannot keep a {type(odd).__name__}: give numbers, texts, lists, "
                "dicts or arrays, or save it in trial.checkpoint_dir"
            )

        self.attachments[name] = json_value(value, otherwise=refuse)


Objective = Callable[[Trial], Metrics | None]


@dataclass(frozen=True, kw_only=True)
class FinishedTrial:
    """What a job's `on_trial_end` receives.

    Attributes:
        stage: "search", "coarse", "fine", "finalist", "confirm" or "evaluate".
        status: "completed", "stopped_early", "diverged" or "failed"; `error` says why.
        params: as the objective got them.
        fold: None without `--folds`.
        curve: the metrics after each epoch, with the key "epoch".

    Example:
        >>> def on_trial_end(trial):
        ...     print(trial.params, trial.metrics)
        >>> on_trial_end(FinishedTrial(trial_id="3f", params={"x": 1}, metrics={"loss": 0.5}))
        {'x': 1} {'loss': 0.5}
    """

    trial_id: str
    params: dict[str, Any]
    metrics: dict[str, float]
    stage: str = "search"
    status: str = "completed"
    seed: int = 0
    fold: int | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0
    error: str = ""


@dataclass(frozen=True)
class Adapted:
    """What the engine must know of an objective that an adapter has made. It is its `adapted`.

    Attributes:
        takes_epochs: `--epochs` applies, even if the job declares none.
        is_program: it runs another program, so the worker itself needs no GPU.
        is_trainable: it runs one of Tune's trainables, so its space is read as Tune reads it.
        gpus_per_trial: the default of a job that gives none, as `tune.with_resources` asks.
        read_again: given a trial's record and its run folder, the record that the objective
            would make of the output that is kept there.
    """

    takes_epochs: bool = False
    is_program: bool = False
    is_trainable: bool = False
    gpus_per_trial: float = 0
    read_again: Callable[[Any, Any], Any] | None = None

    @classmethod
    def of(cls, objective: Objective) -> "Adapted":
        found = getattr(objective, "adapted", None)
        return found if isinstance(found, cls) else cls()
