"""The flags that every job takes."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from papertune.errors import InputError
from papertune.job import SearchKind
from papertune.params import FIRST_FRESH_SEED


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
    """Replace the values of one parameter."""
    search: Annotated[SearchKind | None, tyro.conf.arg(metavar="grid|refine")] = None
    """Exhaustive, or coarse-then-fine. Each job has its own default."""
    seeds: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Instances per configuration. A search takes one by default, and selects on their mean."""
    confirm: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Fresh seeds for each winner; 0 skips the stage."""
    limit: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Use a seeded sample of N examples."""
    cpus_per_trial: Annotated[float, tyro.conf.arg(metavar="X")] = 1
    """CPUs for each trial, and so its threads. A fraction runs several trials on a CPU."""
    dry_run: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Print the number of trials, the axes and the concurrency, and write nothing."""
    dashboard: bool = True
    """Serve the Ray dashboard on loopback while the job runs."""

    def __post_init__(self) -> None:
        for flag, value, low, high in (
            ("--seeds", self.seeds, 1, FIRST_FRESH_SEED),
            ("--confirm", self.confirm, 0, FIRST_FRESH_SEED),
            ("--limit", self.limit, 1, math.inf),
            ("--cpus-per-trial", self.cpus_per_trial, 0.1, math.inf),
        ):
            if value is not None and not low <= value <= high:
                legal = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{flag} {value} is out of range: it must be {legal}")
