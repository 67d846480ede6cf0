"""Reading the files of gensim's `save` without unpickling them.

They are pickles, and loading a pickle runs whatever it asks for. This module only reads the
opcodes: each object becomes an inert note of its arguments and state, from which the words and
the table are picked. Nothing that the file names is imported or called.
"""

import pickletools
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import DataError
from data_prep.text import open_bytes

FASTTEXT = (
    "a fastText model, which makes its vectors from pieces of words. Give the .vec file that comes "
    "with it, or write one with gensim's save_word2vec_format"
)

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}


@dataclass(eq=False)
class _Note:
    """An object that the pickle would have made."""

    arguments: list[Any]
    state: Any = None


def read_gensim(path: Path) -> tuple[list[str], NDArray[Any]]:
    """The words and vectors of a saved KeyedVectors or Word2Vec."""
    try:
        with open_bytes(path) as stream:
            fields = _read_opcodes(stream).state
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
    except (ValueError, LookupError, TypeError, AttributeError, MemoryError) as error:
        raise DataError(
            f"{path}: a pickle, but not a whole Word2Vec or KeyedVectors saved by gensim. "
            "Other pickles are never opened; save the vectors in word2vec's format"
        ) from error
    return [str(word) for word in words], table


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
        content, dtype, shape, order = note.arguments[1]
        fortran = order == "F"
    else:
        _, shape, dtype, fortran, content = note.state
    if isinstance(content, _Note):  # protocol 2 writes bytes as encode(text, "latin1")
        content = content.arguments[1][0].encode("latin-1")
    kind = {"f2": "f2", "f4": "f4", "f8": "f8"}[dtype.arguments[1][0]]
    values = np.frombuffer(content, (">" if dtype.state[1] == ">" else "<") + kind)
    return values.reshape(shape, order="F" if fortran else "C")


def _read_opcodes(stream: IO[bytes]) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def take(start: int) -> list[Any]:
        taken = stack[start:]
        del stack[start:]
        return taken

    for opcode, argument, _ in pickletools.genops(stream):
        name, before = opcode.name, opcode.stack_before
        if name == "MARK":
            marks.append(len(stack))
        elif name == "MEMOIZE" or name.endswith("PUT"):
            memo[len(memo) if name == "MEMOIZE" else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[argument])
        elif name == "STOP":
            return stack[-1]
        else:
            in_place = name.startswith(("APPEND", "SETITEM", "ADDITEMS", "BUILD"))
            marked = pickletools.markobject in before
            items = take(marks.pop() if marked else len(stack) - len(before) + in_place)
            if in_place:
                _fill(stack[-1], name, items)
            elif opcode.stack_after:
                stack.append(_make(name, argument, items))
    raise ValueError("no end")


def _fill(target: Any, name: str, items: list[Any]) -> None:
    if name == "BUILD":
        target.state = items[0]
    elif isinstance(target, list):
        target.extend(items)
    elif isinstance(target, dict):
        target.update(zip(items[::2], items[1::2], strict=True))


def _make(name: str, argument: Any, items: list[Any]) -> Any:
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if "TUPLE" in name:
        return tuple(items)
    if name.endswith("LIST"):
        return items
    if name == "EMPTY_DICT":
        return {}
    return _Note(items) if argument is None else argument
