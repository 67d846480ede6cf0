"""The flags that every job takes."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from papertune.spec.errors import InputError
from papertune.spec.job import SearchKind
from papertune.spec.params import FIRST_FRESH_SEED
from papertune.spec.schedule import Scheduler

MOST_SUGGESTIONS = 10_000
MOST_EPOCHS = 10_000
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True, kw_only=True)
class Options:
    """A job's command line. Subclass it to add flags of the job's own."""

    data: Annotated[str | None, tyro.conf.arg(metavar="PATH_OR_NAME")] = None
    """The data to read."""
    vectors: Annotated[str | None, tyro.conf.arg(metavar="PATH_OR_NAME")] = None
    """The word vectors to read."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """The run folder, by default runs/<job>-<data's name>. An existing run is continued."""
    set: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME=V1,V2")] = (
        field(default_factory=list)
    )
    """Replace the values of one parameter. Optuna also takes NAME=LOW..HIGH, with :log or not."""
    search: Annotated[SearchKind | None, tyro.conf.arg(metavar="grid|refine|optuna")] = None
    """Exhaustive, coarse-then-fine, or Optuna's TPE. Each job has its own default."""
    trials: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Distinct configurations that Optuna tries in each group."""
    seeds: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Instances per configuration. A search takes one by default, and selects on their mean."""
    confirm: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Fresh seeds for each winner; 0 skips the stage."""
    scheduler: Annotated[Scheduler | None, tyro.conf.arg(metavar="asha|none")] = None
    """Whether to stop unpromising trials early. Searches that train in epochs do by default."""
    grace: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Epochs before ASHA may stop a trial; by default a quarter of them."""
    epochs: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Epochs for a trial that is not stopped."""
    limit: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Use a seeded sample of N examples."""
    cpus_per_trial: Annotated[float, tyro.conf.arg(metavar="X")] = 1
    """CPUs for each trial, and so its threads. A fraction runs several trials on a CPU."""
    gpus_per_trial: Annotated[float | None, tyro.conf.arg(metavar="X")] = None
    """GPUs for each trial; 0.25 packs four on a card. Neural jobs use a GPU if there is one."""
    address: Annotated[str | None, tyro.conf.arg(metavar="ADDR")] = None
    """Run on this Ray cluster (HOST:PORT, or auto), rather than start Ray here."""
    time_budget: Annotated[str | None, tyro.conf.arg(metavar="TIME")] = None
    """Stop after this long, such as 2h, 90m or 1h30m, and report. The same command continues."""
    dry_run: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Print the number of trials, the axes and the concurrency, and write nothing."""
    dashboard: bool = True
    """Serve the Ray dashboard on loopback while the job runs."""

    def __post_init__(self) -> None:
        for flag, value, low, high in (
            ("--seeds", self.seeds, 1, FIRST_FRESH_SEED),
            ("--confirm", self.confirm, 0, FIRST_FRESH_SEED),
            ("--trials", self.trials, 1, MOST_SUGGESTIONS),
            ("--grace", self.grace, 1, MOST_EPOCHS),
            ("--epochs", self.epochs, 1, MOST_EPOCHS),
            ("--limit", self.limit, 1, math.inf),
            ("--gpus-per-trial", self.gpus_per_trial or None, 0.01, math.inf),
            ("--cpus-per-trial", self.cpus_per_trial, 0.1, math.inf),
        ):
            if value is not None and not low <= value <= high:
                legal = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{flag} {value} is out of range: it must be {legal}")
        budget_seconds(self.time_budget)


def budget_seconds(text: str | None) -> float:
    """The seconds in a time such as "1h30m"; no time means no limit."""
    if text is None:
        return math.inf
    compact = text.lower().replace(" ", "")
    parts = re.findall(r"(\d+(?:\.\d+)?)([dhms])", compact)
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not seconds or "".join(map("".join, parts)) != compact:
        raise InputError(f"--time-budget {text!r}: expected a time such as 2h, 90m, 1h30m or 45s")
    return seconds
