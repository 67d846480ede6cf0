"""The keys that are flags: at the top of the file for every method, or in one method's table."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

from papertune.adapters.program.job import SweepOptions
from papertune.experiment.file.datasets import Dataset
from papertune.experiment.file.table import Table, plain
from papertune.spec.flags.options import Options

OF_THE_COMMAND = ("out", "dry_run", "debug", "rerun", "keep_trials", "slurm")
"""Flags that only the command line takes."""
OF_THE_WHOLE = ("address", "time_budget", "dashboard", "shared")
"""Flags that cannot differ between methods."""
UNUSABLE = {
    "finish": "a trial's id does not say which cell it is in",
    "pareto": "the table needs one winner in each cell",
    "sweep_file": "a method is given by its command or its job",
}
FOR_METHODS = [
    each.name
    for each in fields(SweepOptions)
    if each.name not in (*OF_THE_COMMAND, *OF_THE_WHOLE, *UNUSABLE)
]
_AS_TABLES = {"when": "{}: {}", "metric_pattern": "{}={}"}

_O = TypeVar("_O", bound=Options)


@dataclass(frozen=True)
class Flags:
    """One method's, on one data set.

    Attributes:
        values: by field of the options, all but `set`.
        parameters: `set`, as `read_parameters` takes it.
        own: the names among `values` that the method's table gives.
    """

    values: Mapping[str, Any]
    parameters: Mapping[str, Any]
    own: Collection[str]

    def as_options(self, kind: type[_O], **more: Any) -> _O:
        names = {each.name for each in fields(kind)}
        return kind(**{name: v for name, v in self.values.items() if name in names} | more)


def flags_of(
    top: Table,
    typed: Mapping[str, Any],
    method: Table,
    dataset: Dataset,
    kind: type[Options] = SweepOptions,
) -> Flags:
    """
    Args:
        typed: the command line's flags, which take the place of those at the top.
        kind: may have further flags, which the method's table can give.
    """
    inherited = read_flags(top, FOR_METHODS, dataset, kind)
    inherited |= {name: flag_value(top, name, value, kind) for name, value in typed.items()}
    own = read_flags(method, [*FOR_METHODS, *further_flags(kind)], dataset, kind)
    parameters = parameters_in(top, dataset) | parameters_in(method, dataset)
    return Flags(inherited | own, parameters, own.keys())


def further_flags(kind: type) -> list[str]:
    return [name for name in _types(kind) if name not in _types(SweepOptions)]


def read_flags(
    table: Table,
    names: Collection[str],
    dataset: Dataset | None = None,
    kind: type[Options] = SweepOptions,
) -> dict[str, Any]:
    """Those of the named flags that the table has, but for `set`."""
    flags = {}
    for key, value in table.items.items():
        if (name := plain(key)) in names and name != "set" and table.written(name):
            value = dataset.put_into(value) if dataset else value
            flags[name] = flag_value(table, key, value, kind)
    return flags


def flag_value(table: Table, key: str, value: Any, kind: type) -> Any:
    """A repeatable flag takes one text as well as a list."""
    name = plain(key)
    wanted = _types(kind).get(name) or _types(SweepOptions)[name]
    if wanted == list[str] and isinstance(value, dict) and name in _AS_TABLES:
        value = [_AS_TABLES[name].format(*pair) for pair in value.items()]
    elif wanted == list[str] and isinstance(value, str):
        value = [value]
    elif isinstance(value, str) and Path in (wanted, *get_args(wanted)):
        value = Path(value)
    checked = table.checked(key, value, wanted)
    if name in _types(Options):
        with table.blaming(key):
            Options(**{name: checked})
    return checked


def parameters_in(table: Table, dataset: Dataset) -> dict[str, Any]:
    """Its `set`: a table, or else a list of texts as `--set` takes them."""
    given = dataset.put_into(table.get("set", dict[str, Any] | list[str], {}))
    if isinstance(given, list):
        if not all("=" in text for text in given):
            raise table.error("takes a table, as in set = { depth = [2, 4] }", "set")
        given = dict(text.split("=", 1) for text in given)
    parameters = dict(flattened(given))
    for name, value in parameters.items():
        if value in ("", []):
            raise table.error(f"{name} has no values", "set")
    return parameters


def flattened(given: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """TOML makes a table of a name with dots."""
    for name, value in given.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{above}{name}.")
        else:
            yield f"{above}{name}", value


@cache
def _types(kind: type) -> Mapping[str, Any]:
    """Of a class of options, by field."""
    return get_type_hints(kind)
