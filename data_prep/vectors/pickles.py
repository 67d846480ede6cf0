"""Reading pickled vectors, such as gensim's `save` writes, without running what they ask for.

Every class or function that a pickle names is replaced by an inert note of its arguments and
state, from which the words and the table are picked. Nothing that it names is imported or called.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import DataError
from data_prep.text import open_bytes

FASTTEXT = (
    "a fastText model, which makes its vectors from pieces of words. Give the .vec file that comes "
    "with it, or write one with gensim's save_word2vec_format"
)


class _Note(dict[Any, Any]):
    """An object that the pickle would have made. Like that, it may be given items."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def extend(self, items: list[Any]) -> None:
        """Those of a list's subclass, which no table of vectors needs."""


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Note]:
        return _Note


def read_dictionary(path: Path) -> dict[str, NDArray[Any]]:
    """A sound pickle of {word: vector}."""
    return {word: _array(note) for word, note in _load(path).items()}


def read_gensim(path: Path) -> tuple[list[str], NDArray[Any]]:
    """The words and vectors of a saved KeyedVectors or Word2Vec."""
    try:
        fields = _load(path).state
        prefix = "wv." if "wv" in fields else ""
        fields = fields["wv"].state if prefix else fields
        if "bucket" in fields:
            raise DataError(f"{path}: {FASTTEXT}")
        words = fields["index_to_key" if "index_to_key" in fields else "index2word"]
        if "vectors" in fields.get("__numpys", ()):
            table = _load_beside(path, f"{prefix}vectors")
        else:
            table = _array(fields["vectors"])
        if table.ndim != 2 or table.dtype.kind != "f" or len(table) < len(words):
            raise ValueError("the table does not fit the words")
    except DataError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise DataError(
            f"{path}: a pickle, but not a whole Word2Vec or KeyedVectors saved by gensim. "
            "Other pickles are never opened; save the vectors in word2vec's format"
        ) from error
    return [str(word) for word in words], table


def _load(path: Path) -> Any:
    with open_bytes(path) as stream:
        return _InertUnpickler(stream, encoding="latin-1").load()


def _load_beside(path: Path, name: str) -> NDArray[Any]:
    """gensim keeps a large array in a file of its own."""
    compressed = path.suffix in (".gz", ".bz2")
    beside = path.with_name(f"{path.name}.{name}.{'npz' if compressed else 'npy'}")
    if not beside.is_file():
        raise DataError(f"{path}: its vectors are kept in {beside.name}, which is not beside it")
    loaded = np.load(beside, mmap_mode="r", allow_pickle=False)
    table: NDArray[Any] = loaded["val"] if compressed else loaded
    return table


def _array(note: _Note) -> NDArray[Any]:
    if note.state is None:  # protocol 5 writes _frombuffer(content, dtype, shape, order)
        content, dtype, shape, order = note.arguments
        fortran = order == "F"
    else:
        _, shape, dtype, fortran, content = note.state
    if isinstance(content, _Note):  # protocol 2 writes bytes as encode(text, "latin1")
        content = content.arguments[0]
    if isinstance(content, str):
        content = content.encode("latin-1")
    kind = {"f2": "f2", "f4": "f4", "f8": "f8"}[dtype.arguments[0]]
    values = np.frombuffer(content, (">" if dtype.state[1] == ">" else "<") + kind)
    return values.reshape(shape, order="F" if fortran else "C")
