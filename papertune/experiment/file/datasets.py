"""The data sets, whose keys are placeholders."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from papertune.adapters.program.job import SweepOptions
from papertune.experiment.file.table import Table, plain
from papertune.spec.errors import unknown

NAME = "dataset"
_OF_A_TRIAL = ("seed", "out", NAME)
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Dataset:
    """`keys` are its table's, and its own name under `dataset`."""

    table: Table
    keys: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.table.name

    def put_into(self, value: Any) -> Any:
        """A flag's value with the keys in place. A text that is one placeholder takes its type.

        Other braces stay, since a pattern may have some.
        """
        if isinstance(value, list):
            return list(map(self.put_into, value))
        if isinstance(value, dict):
            return {name: self.put_into(each) for name, each in value.items()}
        if not isinstance(value, str):
            return value
        if (whole := _PLACEHOLDER.fullmatch(value)) and whole[1] in self.keys:
            return self.keys[whole[1]]
        return _PLACEHOLDER.sub(lambda found: str(self.keys.get(found[1], found[0])), value)


def read_datasets(top: Table) -> list[Dataset]:
    tables = top.tables("datasets")
    if not tables:
        raise top.error("has no data set. Add a table for each, as in [datasets.cora]")
    for table in tables:
        for key, value in table.items.items():
            if key in _OF_A_TRIAL:
                raise table.error(f"{{{key}}} is one of papertune's own. Choose another name", key)
            if isinstance(value, dict):
                cause = f'a name with a dot needs quotes, as in [datasets."{table.name}.{key}"]'
                raise table.error(f"takes a text, a number or a list; {cause}", key)
    return [Dataset(table, {**table.items, NAME: table.name}) for table in tables]


def chosen_datasets(table: Table, among: Sequence[Dataset]) -> list[Dataset]:
    """Those that the table's `datasets` names; by default all."""
    known = [dataset.name for dataset in among]
    names = table.get("datasets", list[str] | str, known)
    names = [names] if isinstance(names, str) else names
    with table.blaming("datasets"):
        if strange := [name for name in names if name not in known]:
            raise unknown("data set", strange[0], known)
    if not names:
        raise table.error("names no data set", "datasets")
    return [dataset for dataset in among if dataset.name in names]


def refuse_stray_flags(datasets: Sequence[Dataset], used: Collection[str]) -> None:
    """To TOML, a flag at the end of the file belongs to the last table."""
    flags = {each.name for each in fields(SweepOptions)}
    for dataset in datasets:
        for key in dataset.table.items:
            if plain(key) in flags and key not in used and f"{{{key}" not in dataset.table.text:
                raise dataset.table.error(
                    f"is a placeholder here, and no method uses it. As a flag it belongs above the "
                    f'first table; there, {key} = "{{{key}}}" takes it from each data set',
                    key,
                )
