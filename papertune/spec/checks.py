"""Refusing a declaration that would otherwise be dropped in silence, or show only after a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from papertune.spec.errors import InputError, unknown
from papertune.spec.exhibits import Exhibit, Facts, LinePlot, StripPlot, Table
from papertune.spec.job import Job
from papertune.spec.spaces.axes import Axis, Choice
from papertune.spec.spaces.compound import wrapped
from papertune.spec.spaces.params import Params, Value, Where, allowed_values, show, show_all
from papertune.spec.spaces.space import Space


def check_job(job: Job) -> list[str]:
    """Raise InputError for a mistake. Return notes on what is odd, but may be meant."""
    notes = []
    for name, axis in job.space.axes.items():
        notes += _check_condition(job.space, axis.when, f"the condition of {name}")
    for metric in job.metrics:
        notes += _check_condition(job.space, metric.when, f"the condition of {metric.name}")
    for family, settings in job.evaluate.items():
        for setting in settings:
            check_params(job.space, setting.params, f"a setting of {family}")
            notes += _check_condition(job.space, setting.when, f"a setting of {family}")
    for exhibit in job.exhibits:
        with _blaming(exhibit.name):
            _check_exhibit(exhibit, job)
        _check_condition(job.space, exhibit.where, exhibit.name)
    return list(dict.fromkeys(notes))


def check_params(space: Space, params: Params, owner: str) -> None:
    """Every name must be a parameter, and every value legal for it."""
    with _blaming(owner):
        for name, value in params.items():
            if name not in space.axes:
                raise unknown("parameter", name, space.axes)
            _check_value(name, space.axes[name], value)


def _check_value(name: str, axis: Axis, value: Value) -> None:
    value = wrapped(value)
    legal = axis.parse(name, show(value))
    if legal != axis.tidy(value):
        raise InputError(f"{name} has no value {value!r}. Did you mean {legal!r}?")


def _check_condition(space: Space, condition: Where, owner: str) -> list[str]:
    """A value that resembles a legal one is a slip. Any other may belong to a wider space."""
    notes = []
    for name, allowed in condition.items():
        if name not in space.axes:
            continue
        axis, values = space.axes[name], allowed_values(allowed)
        illegal = [value for value in values if not _is_legal(name, axis, value)]
        for value in illegal:
            if (meant := _likely_meant(name, axis, value)) is not None and meant not in values:
                raise InputError(f"{owner}: {name} has no value {value!r}. Did you mean {meant!r}?")
        if illegal == values:
            notes.append(f"{owner} is never met, since {show_all({name: allowed})} cannot occur.")
    return notes


def _is_legal(name: str, axis: Axis, value: Value) -> bool:
    try:
        _check_value(name, axis, value)
    except InputError:
        return False
    return True


def _likely_meant(name: str, axis: Axis, value: Value) -> Value | None:
    try:
        return axis.parse(name, show(value))
    except InputError:
        if not isinstance(axis, Choice) or not isinstance(value, str):
            return None
    texts = {v.lower(): v for v in (*axis.values, *axis.others) if isinstance(v, str)}
    close = get_close_matches(value.lower(), texts, n=1)
    return texts[close[0]] if close else None


def _check_exhibit(exhibit: Exhibit, job: Job) -> None:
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
    elif isinstance(exhibit, StripPlot):
        expected.append(("parameter", exhibit.x, parameters))
        expected.append(("parameter", [exhibit.colour] if exhibit.colour else [], parameters))
        expected.append(("metric", [exhibit.value], metrics))
    elif isinstance(exhibit, Facts) and any(len(r) != len(exhibit.columns) for r in exhibit.rows):
        raise InputError(f"each row needs {len(exhibit.columns)} values")
    for kind, names, known in expected:
        for name in names:
            if name not in known:
                raise unknown(kind, name, known)


@contextmanager
def _blaming(owner: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{owner}: {error}") from None
