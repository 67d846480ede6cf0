"""The flags that every job takes."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, get_args

import tyro

from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.durations import seconds_in
from papertune.spec.flags.resources import GpuShare, check_gpu_share
from papertune.spec.schedule import SchedulerName
from papertune.spec.seeds import FIRST_FRESH_SEED

MOST_SUGGESTIONS = 10_000
MOST_EPOCHS = 100_000

_OPEN_TO_SUBCLASSES = (
    *("data", "vectors", "out", "set", "search", "trials", "seeds", "confirm", "scheduler"),
    *("grace", "epochs", "limit", "cpus_per_trial", "gpus_per_trial", "address", "time_budget"),
    *("dry_run", "dashboard"),
)
"""A subclass may give these its own default. A namesake of another would steer the search."""

_Switch = Annotated[bool, tyro.conf.FlagCreatePairsOff]


@dataclass(frozen=True, kw_only=True)
class Options:
    """A job's command line. Subclass it to add flags of the job's own.

    Example:
        >>> Options(search="optuna", trials=30, set=["depth=2,4"]).trials
        30
    """

    data: Annotated[str | None, tyro.conf.arg(metavar="PATH_OR_NAME")] = None
    """The data to read."""
    vectors: Annotated[str | None, tyro.conf.arg(metavar="PATH_OR_NAME")] = None
    """The word vectors to read."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """The run folder, by default runs/<job>-<data's name>. An existing run is continued."""
    set: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME=V1,V2")] = (
        field(default_factory=list)
    )
    """Replace the values of one parameter. NAME=LOW..HIGH is a range, with :log or not."""
    search: Annotated[str | None, tyro.conf.arg(metavar="KIND")] = None
    """grid, refine (coarse, then fine), random or optuna. Each job has its own default."""
    trials: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Distinct configurations that a random search or Optuna tries in each group."""
    budget: Annotated[str | None, tyro.conf.arg(metavar="TIME|Nx")] = None
    """Search for this long, such as 8h, or for 30x full trainings; the confirmation included."""
    target: Annotated[float | None, tyro.conf.arg(metavar="VALUE")] = None
    """End the search once a configuration has this score, in the units that the objective gives."""
    patience: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """End the search after N configurations in a row without a gain."""
    seeds: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Instances per configuration. A search takes one by default, and selects on their mean."""
    folds: Annotated[int | None, tyro.conf.arg(metavar="K")] = None
    """Run each configuration on K folds, and judge it by their mean. Poor ones are dropped."""
    confirm: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Fresh seeds for each winner; 0 skips the stage."""
    scheduler: Annotated[SchedulerName | None, tyro.conf.arg(metavar="adaptive|asha|none")] = None
    """How to stop unpromising trials early. By default adaptive; with --grace, asha."""
    grace: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Epochs before ASHA may stop a trial; by default a quarter of them."""
    epochs: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Epochs for a trial that is not stopped."""
    final_epochs: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Epochs for the finalists and the confirmation, if not those of the search."""
    finish: Annotated[str | None, tyro.conf.arg(metavar="ID,ID")] = None
    """Train these stopped trials to their end, and choose the winner again."""
    limit: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Use a seeded sample of N examples."""
    cpus_per_trial: Annotated[float, tyro.conf.arg(metavar="X")] = 1
    """CPUs for each trial, and so its threads. A fraction runs several trials on a CPU."""
    gpus_per_trial: Annotated[GpuShare | None, tyro.conf.arg(metavar="X|auto")] = None
    """GPUs for each trial: 0.25 packs four on a card, and auto measures how many pay."""
    address: Annotated[str | None, tyro.conf.arg(metavar="ADDR")] = None
    """Run on this Ray cluster (HOST:PORT, or auto), rather than start Ray here."""
    slurm: Annotated[str | None, tyro.conf.arg(metavar='"SBATCH OPTIONS"')] = None
    """Submit this command as a SLURM job, which requeues itself until the run is done."""
    time_budget: Annotated[str | None, tyro.conf.arg(metavar="TIME")] = None
    """Stop after this long, such as 2h, 90m or 1h30m, and report. The same command continues."""
    dry_run: _Switch = False
    """Print the number of trials, the axes and the concurrency, and write nothing."""
    dashboard: bool = True
    """Serve the Ray dashboard on loopback while the job runs."""
    trial_timeout: Annotated[str | None, tyro.conf.arg(metavar="TIME")] = None
    """End a trial that takes longer, such as 10m or 45s. It fails with that cause."""
    debug: _Switch = False
    """Run trials one by one in this process, for breakpoint(). The run folder is left alone."""
    rerun: _Switch = False
    """If the objective's code or data has changed, set the old trials aside and start again."""
    keep_trials: _Switch = False
    """If the objective's code or data has changed, keep the old trials, and say so."""
    search_seed: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """The seed of the search's own draws, and of a grid's order; by default 0."""
    sampler: Annotated[str | None, tyro.conf.arg(metavar="auto|gp|tpe")] = None
    """What proposes Optuna's trials. auto chooses by the space, and as the trials add up."""
    finalists: Annotated[int | None, tyro.conf.arg(metavar="K")] = None
    """Give the best K three times the seeds, and choose the winner on their means."""
    concurrency: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """The most trials at once; by default as many as the CPUs and GPUs allow."""
    pareto: Annotated[str | None, tyro.conf.arg(metavar="METRIC,METRIC")] = None
    """Search for the configurations that no other beats on all of these metrics."""
    shared: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="DIR")] = field(
        default_factory=list
    )
    """A folder that all trials read and write in common, beside data and datasets; repeatable."""
    start_from: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH")] = (
        field(default_factory=list)
    )
    """First try the best of a run folder, Optuna database, Tune experiment or CSV; repeatable."""

    def __post_init__(self) -> None:
        for own in fields(self):
            is_redeclared = Options.__dataclass_fields__.get(own.name, own) is not own
            if is_redeclared and own.name not in _OPEN_TO_SUBCLASSES:
                raise InputError(
                    f"{type(self).__name__}.{own.name} has the name of one of papertune's flags. "
                    "Rename it; or, to give that flag a default, set it in the Job"
                )
        for flag, value, low, high in (
            ("--seeds", self.seeds, 1, FIRST_FRESH_SEED),
            ("--confirm", self.confirm, 0, FIRST_FRESH_SEED),
            ("--trials", self.trials, 1, MOST_SUGGESTIONS),
            ("--grace", self.grace, 1, MOST_EPOCHS),
            ("--epochs", self.epochs, 1, MOST_EPOCHS),
            ("--limit", self.limit, 1, math.inf),
            ("--cpus-per-trial", self.cpus_per_trial, 0.1, math.inf),
        ):
            if isinstance(value, str):
                raise InputError(f"{flag} takes a number, not the text {value!r}")
            if value is not None and not low <= value <= high:
                legal = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{flag} {value} is out of range: it must be {legal}")
        check_gpu_share("--gpus-per-trial", self.gpus_per_trial)
        if self.scheduler not in (None, *get_args(SchedulerName)):
            raise unknown("--scheduler", str(self.scheduler), get_args(SchedulerName))
        if isinstance(self.set, str | dict):
            raise InputError(f'set takes a list of texts, as in set=["x=1,2"], not {self.set!r}')
        if not isinstance(self.slurm, str | None):
            raise InputError(f'slurm takes one text, as in slurm="--time=60", not {self.slurm!r}')
        if self.slurm is not None and self.address is not None:
            raise InputError("--slurm starts Ray in its own job, so it takes no --address")
        seconds_in("--time-budget", self.time_budget)


def given_or(flag: Any, default: Any) -> Any:
    """A flag's value, or the job's own where it is not given."""
    return default if flag is None else flag


def whole_number(flag: str, value: Any, least: int) -> int:
    if not isinstance(value, int) or value < least:
        raise InputError(
            f"{flag} {value!r} is out of range: it must be a whole number from {least}"
        )
    return value
