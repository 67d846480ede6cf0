"""The flags that steer one command and change nothing in its plan, with the job's defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from papertune.spec.errors import InputError
from papertune.spec.flags.durations import seconds_in
from papertune.spec.flags.options import Options, given_or, whole_number
from papertune.spec.job import Job

OnChange = Literal["refuse", "rerun", "keep", "renew"]
"""`renew`, for an experiment's cells, is `rerun` where something has changed, and only there."""


@dataclass(frozen=True)
class Controls:
    """Times are in seconds, and infinite where there is no limit.

    Attributes:
        on_change: what becomes of a folder's trials if the objective's code or data has changed.
        shared: the folders that the job and the flags make common to all trials.
        to_finish: the ids that `--finish` gives.
    """

    debug: bool
    time_budget: float
    trial_timeout: float
    on_change: OnChange
    concurrency: int | None
    shared: tuple[str, ...]
    to_finish: tuple[str, ...]

    @classmethod
    def of(cls, job: Job, options: Options) -> "Controls":
        debug = options.debug or job.debug
        if debug and options.address is not None:
            raise InputError("--debug runs trials in this process, so it takes no --address")
        if debug and options.slurm is not None:
            raise InputError("--debug runs trials in this process, so it takes no --slurm")
        timeout = given_or(options.trial_timeout, job.trial_timeout)
        concurrency = given_or(options.concurrency, job.concurrency)
        if concurrency is not None:
            whole_number("--concurrency", concurrency, 1)
        flagged = _on_change(options.rerun, options.keep_trials)
        return cls(
            debug=debug,
            time_budget=seconds_in("--time-budget", options.time_budget),
            trial_timeout=seconds_in("--trial-timeout", timeout),
            concurrency=concurrency,
            shared=(*_folders(job.shared), *_folders(options.shared)),
            to_finish=tuple((options.finish or "").replace(",", " ").split()),
            on_change=flagged or _on_change(job.rerun, job.keep_trials) or "refuse",
        )


def _folders(shared: Sequence[str | Path]) -> list[str]:
    if isinstance(shared, str | Path):
        raise InputError(f'shared takes a list, as in shared=["{shared}"]')
    if "" in shared:
        raise InputError("--shared needs the name of a folder, and got an empty text")
    return [str(Path(folder).expanduser()) for folder in shared]


def _on_change(rerun: bool, keep_trials: bool) -> OnChange | None:
    if rerun and keep_trials:
        raise InputError("--rerun sets the old trials aside and --keep-trials keeps them; give one")
    if rerun:
        return "rerun"
    return "keep" if keep_trials else None
