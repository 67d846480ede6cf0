"""The shape that every built-in study has, and what a report must say about its data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import papertune
from data_prep.ragged import Ints
from data_prep.splits import sample

_Options = TypeVar("_Options", bound=papertune.Options)
_Dataset = TypeVar("_Dataset")
_Other = TypeVar("_Other")


@dataclass(frozen=True, kw_only=True)
class RecipeOptions(papertune.Options):
    recipe: Literal["paper", "best"] = "paper"
    """Search the paper's model and space, or our strongest."""


@dataclass
class Provenance:
    """The `inputs` and `notes` of a job, gathered as its data is read."""

    inputs: dict[str, papertune.Input] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def sample(self, total: int, limit: int | None, noun: str) -> Ints:
        """The rows that --limit keeps. If it leaves some out, the first note says so."""
        if limit is not None and limit < total:
            self.notes.insert(0, f"Sampled data: {limit:,} of {total:,} {noun}.")
        return sample(total, limit)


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

    def with_dataset(self, dataset: _Other) -> "StudyData[_Other]":
        """The same data, with what a recipe has made of it."""
        return StudyData(
            name=self.name, dataset=dataset, provenance=self.provenance, benchmark=self.benchmark
        )

    @property
    def job(self) -> Callable[..., papertune.Job]:
        """`papertune.Job`, for this data. Its trials use no file, so need no copy of the folder."""
        return partial(
            papertune.Job,
            data=self.dataset,
            data_name=self.name,
            inputs=self.provenance.inputs,
            notes=self.provenance.notes,
            shared=["."],
        )


@dataclass(frozen=True, kw_only=True)
class Study(Generic[_Options, _Dataset]):
    """A paper's model and data, joined. A job adds the space, the metrics and the tables.

    A study's package defines one for each recipe, `STUDY` and `BEST_STUDY`, at the end of its
    `predict.py`. Jobs get them from `registry.study_of`, so that `--help` loads no torch.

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
