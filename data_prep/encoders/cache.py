"""Encoded sentences, kept in the user's cache folder for every later trial and run.

A corpus is kept in pieces, a file each, so an interrupted command loses one piece at most. A file's
name is a hash of its words, the encoder and its revision. It appears only when it is whole.
For fine-tuning, a piece has one more file for each depth.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress

from data_prep.encoders.encoder import ENCODING_VERSION, Encoded, Encoder, Words
from data_prep.encoders.source import EncoderSource

SENTENCES_IN_A_PIECE = 1000
WORDS_IN_A_PIECE = 50_000


def encoded(
    parts: Mapping[str, Sequence[Words]],
    source: EncoderSource,
    depths: Collection[int] = (),
    device: str = "cpu",
) -> dict[str, Encoded]:
    """Each part, as `Encoder` gives it. That is loaded only if the cache lacks something."""
    pieces = {name: [own[span] for span in piece_spans(own)] for name, own in parts.items()}
    by_path = {_path(piece, source): piece for own in pieces.values() for piece in own}
    missing = {path: piece for path, piece in by_path.items() if not _has(path, depths)}
    if missing:
        _encode(missing, Encoder(source, depths, device), depths)
    found = {}
    for name, sentences in parts.items():
        paths = [_path(piece, source) for piece in pieces[name]]
        subwords = {depth: _joined([_beneath(path, depth) for path in paths]) for depth in depths}
        found[name] = Encoded.of(sentences, _joined(paths), subwords)
    return found


def piece_spans(sentences: Sequence[Words]) -> Iterator[slice]:
    """Runs of sentences that are small enough to encode in memory."""
    start = words = 0
    for stop, sentence in enumerate(sentences, 1):
        words += len(sentence)
        is_full = stop - start == SENTENCES_IN_A_PIECE or words >= WORDS_IN_A_PIECE
        if is_full or stop == len(sentences):
            yield slice(start, stop)
            start, words = stop, 0


def _path(piece: Sequence[Words], source: EncoderSource) -> Path:
    key = json.dumps([ENCODING_VERSION, source.name, source.revision, piece])
    name = hashlib.sha256(key.encode()).hexdigest()
    return platformdirs.user_cache_path("papertune") / "encodings" / f"{name}.npy"


def _beneath(path: Path, depth: int) -> Path:
    """The file of a piece's subwords, given that of its word vectors."""
    return path.with_stem(f"{path.stem}-{depth}")


def _joined(paths: Sequence[Path]) -> NDArray[Any]:
    return np.concatenate([np.load(path, "r") for path in paths])


def _encode(
    pieces: Mapping[Path, Sequence[Words]], encoder: Encoder, depths: Collection[int]
) -> None:
    sizes = {path: sum(map(len, piece)) for path, piece in pieces.items()}
    total = sum(sizes.values())
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(f"Encoding {total:,} words", total=total)
        for number, (path, piece) in enumerate(pieces.items(), 1):
            if not bar.console.is_terminal:  # a log file gets the bar only at the end
                bar.console.print(f"Encoding piece {number} of {len(pieces)}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if _has(path, depths):  # another command has just done it
                    bar.advance(task, sizes[path])
                    continue
                new = encoder.encode(piece, lambda words: bar.advance(task, words))
                _write(path, new.vectors.values)
                for depth, subwords in new.subwords.items():
                    _write(_beneath(path, depth), subwords.values)


def _has(path: Path, depths: Collection[int]) -> bool:
    """Whether each of the piece's files is there, and whole."""
    try:
        for file in [path, *(_beneath(path, depth) for depth in depths)]:
            np.load(file, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True


def _write(path: Path, values: NDArray[Any]) -> None:
    """The piece's lock must be held. What a killed command left of it is written over."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.save(file, values)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
