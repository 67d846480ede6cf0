"""Applying the flags to a job, and refusing what cannot run. Nothing here writes or starts Ray."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from papertune.search.earlier.choosing import Sources, earlier_starts
from papertune.search.policy import (
    drops_folds,
    finalists_for,
    folds_for,
    sampler_for,
    schedule_flags,
    schedule_for,
    with_limits,
)
from papertune.search.samplers.choice import gp_results
from papertune.search.samplers.starts import start_points
from papertune.search.strategies import STRATEGIES, strategy_named
from papertune.search.strategies.protocol import Strategy
from papertune.spec.checks import check_job
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options, given_or, whole_number
from papertune.spec.job import Job, Setting
from papertune.spec.spaces.assignments import comma_notes, parse_assignments
from papertune.spec.spaces.axes import Axis, Choice
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.params import Params, Value, key_of, matches, show_all
from papertune.spec.spaces.space import (
    MOST_TRIALS,
    Space,
    combinations_of,
    groups_of,
    narrowed,
    parents_in,
    size_of,
    tidy_params,
)
from papertune.store.manifest import Manifest

Changes = Mapping[str, Sequence[Value]]
Families = dict[str, list[Setting]]


@dataclass(frozen=True)
class Request:
    """What a command asks of the run folder, and what its user should hear before it starts."""

    manifest: Manifest
    notes: Sequence[str]


def resolve(job: Job, options: Options, earlier: Manifest | None = None) -> Request:
    """`earlier` is the run folder's manifest, whose sampler and stopping rule are the defaults."""
    axes = parse_assignments(job.space, options.set)
    sources = Sources.of(job, options, earlier)
    search = _search(job, options, {**job.space.axes, **axes}, sources)
    strategy = strategy_named(search)
    if options.trials and not strategy.draws:
        raise InputError(f"--trials counts draws, so it needs --search {_drawing_searches()}")
    pareto = _pareto(job, options, search)
    changes = {name: axis.values for name, axis in axes.items()}
    notes = [*check_job(job), *comma_notes(job.space, options.set)]
    schedule = schedule_for(job, options, strategy, earlier, has_front=bool(pareto))
    seeds, folds = options.seeds or 1, folds_for(job, options)
    trials = (options.trials or job.trials) if strategy.draws else 0
    confirm = job.confirm if options.confirm is None else options.confirm
    finalists = finalists_for(job, options, has_front=bool(pareto))

    space, exhibits = job.space, job.exhibits
    searched: list[Params] = []
    if search:
        space = replace(job.space, axes={**job.space.axes, **axes})
        _check_size(strategy.size(space, trials) * seeds * (folds or 1))
        _check_constraints_can_be_met(strategy, space)
        searched = _searched(strategy, space)
        families = _families_beside_search(job, space, changes, confirm)
    else:
        families = _families_alone(job, changes, options.seeds, confirm)
        if changes:
            changed = f"Changed with --set: {show_all(changes)}."
            exhibits = [replace(e, deviations=[*e.deviations, changed]) for e in exhibits]
    evaluated = [setting.params for family in families.values() for setting in family]
    evaluating = sum(setting.seeds or 0 for family in families.values() for setting in family)
    _check_size(folds * (confirm + evaluating))
    _check_changes_apply(job, changes, searched or evaluated)
    if job.check:
        for params in (*filter(space.allows, searched), *evaluated):
            job.check(space.as_declared(params))
    starts, skipped = start_points(job, space, draws=strategy.draws)
    taken = earlier_starts(sources, space, job.metrics, search, trials)

    grouping = {name: job.space.axes[name].values for name in job.space.group_by}
    manifest = Manifest(
        job=job.name,
        title=job.title or job.name,
        space=space,
        default_group={name: values[0] for name, values in grouping.items() if len(values) == 1},
        known_groups=groups_of(job.space),
        metrics=job.metrics,
        search=search,
        seeds=seeds,
        confirm=confirm,
        folds=folds,
        drops=drops_folds(job, options, has_front=bool(pareto)),
        trials=trials,
        search_seed=whole_number(
            "--search-seed", given_or(options.search_seed, job.search_seed), 0
        ),
        sampler=sampler_for(job, options, search, earlier, has_front=bool(pareto)),
        finalists=finalists,
        pareto=pareto,
        start_with=[*taken.configs, *starts],
        started_from=taken.sources,
        schedule=schedule,
        fixed={
            "limit": options.limit,
            **({"folds": folds} if folds else {}),
            **schedule_flags(schedule),
        },
        inputs=job.inputs,
        version=None if job.version is None else str(job.version),
        evaluate=families,
        exhibits=exhibits,
        notes=job.notes,
    )
    manifest = with_limits(manifest, job, options)
    manifest = replace(
        manifest,
        method=strategy.method_in(manifest) if search else "",
        uses_gaussian_process=search == "optuna" and gp_results(manifest) > 0,
    )
    return Request(manifest, [*notes, *taken.notes, *skipped])


def _search(job: Job, options: Options, axes: Mapping[str, Axis], sources: Sources) -> str | None:
    ranges = [
        name for name, axis in axes.items() if not isinstance(axis, Choice) and not axis.has_grid
    ]
    if not job.search:
        if options.search or options.confirm is not None:
            raise InputError(f"{job.name} searches nothing, so it takes no --search or --confirm")
        if any(".." in assignment for assignment in options.set) and ranges:
            raise InputError(f"{job.name} searches nothing, so --set takes no range")
        return None
    search = options.search or job.search
    if search == "auto":
        return "optuna" if ranges or sources or not isinstance(job.sampler, str) else "grid"
    if ranges and not strategy_named(search).draws:
        raise InputError(
            f"{ranges[0]} is a range, which needs --search {_drawing_searches()}. For a grid, list "
            f"its values with --set {ranges[0]}=V1,V2, or give `between` some points="
        )
    return search


def _drawing_searches() -> str:
    return " or ".join(sorted(name for name, strategy in STRATEGIES.items() if strategy.draws))


def _pareto(job: Job, options: Options, search: str | None) -> list[str]:
    given = given_or(options.pareto, job.pareto)
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)
    if not any(names):
        return []
    declared = [metric.name for metric in job.metrics if not metric.flags]
    for name in names:
        if name not in declared:
            raise unknown("metric in --pareto", name, declared)
    if len(set(names)) < max(2, len(names)):
        raise InputError("--pareto takes two or more different metrics, as in --pareto error,size")
    if not search or not strategy_named(search).finds_fronts:
        able = ", ".join(name for name, strategy in STRATEGIES.items() if strategy.finds_fronts)
        raise InputError(f"--pareto needs one of these searches: {able}")
    return names


def _check_constraints_can_be_met(strategy: Strategy, space: Space) -> None:
    if not space.constraints:
        return
    groups = groups_of(space)
    for group in groups or [{}]:
        within = narrowed(space, group)
        if not size_of(within, ranges=strategy.draws):
            where = f" with {show_all(group)}" if group else ""
            rules = " and ".join(map(repr, space.constraints))
            raise InputError(f"no configuration{where} meets the constraints: {rules}")
        if strategy.draws:
            next(distinct_draws(within, 0, set()))  # it raises if it finds none


def _searched(strategy: Strategy, space: Space) -> list[Params]:
    """The first grid; or, where there is none, configurations that take each listed value."""
    if not strategy.draws:
        return list(space.grid())
    points = [{}, *({name: v} for name, axis in space.axes.items() for v in axis.values)]
    parents = parents_in(space)
    fixed = {n: axis.values[0] for n, axis in space.axes.items() if n not in parents}
    return [
        params for point in points for params in combinations_of(narrowed(space, fixed | point))
    ]


def _check_changes_apply(job: Job, changes: Changes, configurations: Sequence[Params]) -> None:
    for name in changes:
        if not any(name in params for params in configurations):
            when = job.space.axes[name].when
            cause = f"it applies only with {show_all(when)}" if when else "no setting uses it"
            raise InputError(f"--set {name} has no effect: {cause}")


def _check_size(trials: float) -> None:
    if trials > MOST_TRIALS:
        raise InputError(f"that is {int(trials):,} trials; a run may have {MOST_TRIALS:,}")


def _families_beside_search(job: Job, space: Space, changes: Changes, confirm: int) -> Families:
    """The settings that go with the groups being searched, under the search's fixed conditions."""
    groups = groups_of(space)
    conditions = {
        name: values
        for name, values in changes.items()
        if len(values) == 1 and len(job.space.axes[name].values) == 1
        if name not in space.group_by
    }
    families = {}
    for name, family in job.evaluate.items():
        kept = [setting for setting in family if any(matches(g, setting.when) for g in groups)]
        families[name] = _seeded(_changed(job.space, kept, conditions), None, confirm)
    return families


def _families_alone(job: Job, changes: Changes, seeds: int | None, default: int) -> Families:
    return {
        name: _seeded(_changed(job.space, family, changes), seeds, default)
        for name, family in job.evaluate.items()
    }


def _seeded(family: Sequence[Setting], forced: int | None, default: int) -> list[Setting]:
    counted = [replace(setting, seeds=forced or setting.seeds or default) for setting in family]
    _check_size(sum(setting.seeds or 0 for setting in counted))
    return [setting for setting in counted if setting.seeds]


def _changed(space: Space, family: Sequence[Setting], changes: Changes) -> list[Setting]:
    """Each setting with every combination of the new values of the parameters that it has."""
    settings: dict[str, Setting] = {}
    for setting in family:
        names = [name for name in changes if name in setting.params]
        for values in product(*(changes[name] for name in names)):
            params = tidy_params(space, setting.params) | dict(zip(names, values, strict=True))
            settings.setdefault(key_of(params), replace(setting, params=params))
            _check_size(len(settings))
    return list(settings.values())
