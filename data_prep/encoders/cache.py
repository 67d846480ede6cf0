"""Encoded sentences, kept in the user's cache folder for every later trial and run.

A corpus is kept in pieces, a file each, so an interrupted command loses one piece at most. A file's
name is a hash of its words, the encoder and its revision. It appears only when it is whole.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress

from data_prep.encoders.encoder import ENCODING_VERSION, Encoder, Words, by_sentence
from data_prep.encoders.source import EncoderSource
from data_prep.ragged import Ragged

SENTENCES_IN_A_PIECE = 1000
WORDS_IN_A_PIECE = 50_000


def encoded(parts: Mapping[str, Sequence[Words]], source: EncoderSource) -> dict[str, Ragged]:
    """The word vectors of each part, by sentence. The encoder is loaded only if some are new."""
    pieces = {name: [own[span] for span in piece_spans(own)] for name, own in parts.items()}
    by_path = {_path(piece, source): piece for own in pieces.values() for piece in own}
    missing = {path: piece for path, piece in by_path.items() if not _is_whole(path)}
    if missing:
        _encode(missing, source)
    vectors = {}
    for name, sentences in parts.items():
        values = np.concatenate([np.load(_path(piece, source), "r") for piece in pieces[name]])
        vectors[name] = by_sentence(values, sentences)
    return vectors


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


def _encode(pieces: Mapping[Path, Sequence[Words]], source: EncoderSource) -> None:
    encoder = Encoder(source)
    sizes = {path: sum(map(len, piece)) for path, piece in pieces.items()}
    total = sum(sizes.values())
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(f"Encoding {total:,} words", total=total)
        for number, (path, piece) in enumerate(pieces.items(), 1):
            if not bar.console.is_terminal:  # a log file gets the bar only at the end
                bar.console.print(f"Encoding piece {number} of {len(pieces)}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if _is_whole(path):  # another command has just done it
                    bar.advance(task, sizes[path])
                    continue
                vectors = encoder.encode(piece, lambda words: bar.advance(task, words))
                _write(path, vectors.values)


def _is_whole(path: Path) -> bool:
    try:
        np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True


def _write(path: Path, vectors: NDArray[np.float16]) -> None:
    """The piece's lock must be held. What a killed command left of it is written over."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.save(file, vectors)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
