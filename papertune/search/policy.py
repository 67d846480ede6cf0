"""From the flags to how a search samples, stops and selects. A folder keeps what it began with."""

import math
from dataclasses import replace

from papertune.search.samplers.choice import SAMPLERS
from papertune.search.schedulers.builtin import BUILT_IN, schedule_of
from papertune.search.schedulers.folds import FIRST_FOLDS
from papertune.search.strategies.protocol import Strategy
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.budget import Budget
from papertune.spec.flags.options import MOST_SUGGESTIONS, Options, given_or, whole_number
from papertune.spec.job import Job
from papertune.spec.schedule import Schedule, default_grace
from papertune.spec.seeds import FIRST_LONG_SEED, finalist_seeds
from papertune.spec.spaces.params import Value
from papertune.spec.spaces.space import MOST_TRIALS, groups_of
from papertune.spec.trial import Adapted
from papertune.store.manifest import Manifest

_LIMITS = ("budget", "target", "patience", "final_epochs")


def schedule_for(
    job: Job, options: Options, strategy: Strategy, earlier: Manifest | None, *, has_front: bool
) -> Schedule | None:
    """With folds the adaptive rule compares those, and not the epochs of one of them."""
    has_folds = bool(folds_for(job, options))
    epochs = job.epochs
    if options.epochs and (epochs or Adapted.of(job.objective).takes_epochs):
        epochs = options.epochs
    chosen = options.scheduler or job.scheduler
    asks_to_stop = chosen not in (None, "none")
    if epochs is None:
        needs_epochs = asks_to_stop and not (has_folds and chosen == "adaptive")
        if needs_epochs or options.epochs or options.grace:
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
    usual = _usual_scheduler(options, earlier) if may_stop else "none"
    rule, grace = chosen or usual, options.grace or default_grace(epochs)
    if has_folds and rule == "adaptive":
        rule = "none"
    return schedule_of(epochs, rule, grace, is_grid=not strategy.draws)


def folds_for(job: Job, options: Options) -> int:
    """0 if there are none."""
    folds = given_or(options.folds, job.folds)
    if folds is None:
        return 0
    if "fold" in job.space.axes:
        raise InputError(
            "--folds gives each trial its fold, so no parameter can be called 'fold'. Remove or "
            "rename it"
        )
    return whole_number("--folds", folds, 2)


def drops_folds(job: Job, options: Options, *, has_front: bool) -> bool:
    """Whether a poor configuration may be dropped after its first folds."""
    may_stop = bool(job.search) and not has_front and (options.scheduler or job.scheduler) != "none"
    return may_stop and folds_for(job, options) > FIRST_FOLDS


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


def with_limits(manifest: Manifest, job: Job, options: Options) -> Manifest:
    """With `--budget`, `--target`, `--patience` and `--final-epochs`."""
    given = {name: given_or(getattr(options, name), getattr(job, name)) for name in _LIMITS}
    budget, target, patience, final = given.values()
    for name, value in given.items():
        if value is not None and not manifest.search:
            raise InputError(f"{job.name} searches nothing, so takes no --{name.replace('_', '-')}")
    if target is not None and not (isinstance(target, int | float) and math.isfinite(target)):
        raise InputError(f"--target takes a number, not {target!r}")
    if final is not None and not manifest.schedule:
        raise InputError("--final-epochs needs --epochs, which the search's own trials train for")
    if final is not None and len(finalist_seeds(manifest.seeds)) > FIRST_LONG_SEED:
        raise InputError(f"--final-epochs takes at most {FIRST_LONG_SEED // 3} --seeds")
    if final is not None and whole_number("--final-epochs", final, 1) == manifest.epochs:
        final = None
    manifest = replace(
        manifest,
        budget=None if budget is None else Budget.of(budget),
        target=target,
        patience=None if patience is None else whole_number("--patience", patience, 1),
        final_epochs=final,
        fixed={**manifest.fixed, **({"final-epochs": final} if final else {})},
    )
    if manifest.budget and manifest.draws and not options.trials:
        most = MOST_TRIALS // (len(groups_of(manifest.space)) * manifest.trials_each)
        return replace(manifest, trials=min(MOST_SUGGESTIONS, most), is_open_ended=True)
    return manifest


def _usual_scheduler(options: Options, earlier: Manifest | None) -> str:
    """`--grace` alone means ASHA, under which no trial stops before it."""
    if earlier and earlier.schedule and earlier.schedule.scheduler in BUILT_IN:
        return earlier.schedule.scheduler
    return "asha" if options.grace else "adaptive"
