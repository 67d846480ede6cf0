"""The shape that every built-in study has."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import papertune
from tune_jobs.objectives.provenance import Provenance

_Options = TypeVar("_Options", bound=papertune.Options)
_Dataset = TypeVar("_Dataset")


@dataclass(frozen=True, kw_only=True)
class StudyData(Generic[_Dataset]):
    """What a study has loaded.

    Attributes:
        name: a short name for the report's title and the default run folder, such as "wnut17".
        dataset: what each trial receives as `trial.data`.
        provenance: the hashes of the inputs, and the report's notes on them.
        benchmark: the published data set or split that this is, if it is one. It is told by the
            content and not by the name, so a sample has none.
    """

    name: str
    dataset: _Dataset
    provenance: Provenance
    benchmark: str | None = None


@dataclass(frozen=True, kw_only=True)
class Study(Generic[_Options, _Dataset]):
    """A paper's model and data, joined. A job adds the space, the metrics and the tables.

    Each study's package defines one, as `STUDY` in its own `study.py`. That module loads torch if
    the model needs it, so a neural job imports it inside `make_job`, and `--help` stays quick.

    Attributes:
        load: reads the data that the flags name. It raises InputError for bad input.
        objective: trains and scores one trial.
        save: writes the model of a finished trial into an empty folder.
        predict: applies the model in such a folder to a file. It checks the whole file, then
            gives a JSON object with a `prediction` for each input.
        group_for_new_text: the group whose model `predict` takes, if the run has it and the user
            names none. Otherwise it takes the one with the best search score.
    """

    load: Callable[[_Options], StudyData[_Dataset]]
    objective: Callable[[papertune.Trial], Mapping[str, float]]
    save: Callable[[papertune.Trial, Path], None]
    predict: Callable[[Path, Path], Iterator[dict[str, Any]]]
    group_for_new_text: str | None = None
