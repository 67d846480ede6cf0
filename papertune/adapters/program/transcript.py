"""transcripts/<trial>.jsonl: a program's output as it was read, so that it can be read again."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from papertune.adapters.program.reading.entries import Ended, Entry, Logged, Printed, Resumed

WHOLE_BYTES = 1_000_000
"""Past this, a transcript keeps only the lines that matter to the metrics that were asked for."""

MOST_BYTES = 100_000_000
"""Past this it keeps nothing, and cannot be read again."""

_KINDS: dict[str, Any] = {
    "printed": Printed,
    "callback": Logged,
    "events": Logged,
    "resumed": Resumed,
    "ended": Ended,
}


class TranscriptWriter:
    """Without a path it keeps nothing.

    Args:
        words: those of the metrics' names.
    """

    def __init__(self, path: Path | None, words: Collection[str], *, goes_on: bool) -> None:
        self._words, self._size, self._file = sorted(words), 0, None
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a" if goes_on else "w", encoding="ascii")
            self._file.write("\n" if goes_on else "")  # the last line may be torn

    @property
    def is_whole(self) -> bool:
        return self._size < WHOLE_BYTES

    def write(self, entries: Collection[Entry]) -> None:
        if self._size >= MOST_BYTES or not entries:
            return
        was_whole = self.is_whole
        text = "".join(json.dumps(asdict(entry)) + "\n" for entry in entries)
        self._size += len(text)
        if self._size >= MOST_BYTES:
            text += json.dumps({"kind": "only", "words": []}) + "\n"
        elif was_whole and not self.is_whole:
            text += json.dumps({"kind": "only", "words": self._words}) + "\n"
        if self._file:
            self._file.write(text)
            self._file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def read_transcript(path: Path | None, last_words: Collection[str]) -> list[Entry] | None:
    """None if there is none, or if it has left out lines that these metrics may need.

    Args:
        last_words: of each metric's name.
    """
    if not path or not path.is_file():
        return None
    entries = []
    for fields in _lines(path):
        if fields["kind"] != "only":
            entries.append(_KINDS[fields["kind"]](**fields))
        elif not set(last_words) <= set(fields["words"]):
            return None
    return entries


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError):  # a crash has torn it
                yield json.loads(line)
