"""The declaration of a job."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, get_args

from papertune.spec.errors import InputError, unknown
from papertune.spec.exhibits import Exhibit
from papertune.spec.flags.resources import GpuShare, check_gpu_share
from papertune.spec.metrics import Metric
from papertune.spec.schedule import SchedulerName
from papertune.spec.scheduler import Scheduler
from papertune.spec.spaces.params import Params, StoredParams, Where
from papertune.spec.spaces.space import Space, job_space
from papertune.spec.trial import Adapted, FinishedTrial, Objective, Trial


@dataclass(frozen=True)
class Input:
    """Something that the results depend on, such as a corpus.

    Attributes:
        source: where it came from, for the reader.
        sha256: a hash of its content. A run folder refuses an input whose hash has changed.
        description: its size or nature, for the report.

    Example:
        >>> Input.of("my corpus", content=b"one two three").sha256[:8]
        '6899ee40'
    """

    source: str
    sha256: str
    description: str = ""

    @classmethod
    def of(cls, source: str | Path, content: bytes | None = None, description: str = "") -> "Input":
        """An input with this content; without one, `source` is a file, which is read."""
        if content is not None:
            return cls(str(source), hashlib.sha256(content).hexdigest(), description)
        try:
            with Path(source).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{source}: cannot be read: {error.strerror}") from None
        return cls(str(source), digest, description)


@dataclass(frozen=True)
class Setting:
    """A configuration declared beforehand. It may see test data, and selects nothing.

    Attributes:
        params: the whole configuration.
        seeds: how many instances; by default as many as confirm a winner, on the same seeds.
        when: beside a search, it runs only if one of the groups searched meets this condition.

    Example:
        >>> Setting({"size": 50, "cell": "lstm"}, seeds=3).seeds
        3
    """

    params: StoredParams
    _: KW_ONLY
    seeds: int | None = None
    when: Where = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything about a search except the flags that it is run with.

    Attributes:
        name: names the default run folder, and ties a folder to this job.
        space: the parameters: a `Space`, or the dict that one takes.
        objective: scores one trial. It is pickled to reach the workers.
        metrics: what the objective gives. The first that applies to a group selects its winner.
        title: the report's heading; by default the name.
        data: given to every trial, through Ray's object store.
        data_name: added to the name of the default run folder.
        inputs: what `data` was made from, by name.
        version: stands for the objective's code and the data, in place of their fingerprint.
            A run folder refuses another version, so raise it whenever the results would change.
        search: the default of `--search`. "auto" is Optuna if a parameter is a range without
            points or `sampler` is an object, and otherwise a grid.
            None makes a job that only evaluates.
        trials: the default of `--trials`, in a search without a budget.
        budget: the default of `--budget`.
        target: the default of `--target`.
        patience: the default of `--patience`.
        final_epochs: the default of `--final-epochs`.
        start_with: the configurations that Optuna tries first. Parameters that they leave out,
            or that `--set` fixes, take each axis's first value.
        start_from: earlier searches whose best configurations are tried before even those.
            `--start-from` adds to them. With either, "auto" is Optuna.
        confirm: the default of `--confirm`.
        folds: the default of `--folds`, for an objective that validates on `trial.fold`.
        epochs: the default of `--epochs`, for an objective that reports after each epoch.
        gpus_per_trial: the default of `--gpus-per-trial` where there is a GPU.
        evaluate: named families of settings to score. A family that an earlier command ran in
            the same folder stays in the report, with its exhibits, until it is declared again.
        exhibits: the paper's tables and figures.
        notes: stated wherever results appear; for instance that the data is generated.
        check: raises InputError for a configuration that the data cannot support. It is called
            for the first grid and the settings, before Ray starts.
        trial_timeout: the default of `--trial-timeout`.
        debug: the default of `--debug`.
        rerun: the default of `--rerun`.
        keep_trials: the default of `--keep-trials`.
        search_seed: the default of `--search-seed`.
        sampler: the default of `--sampler`, or any of Optuna's samplers. Each group gets a copy.
        scheduler: the default of `--scheduler`, or a `Scheduler` of your own.
        finalists: the default of `--finalists`.
        concurrency: the default of `--concurrency`.
        pareto: the default of `--pareto`: the names of two or more metrics.
        shares_work: parameters, such as a readout's, in which trials can differ and still use
            each other's `trial.cached` values. Trials that differ only in these run one after
            another on one worker.
        cache_mb: the megabytes that `trial.cached` may keep in each worker.
        shared: folders that all trials read and write in common, beside `data` and `datasets`.
            `--shared` adds to them. Whatever else a trial writes under a relative path is its own.
        on_trial_end: called in the job's own process with each trial that has been recorded.
            If it raises, the search goes on.
        save_model: writes a winner's model into an empty folder, given the winner's first trial.
            By default, what that trial left in its checkpoint folder is copied there.

    Example:
        >>> job = Job(
        ...     name="bowl",
        ...     space={"x": [0, 1, 2]},
        ...     objective=lambda trial: {"loss": (trial.params["x"] - 1) ** 2},
        ...     metrics=[Metric("loss", "min", percent=False)],
        ... )
        >>> job.objective(Trial(params={"x": 3}))
        {'loss': 4}
    """

    name: str
    space: Space
    objective: Objective
    metrics: Sequence[Metric]
    title: str = ""
    data: Any = None
    data_name: str = ""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    version: str | None = None
    search: str | None = "auto"
    trials: int = 20
    budget: str | None = None
    target: float | None = None
    patience: int | None = None
    final_epochs: int | None = None
    start_with: Sequence[Params] = ()
    start_from: Sequence[str | Path] = ()
    confirm: int = 5
    folds: int | None = None
    epochs: int | None = None
    gpus_per_trial: GpuShare = 0
    evaluate: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()
    check: Callable[[Params], None] | None = None
    save_model: Callable[[Trial, Path], None] | None = None
    trial_timeout: str | None = None
    debug: bool = False
    rerun: bool = False
    keep_trials: bool = False
    search_seed: int = 0
    sampler: Any = "auto"
    scheduler: SchedulerName | Scheduler | None = None
    finalists: int = 0
    concurrency: int | None = None
    pareto: Sequence[str] = ()
    shares_work: Sequence[str] = ()
    cache_mb: float = 512
    shared: Sequence[str | Path] = ()
    on_trial_end: Callable[[FinishedTrial], object] | None = None

    def __post_init__(self) -> None:
        adapted = Adapted.of(self.objective)
        space = job_space(self.space, is_for_trainable=adapted.is_trainable)
        object.__setattr__(self, "space", space)
        object.__setattr__(self, "gpus_per_trial", self.gpus_per_trial or adapted.gpus_per_trial)
        self._check_types()
        for metric in self.metrics:
            if metric.name in self.space.axes:
                raise InputError(f"{metric.name} is both a parameter and a metric")
            if self.search and (loose := set(metric.when) - set(self.space.group_by)):
                raise InputError(f"{metric.name} depends on {min(loose)}, which is not in group_by")
        for setting in (setting for family in self.evaluate.values() for setting in family):
            if loose := set(setting.when) - set(self.space.group_by):
                raise InputError(f"a setting depends on {min(loose)}, which is not in group_by")
        for name in self.shares_work:
            if name not in self.space.axes:
                raise unknown("parameter in shares_work", name, self.space.axes)
        if taken := {"search", "confirm"} & set(self.evaluate):
            raise InputError(f"a family of settings cannot be called {min(taken)!r}")
        names = [exhibit.name for exhibit in self.exhibits]
        if len(set(names)) < len(names):
            raise InputError(f"two exhibits are called {max(names, key=names.count)!r}")

    def _check_types(self) -> None:
        if any(kind.__name__ == "Trainable" for kind in getattr(self.objective, "__mro__", ())):
            raise InputError("objective is one of Tune's Trainables; pass from_tune(it)")
        if not callable(self.objective):
            raise InputError(f"objective takes a function of a trial, not {self.objective!r}")
        check_gpu_share("gpus_per_trial", self.gpus_per_trial)
        if isinstance(self.shares_work, str):
            raise InputError(f'shares_work takes a list, as in shares_work=["{self.shares_work}"]')
        is_sampler = hasattr(self.sampler, "sample_relative") and not isinstance(self.sampler, type)
        if not is_sampler and not isinstance(self.sampler, str):
            raise InputError(
                "sampler takes a name, or an object such as optuna.samplers.TPESampler(), not "
                f"{self.sampler!r}"
            )
        names = get_args(SchedulerName)
        if not isinstance(self.scheduler, Scheduler) and self.scheduler not in (None, *names):
            raise InputError(
                f"scheduler takes one of {', '.join(names)}, or an object of a subclass of "
                f"papertune.Scheduler, not {self.scheduler!r}"
            )
        metrics = self.metrics if isinstance(self.metrics, Iterable) else [None]
        if not all(isinstance(metric, Metric) for metric in metrics):
            raise InputError('metrics takes a list, as in metrics=[Metric("loss", "min")]')
