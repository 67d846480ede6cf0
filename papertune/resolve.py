"""Applying the flags to a job, and refusing what cannot run. Nothing here writes or starts Ray."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from papertune.errors import InputError, unknown
from papertune.exhibits import Exhibit, LinePlot, Table
from papertune.job import Job, Setting
from papertune.options import Options
from papertune.params import Params, Value, key_of, matches, show_all
from papertune.space import MOST_TRIALS, Space, groups_of, parse_assignments, size_of, with_values
from papertune.store.manifest import Manifest

Changes = Mapping[str, Sequence[Value]]


def resolve(job: Job, options: Options) -> Manifest:
    """What this command asks of the run folder."""
    changes = parse_assignments(job.space, options.set)
    confirm = job.confirm if options.confirm is None else options.confirm
    if job.search:
        space = with_values(job.space, changes)
        _check_size(size_of(space) * (options.seeds or 1))
        searched: list[Params] = list(space.grid())
        families = {
            name: _seeded(_beside_search(family, job.space, changes), None, confirm)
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
    for exhibit in job.exhibits:
        _check_exhibit(exhibit, job)
    grouping = {name: job.space.axes[name].values for name in job.space.group_by}
    return Manifest(
        job=job.name,
        title=job.title or job.name,
        space=space,
        usual={name: values[0] for name, values in grouping.items() if len(values) == 1},
        metrics=job.metrics,
        search=job.search and (options.search or job.search),
        seeds=options.seeds or 1,
        confirm=confirm,
        fixed={"limit": options.limit},
        inputs=job.inputs,
        evaluate=families,
        exhibits=[replace(e, deviations=[*e.deviations, *changed]) for e in job.exhibits],
        notes=job.notes,
    )


def _check_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(f"that is {trials:,} trials; a run may have {MOST_TRIALS:,}")


def _seeded(family: Sequence[Setting], forced: int | None, default: int) -> list[Setting]:
    counted = [replace(setting, seeds=forced or setting.seeds or default) for setting in family]
    _check_size(sum(setting.seeds or 0 for setting in counted))
    return [setting for setting in counted if setting.seeds]


def _beside_search(family: Sequence[Setting], space: Space, changes: Changes) -> list[Setting]:
    """The settings of the groups being searched, under the same fixed conditions as the search."""
    groups = groups_of(with_values(space, changes))
    conditions = {
        name: values
        for name, values in changes.items()
        if len(space.axes[name].values) == 1 and name not in space.group_by
    }
    kept = [setting for setting in family if any(matches(setting.params, g) for g in groups)]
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


def _check_exhibit(exhibit: Exhibit, job: Job) -> None:
    """A misspelt name would otherwise come to light only as an empty table, after the run."""
    parameters = [*job.space.axes, "setting"]
    expected = [
        ("source", exhibit.of, ["search", "confirm", *job.evaluate]),
        ("parameter", list(exhibit.where), parameters),
    ]
    metrics = [metric.name for metric in job.metrics]
    if isinstance(exhibit, Table):
        expected.append(("parameter", [*exhibit.rows, *exhibit.columns], parameters))
        expected.append(("row parameter", exhibit.rank_within, list(exhibit.rows)))
        expected.append(("metric or parameter", exhibit.values, [*metrics, *parameters]))
    elif isinstance(exhibit, LinePlot):
        expected.append(("parameter", [exhibit.x, *exhibit.lines], parameters))
        expected.append(("metric", exhibit.values, metrics))
    for kind, names, known in expected:
        for name in names:
            if name not in known:
                raise InputError(f"{exhibit.name}: {unknown(kind, name, known)}")
