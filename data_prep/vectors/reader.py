"""Reading word vectors: word2vec text or binary, GloVe, or gensim's own files.

The format is told from the content. Files are streamed, and only the rows kept are parsed.
gensim's loader would parse and hold every row, names no line in its errors, and runs pickles.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import DataError, excerpt, note
from data_prep.text import MARK_UNDECODABLE, UNDECODABLE, open_bytes, unchecked_lines
from data_prep.vectors.pickles import FASTTEXT, read_gensim
from data_prep.vectors.table import Vectors

MOST_DIMENSIONS = 10_000

_Entry = tuple[str, str, Callable[[], NDArray[Any]]]
"""A word, where it stands in the file, and a way to get its vector."""

_HEADER = re.compile(r"(\d{1,12})[ \t]+(\d{1,12})")
_BLANKS = re.compile(r"[ \t]+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_TITLE_LINES = 10
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def read_vectors(path: Path, wanted: Collection[str], *, also_first: int = 0) -> Vectors:
    """The vectors of those `wanted` words that the file has, and of its first `also_first` words.

    Words are lower-cased. Of several spellings the lower-case one is kept, else the first. A word
    that is blank, has a bad byte or begins with a byte-order mark is passed over, with a note.
    """
    wanted = set(wanted)
    kept: dict[str, tuple[str, NDArray[np.float32]]] = {}
    damaged = []
    for count, (spelling, place, get_vector) in enumerate(_entries(path)):
        if not spelling or UNDECODABLE in spelling or spelling[0] == "\ufeff":
            damaged.append(place)
            continue
        word = unicodedata.normalize("NFC", spelling).lower()
        if word not in wanted and word not in kept and count >= also_first:
            continue
        with np.errstate(over="ignore"):
            vector = np.array(get_vector(), dtype=np.float32)
        if not np.isfinite(vector).all():
            raise DataError(f"{path}, {place}: the vector of {excerpt(spelling)} is not finite")
        earlier = kept.get(word)
        is_lower_case = spelling == word
        if earlier is None or (is_lower_case and earlier[0] != word):
            kept[word] = spelling, vector
        elif word in wanted and earlier[0] == spelling and (earlier[1] != vector).any():
            raise DataError(f"{path}, {place}: a second, different vector for {excerpt(spelling)}")
    if not kept:
        raise DataError(f"{path}: holds a vector for none of the words needed")
    if damaged:
        note(f"{path}: damaged words passed over: {len(damaged):,}, the first at {damaged[0]}")
    return Vectors(tuple(kept), np.stack([vector for _, vector in kept.values()]))


def _entries(path: Path) -> Iterator[_Entry]:
    with open_bytes(path) as stream:
        head = stream.read(2**18)
    if head.startswith(_FASTTEXT_MAGIC):
        raise DataError(f"{path}: {FASTTEXT}")
    if _PICKLE.match(head):
        words, table = read_gensim(path)
        for row, word in enumerate(words):
            yield word, f"word {row + 1}", partial(table.__getitem__, row)
    elif _is_binary(head):
        with open_bytes(path) as stream:
            yield from _binary_entries(stream, path)
    else:
        yield from _text_entries(path)


def _is_binary(head: bytes) -> bool:
    """A header, then a first row that is not made of the characters of text."""
    header, _, rest = head.partition(b"\n")
    sizes = _HEADER.fullmatch(header.decode("latin-1").strip())
    if not sizes:
        return False
    after_word = rest.lstrip().partition(b" ")[2][: 4 * int(sizes[2])]
    first_line = after_word.partition(b"\n")[0]
    is_text_row = len(first_line.split()) > 1 and re.fullmatch(rb"[ -~\t\r]+", first_line)
    return not is_text_row and bool(re.search(rb"[^ -~\t\r\n]", after_word))


def _binary_entries(stream: IO[bytes], path: Path) -> Iterator[_Entry]:
    count, dimensions = map(int, stream.readline().split())
    _check_dimensions(dimensions, path, 1)
    size, buffer, start = 4 * dimensions, b"", 0
    for row in range(1, count + 1):
        if len(buffer) - start < size + 4096:
            buffer, start = buffer[start:] + stream.read(2**20), 0
        end = buffer.find(b" ", start)
        if end < 0 or end + 1 + size > len(buffer):
            raise DataError(f"{path}: ends in word {row:,} of the {count:,} that its header gives")
        word = buffer[start:end].lstrip(b"\n").decode(errors=MARK_UNDECODABLE)
        yield word, f"word {row}", partial(np.frombuffer, buffer, "<f4", dimensions, end + 1)
        start = end + 1 + size
    if (buffer[start:] + stream.read(16)).strip():
        raise DataError(f"{path}: goes on after the {count:,} words that its header gives")


def _text_entries(path: Path) -> Iterator[_Entry]:
    lines = _lines(path)
    promised = None
    for number, line in islice(lines, _TITLE_LINES):
        if header := _HEADER.fullmatch(line.lstrip(" \t\ufeff")):
            promised, dimensions = map(int, header.groups())
            break
        fields = _BLANKS.split(line.lstrip(" \t"))[1:]
        # Most fields of a row are numbers, even of a damaged one; most of a title's are not.
        if len(fields) > 1 and 2 * sum(bool(re.match(r"[-+.]?\d", f)) for f in fields) > len(
            fields
        ):
            dimensions, lines = len(fields), chain([(number, line)], lines)
            break
    else:
        raise DataError(
            f"{path}: not word vectors; expected a word and its numbers on each line, separated "
            "by spaces, or a file in word2vec's binary format or gensim's"
        )
    _check_dimensions(dimensions, path, number)
    found = 0
    for number, line in lines:
        has_blank_word = line[0] in " \t" and len(line.split()) == dimensions
        line = line.lstrip(" \t")
        word = "" if has_blank_word else _BLANKS.split(line, maxsplit=1)[0]
        if _is_phrase(line, dimensions):
            word = line.rsplit(maxsplit=dimensions)[0]
        if line.startswith("#") and not _NUMBER.fullmatch(line.rsplit(maxsplit=1)[-1]):
            continue
        found += 1
        yield word, f"line {number}", partial(_parse_row, path, number, line, dimensions)
    if promised not in (None, found):
        raise DataError(f"{path}: its header gives {promised:,} words, but it holds {found:,}")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. One bad byte among millions of words spoils only its word."""
    for number, line in unchecked_lines(path):
        if line.strip(" \t\n\ufeff"):
            yield number, line.rstrip(" \t\n")


def _is_phrase(line: str, dimensions: int) -> bool:
    """Some GloVe files have entries with spaces, such as '. . .'."""
    second = _BLANKS.split(line, maxsplit=2)[1:2]
    return (
        bool(second)
        and not _NUMBER.fullmatch(second[0])
        and len(_BLANKS.split(line)) > dimensions + 1
    )


def _parse_row(path: Path, number: int, line: str, dimensions: int) -> NDArray[np.float64]:
    word, *fields = _BLANKS.split(line)
    if _is_phrase(line, dimensions):
        fields = fields[-dimensions:]
    if len(fields) != dimensions:
        cause = f"{excerpt(word)} has {len(fields)} numbers, where the others have {dimensions}"
        raise DataError.at(path, number, cause)
    try:
        return np.array(fields, dtype=np.float64)
    except ValueError:
        bad = next(field for field in fields if not _NUMBER.fullmatch(field))
        raise DataError.at(path, number, f"{excerpt(bad)} is not a number like -0.25") from None


def _check_dimensions(dimensions: int, path: Path, line: int) -> None:
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        cause = f"{dimensions:,} dimensions; vectors may have 1 to {MOST_DIMENSIONS:,}"
        raise DataError.at(path, line, cause)
