"""The flags that say where a tagged file has its words and its tags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from data_prep.errors import note
from data_prep.tagged.reader import read_tagged
from data_prep.tagged.sentence import TaggedSentence

Column = Annotated[int | None, tyro.conf.arg(metavar="N")]


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(papertune.Options):
    word_column: Column = None
    """The words' column in the data, from 1. Needed only if a file can be read in two ways."""
    tag_column: Column = None
    """The tags' column, likewise."""


def read_part(path: Path, options: ColumnOptions) -> list[TaggedSentence]:
    """The sentences of a training, validation or test file, with a note on how it was read."""
    file = read_tagged(path, word_column=options.word_column, tag_column=options.tag_column)
    note(file.found)
    return file.sentences
