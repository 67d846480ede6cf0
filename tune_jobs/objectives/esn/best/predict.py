"""Saving a winner's two-way model, and applying it to a file of sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.vectors.table import Vectors
from models.esn.kernel import KernelReadout
from models.esn.pairs import TwoWayReservoir
from papertune import Trial
from tune_jobs.objectives.esn.best.labeller import PairLabeller
from tune_jobs.objectives.esn.best.objective import fit_labeller
from tune_jobs.objectives.esn.predict import label_file, pack_reservoir, unpack_reservoir
from tune_jobs.objectives.model_files import reading_model, write_model

_PLAIN_FIELDS = ("localist", "role_letters", "lexicon")
_DIRECTIONS = ("forward", "backward")


def save(trial: Trial, folder: Path) -> None:
    labeller = fit_labeller(trial)
    readout = labeller.readout
    description = {name: getattr(labeller, name) for name in _PLAIN_FIELDS}
    description |= {"gamma": readout.gamma, "vocabulary": labeller.vectors.words}
    arrays = {"rows": readout.rows, "coefficients": readout.coefficients}
    for direction in _DIRECTIONS:
        reservoir = getattr(labeller.reservoirs, direction)
        description[direction], matrices = pack_reservoir(reservoir, f"{direction}.")
        arrays |= matrices
    write_model(folder, description, {**arrays, "vectors": labeller.vectors.values})


def load_model(folder: Path) -> PairLabeller:
    with reading_model(folder) as (description, arrays):
        forward, backward = (
            unpack_reservoir(description[direction], arrays, f"{direction}.")
            for direction in _DIRECTIONS
        )
        return PairLabeller(
            **{name: description[name] for name in _PLAIN_FIELDS},
            vectors=Vectors(tuple(description["vocabulary"]), arrays["vectors"]),
            reservoirs=TwoWayReservoir(forward, backward),
            readout=KernelReadout(arrays["rows"], arrays["coefficients"], description["gamma"]),
        )


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    return label_file(load_model(folder), file)
