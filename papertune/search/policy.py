"""From the flags to how a search samples, stops and selects. A folder keeps what it began with."""

from papertune.search.samplers.choice import SAMPLERS
from papertune.search.schedulers.builtin import BUILT_IN, schedule_of
from papertune.search.strategies.protocol import Strategy
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options, given_or, whole_number
from papertune.spec.job import Job
from papertune.spec.schedule import Schedule, default_grace
from papertune.spec.spaces.params import Value
from papertune.spec.trial import Adapted
from papertune.store.manifest import Manifest


def schedule_for(
    job: Job, options: Options, strategy: Strategy, earlier: Manifest | None, *, has_front: bool
) -> Schedule | None:
    epochs = job.epochs
    if options.epochs and (epochs or Adapted.of(job.objective).takes_epochs):
        epochs = options.epochs
    chosen = options.scheduler or job.scheduler
    asks_to_stop = chosen not in (None, "none")
    if epochs is None:
        if asks_to_stop or options.epochs or options.grace:
            raise InputError(
                f"{job.name} has no epochs, so takes no --epochs, --grace or scheduler"
            )
        return None
    if not job.search and (asks_to_stop or options.grace):
        raise InputError(f"{job.name} searches nothing, so a scheduler has nothing to stop")
    if has_front and asks_to_stop:
        raise InputError(
            "a scheduler judges by one metric, so would stop points of a --pareto front"
        )
    if (options.grace or 1) > epochs:
        raise InputError(f"--grace {options.grace} is more than the {epochs} epochs")
    may_stop = bool(job.search) and not has_front
    usual = _usual_scheduler(options, strategy, earlier) if may_stop else "none"
    schedule = schedule_of(epochs, chosen or usual, options.grace or default_grace(epochs))
    if schedule.stops_early and (options.seeds or 1) > 1:
        raise InputError(f"{schedule.rule} takes one seed: with --seeds, add --scheduler none")
    return schedule


def schedule_flags(schedule: Schedule | None) -> dict[str, Value]:
    """If no trial is stopped, the grace period changes only the report's replay."""
    if schedule is None:
        return {}
    grace = {"grace": schedule.grace} if schedule.stops_early else {}
    return {"epochs": schedule.epochs, "scheduler": schedule.scheduler, **grace}


def sampler_for(
    job: Job, options: Options, search: str | None, earlier: Manifest | None, *, has_front: bool
) -> str:
    is_own = not isinstance(job.sampler, str)
    if options.sampler and search != "optuna":
        raise InputError("--sampler chooses among Optuna's samplers, so it needs --search optuna")
    if is_own and search != "optuna" and not options.search:
        raise InputError(
            f'sampler is one of Optuna\'s, so it needs search="optuna", not {search!r}'
        )
    if is_own and not options.sampler:
        return type(job.sampler).__name__
    sampler = str(options.sampler or job.sampler)
    if sampler not in SAMPLERS:
        raise unknown("--sampler", sampler, SAMPLERS)
    if sampler == "gp" and has_front:
        raise InputError("--sampler gp learns from one metric, so it cannot search for a front")
    is_left_open = sampler == "auto" and not options.sampler and not has_front
    return earlier.sampler if is_left_open and earlier and earlier.sampler in SAMPLERS else sampler


def finalists_for(job: Job, options: Options, *, has_front: bool) -> int:
    finalists = whole_number("--finalists", given_or(options.finalists, job.finalists), 0)
    if finalists == 1:
        raise InputError("--finalists 1 leaves nothing to choose: give 2 or more, or 0 for none")
    if finalists and (has_front or not job.search):
        raise InputError("--finalists needs a search for one winner")
    return finalists


def _usual_scheduler(options: Options, strategy: Strategy, earlier: Manifest | None) -> str:
    """`--grace` alone means ASHA, under which no trial stops before it."""
    if earlier and earlier.schedule and earlier.schedule.scheduler in BUILT_IN:
        return earlier.schedule.scheduler
    return "asha" if options.grace else strategy.scheduler
