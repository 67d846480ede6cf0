"""Saving a winner's model without pickle, and applying it to a file of sentences."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from scipy import sparse

from data_prep.errors import DataError
from data_prep.roles.corpus import MOST_TOKENS
from data_prep.roles.english import PUNCTUATION, tokenize
from data_prep.text import numbered_lines
from data_prep.vectors.table import Vectors
from models.esn.kernel import KernelReadout
from models.esn.pairs import TwoWayReservoir
from models.esn.reservoir import Reservoir
from papertune import Trial
from tune_jobs.objectives.esn import best, paper
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.labeller import BaseLabeller, Labeller, PairLabeller
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study

_BASE_FIELDS = ("localist", "role_letters", "lexicon")
_PLAIN_FIELDS = (*_BASE_FIELDS, "model", "numbers_all_words", "verbs")
_MATRICES = ("recurrent", "input_weights")
_PARTS = ("data", "indices", "indptr")
_DIRECTIONS = ("forward", "backward")


def save(trial: Trial, folder: Path) -> None:
    labeller = paper.fit_labeller(trial)
    description, arrays = _pack_reservoir(labeller.reservoir)
    description |= {name: getattr(labeller, name) for name in _PLAIN_FIELDS}
    description["vocabulary"] = labeller.vectors.words
    arrays |= {"readout": labeller.weights, "vectors": labeller.vectors.values}
    write_model(folder, description, arrays)


def load_model(folder: Path) -> Labeller:
    with reading_model(folder) as (description, arrays):
        return Labeller(
            **{name: description[name] for name in _PLAIN_FIELDS},
            vectors=Vectors(tuple(description["vocabulary"]), arrays["vectors"]),
            reservoir=_unpack_reservoir(description, arrays),
            weights=arrays["readout"],
        )


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    return label_file(load_model(folder), file)


def save_best(trial: Trial, folder: Path) -> None:
    labeller = best.fit_labeller(trial)
    readout = labeller.readout
    description = {name: getattr(labeller, name) for name in _BASE_FIELDS}
    description |= {"gamma": readout.gamma, "vocabulary": labeller.vectors.words}
    arrays = {"rows": readout.rows, "coefficients": readout.coefficients}
    for direction in _DIRECTIONS:
        reservoir = getattr(labeller.reservoirs, direction)
        description[direction], matrices = _pack_reservoir(reservoir, f"{direction}.")
        arrays |= matrices
    write_model(folder, description, {**arrays, "vectors": labeller.vectors.values})


def load_best_model(folder: Path) -> PairLabeller:
    with reading_model(folder) as (description, arrays):
        forward, backward = (
            _unpack_reservoir(description[direction], arrays, f"{direction}.")
            for direction in _DIRECTIONS
        )
        return PairLabeller(
            **{name: description[name] for name in _BASE_FIELDS},
            vectors=Vectors(tuple(description["vocabulary"]), arrays["vectors"]),
            reservoirs=TwoWayReservoir(forward, backward),
            readout=KernelReadout(arrays["rows"], arrays["coefficients"], description["gamma"]),
        )


def predict_best(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    return label_file(load_best_model(folder), file)


def label_file(labeller: BaseLabeller, file: Path) -> Iterator[dict[str, Any]]:
    """A result for each line of `file` that is not blank. All are checked before the first."""
    lines = [
        (number, line, _tokens(labeller, line, f"{file}, line {number}"))
        for number, line in numbered_lines(file)
    ]
    if not lines:
        raise DataError(f"{file}: holds no sentence")
    for number, line, tokens in lines:
        yield {"line": number, "sentence": line, "prediction": labeller.predict(tokens)}


def _tokens(labeller: BaseLabeller, line: str, place: str) -> list[str]:
    """The tokens, punctuated as the training sentences are: other marks are dropped."""
    known = labeller.lexicon
    tokens = [token for token in tokenize(line) if token in known or token not in PUNCTUATION]
    if "." in known and tokens and tokens[-1] != ".":
        tokens.append(".")
    if not 1 <= len(tokens) <= MOST_TOKENS:
        raise DataError(f"{place}: {len(tokens)} tokens; a sentence has 1 to {MOST_TOKENS}")
    labeller.vectors.require(dict.fromkeys(labeller.symbols(tokens)), place, "this sentence")
    found = labeller.nouns_and_verbs(tokens)
    for kind, places, most in zip(("nouns", "verbs"), found, labeller.room(), strict=True):
        if len(places) > most:
            words = ", ".join(tokens[at] for at in places)
            raise DataError(
                f"{place}: {len(places)} {kind} ({words}); the model has room for {most}"
            )
    return tokens


def _pack_reservoir(
    reservoir: Reservoir, prefix: str = ""
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its description, and its arrays under names that begin with `prefix`."""
    arrays: dict[str, Any] = {}
    shapes = {}
    for name in _MATRICES:
        matrix = getattr(reservoir, name)
        arrays |= {f"{prefix}{name}.{part}": getattr(matrix, part) for part in _PARTS}
        shapes[name] = matrix.shape
    return {"leak_rate": reservoir.leak_rate, "shapes": shapes}, arrays


def _unpack_reservoir(
    description: Mapping[str, Any], arrays: Mapping[str, Any], prefix: str = ""
) -> Reservoir:
    recurrent, input_weights = (
        sparse.csr_array(
            tuple(arrays[f"{prefix}{name}.{part}"] for part in _PARTS), description["shapes"][name]
        )
        for name in _MATRICES
    )
    return Reservoir(recurrent, input_weights, description["leak_rate"])


STUDY = Study(load=load, objective=paper.objective, save=save, predict=predict)
BEST_STUDY = Study(
    load=load,
    objective=best.objective,
    save=save_best,
    predict=predict_best,
    # The word2vec model scores better by learning which of the corpus's words take which role.
    group_for_new_text="localist",
)
