"""experiment.json: what an experiment's folder is meant to hold. Its cells are run folders."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from papertune.spec.errors import InputError
from papertune.spec.spaces.params import Params, StoredParams, Value, file_name, matches
from papertune.spec.spaces.space import Space, tidy_params
from papertune.store.files import first_problem, write_whole
from papertune.store.folder import DESIGN

FORMAT = 1
VARIANTS = "variants"
"""The family of settings that a cell which follows a winner evaluates."""

Kind = Literal["method", "ablation", "sensitivity"]
_FOLDERS = {"method": "runs", "ablation": "ablations", "sensitivity": "sensitivity"}


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One run folder: a method, an ablation or a method's sensitivity, on one data set.

    Attributes:
        name: the ablation's, or else the method's.
        metric: what the paper reports, on the confirming seeds.
        is_on_test: if not, the file names no test metric, and that is the selecting one.
        changes: an ablation's values; or, for sensitivity, one parameter's value for each point.
        follows_winner: it searches nothing, and evaluates the method's winner with each of the
            `changes`. A change that leaves the winner as it is does not run again.
        problem: why the last command could not run it, if its trials do not say.
    """

    kind: Kind
    name: str
    method: str
    dataset: str
    metric: str
    is_on_test: bool = True
    changes: Sequence[StoredParams] = ()
    follows_winner: bool = False
    problem: str = ""

    @property
    def path(self) -> Path:
        """Within the experiment's folder."""
        return Path(_FOLDERS[self.kind], file_name(self.name), file_name(self.dataset))

    @property
    def label(self) -> str:
        what = f"sensitivity of {self.name}" if self.kind == "sensitivity" else self.name
        return f"{what} on {self.dataset}"


@dataclass(frozen=True, kw_only=True)
class Quoted:
    """A system's figures from the literature, by data set, in the metric's own units."""

    name: str
    source: str
    means: Mapping[str, float]
    sds: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Design:
    """Everything is in the file's order. A method may lack a cell for some data sets.

    Attributes:
        notes: stated wherever results appear; for instance that the data is generated.
    """

    format: int = FORMAT
    title: str
    methods: Sequence[str]
    datasets: Sequence[str]
    cells: Sequence[Cell]
    published: Sequence[Quoted] = ()
    notes: Sequence[str] = ()


_DESIGN = TypeAdapter(Design)


def is_experiment(folder: Path) -> bool:
    return (folder / DESIGN).is_file()


def read_design(folder: Path) -> Design:
    path = folder / DESIGN
    try:
        found = json.loads(path.read_bytes())["format"]
        if found != FORMAT:
            raise InputError(f"{path}: has format {found!r}. Upgrade papertune to open it")
        return _DESIGN.validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path}: is damaged: {first_problem(error)}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged: {error}") from None


def write_design(folder: Path, design: Design) -> None:
    content = _DESIGN.dump_json(design, indent=1, warnings=False)
    write_whole(folder / DESIGN, content + b"\n", durable=True)


def varied(space: Space, winner: Params, change: Params) -> dict[str, Value]:
    """The winner with other values. A parameter that comes to apply takes its first value.

    >>> from papertune import Choice
    >>> space = Space({"rule": ["sgd", "adam"], "beta": Choice([0.9], when={"rule": "adam"})})
    >>> varied(space, {"rule": "adam", "beta": 0.9}, {"rule": "sgd"})
    {'rule': 'sgd'}
    """
    params: dict[str, Value] = {}
    for name, axis in space.axes.items():
        if matches(params, axis.when):
            params[name] = change.get(name, winner.get(name, axis.values[0]))
    return tidy_params(space, params)
