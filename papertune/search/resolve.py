"""Applying the flags to a job, and refusing what cannot run. Nothing here writes or starts Ray."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from papertune.spec.assignments import parse_assignments
from papertune.spec.checks import check_job
from papertune.spec.errors import InputError, unknown
from papertune.spec.job import Job, Setting
from papertune.spec.options import Options
from papertune.spec.params import Params, Value, key_of, matches, show_all
from papertune.spec.schedule import Schedule, default_grace
from papertune.spec.space import MOST_TRIALS, Space, groups_of, narrowed, size_of
from papertune.store.manifest import Manifest

Changes = Mapping[str, Sequence[Value]]


def resolve(job: Job, options: Options) -> Manifest:
    """What this command asks of the run folder."""
    search = job.search and (options.search or job.search)
    axes = parse_assignments(job.space, options.set, ranges=search == "optuna")
    changes = {name: axis.values for name, axis in axes.items()}
    confirm = job.confirm if options.confirm is None else options.confirm
    if options.trials and search != "optuna":
        raise InputError("--trials counts Optuna's suggestions, so it needs --search optuna")
    schedule = _schedule(job, options)
    searched: Sequence[Params]
    if search:
        space = replace(job.space, axes={**job.space.axes, **axes})
        if search == "optuna":
            _check_size(
                len(groups_of(space)) * (options.trials or job.trials) * (options.seeds or 1)
            )
            searched = _sample(space)
        else:
            _check_size(size_of(space) * (options.seeds or 1))
            searched = list(space.grid())
        families = {
            name: _seeded(_beside_search(family, job.space, space, changes), None, confirm)
            for name, family in job.evaluate.items()
        }
        changed = []
    else:
        if options.search or options.confirm is not None:
            raise InputError(f"{job.name} searches nothing, so it takes no --search or --confirm")
        space, searched = job.space, []
        families = {
            name: _seeded(_changed(family, changes), options.seeds, confirm)
            for name, family in job.evaluate.items()
        }
        changed = [f"Changed with --set: {show_all(changes)}."] if changes else []
    evaluated = [setting.params for family in families.values() for setting in family]
    for name in changes:
        if not any(name in params for params in searched or evaluated):
            when = job.space.axes[name].when
            cause = f"it applies only with {show_all(when)}" if when else "no setting uses it"
            raise InputError(f"--set {name} has no effect: {cause}")
    if job.check:
        for params in (*searched, *evaluated):
            job.check(params)
    check_job(job)
    grouping = {name: job.space.axes[name].values for name in job.space.group_by}
    return Manifest(
        job=job.name,
        title=job.title or job.name,
        space=space,
        usual={name: values[0] for name, values in grouping.items() if len(values) == 1},
        metrics=job.metrics,
        search=search,
        seeds=options.seeds or 1,
        confirm=confirm,
        trials=(options.trials or job.trials) if search == "optuna" else 0,
        start_with=[point for params in job.start_with for point in _completed(params, space)],
        schedule=schedule,
        fixed={"limit": options.limit, **_schedule_flags(schedule)},
        inputs=job.inputs,
        evaluate=families,
        exhibits=[replace(e, deviations=[*e.deviations, *changed]) for e in job.exhibits],
        notes=job.notes,
    )


def _schedule(job: Job, options: Options) -> Schedule | None:
    if job.epochs is None:
        if options.scheduler == "asha" or options.epochs or options.grace:
            raise InputError(f"{job.name} has no epochs, so takes no --epochs, --grace or ASHA")
        return None
    if not job.search and (options.scheduler == "asha" or options.grace):
        raise InputError(f"{job.name} searches nothing, so ASHA has nothing to stop")
    epochs = options.epochs or job.epochs
    scheduler = options.scheduler or ("asha" if job.search else "none")
    if job.search and scheduler == "asha" and (options.seeds or 1) > 1:
        raise InputError("ASHA takes one seed: with --seeds, add --scheduler none")
    if (options.grace or 1) > epochs:
        raise InputError(f"--grace {options.grace} is more than the {epochs} epochs")
    return Schedule(epochs, scheduler, options.grace or default_grace(epochs))


def _schedule_flags(schedule: Schedule | None) -> dict[str, Value]:
    """Without ASHA the grace period changes no trial, only the report's replay."""
    if schedule is None:
        return {}
    grace = {"grace": schedule.grace} if schedule.scheduler == "asha" else {}
    return {"epochs": schedule.epochs, "scheduler": schedule.scheduler, **grace}


def _sample(space: Space) -> list[Params]:
    """Configurations that between them take each listed value, for a space too large to list."""
    points = [{}, *({name: v} for name, axis in space.axes.items() for v in axis.values)]
    parents = {parent for axis in space.axes.values() for parent in axis.when}
    fixed = {n: axis.values[0] for n, axis in space.axes.items() if n not in parents}
    return [params for point in points for params in narrowed(space, fixed | point).grid()]


def _completed(params: Params, space: Space) -> list[Params]:
    """A configuration for each group that `params` may belong to."""
    if misspelt := set(params) - set(space.axes):
        raise unknown("parameter in start_with", min(misspelt), space.axes)
    first = {name: axis.values[0] for name, axis in space.axes.items()}
    given = {n: v for n, v in params.items() if len(space.axes[n].values) > 1}
    groups = [group for group in groups_of(space) if matches({**group, **given}, group)]
    return [next(narrowed(space, first | given | group).grid()) for group in groups]


def _check_size(trials: float) -> None:
    if trials > MOST_TRIALS:
        raise InputError(f"that is {int(trials):,} trials; a run may have {MOST_TRIALS:,}")


def _seeded(family: Sequence[Setting], forced: int | None, default: int) -> list[Setting]:
    counted = [replace(setting, seeds=forced or setting.seeds or default) for setting in family]
    _check_size(sum(setting.seeds or 0 for setting in counted))
    return [setting for setting in counted if setting.seeds]


def _beside_search(
    family: Sequence[Setting], declared: Space, space: Space, changes: Changes
) -> list[Setting]:
    """The settings that go with the groups being searched, under the search's fixed conditions."""
    groups = groups_of(space)
    conditions = {
        name: values
        for name, values in changes.items()
        if len(declared.axes[name].values) == len(values) == 1 and name not in space.group_by
    }
    kept = [setting for setting in family if any(matches(g, setting.when) for g in groups)]
    return _changed(kept, conditions)


def _changed(family: Sequence[Setting], changes: Changes) -> list[Setting]:
    """Each setting with every combination of the new values of the parameters that it has."""
    settings: dict[str, Setting] = {}
    for setting in family:
        names = [name for name in changes if name in setting.params]
        for values in product(*(changes[name] for name in names)):
            params = {**setting.params, **dict(zip(names, values, strict=True))}
            settings.setdefault(key_of(params), replace(setting, params=params))
            _check_size(len(settings))
    return list(settings.values())
