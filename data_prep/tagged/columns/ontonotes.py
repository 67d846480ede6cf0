"""OntoNotes as the CoNLL-2012 task gave it out: ragged rows, with entities in brackets."""

import re
from collections.abc import Sequence
from pathlib import Path

from data_prep.errors import DataError, excerpt
from data_prep.tagged.sentence import OUTSIDE

_POSITION, _WORD, _ENTITY = 2, 3, 10
_BRACKETS = re.compile(r"\((?P<opened>\w+)\*?\)?|\*\)?")


def is_conll_2012(lines: Sequence[str]) -> bool:
    first_row = next((line.split() for line in lines if line.strip() and line[0] != "#"), [])
    if len(first_row) <= _ENTITY or first_row[_POSITION] != "0":
        return False
    return bool(_BRACKETS.fullmatch(first_row[_ENTITY]))


def as_two_columns(lines: Sequence[str], path: Path) -> list[str]:
    """Each row as its word and an IOB2 tag. Every line keeps its number."""
    rewritten = []
    tag = OUTSIDE
    for number, line in enumerate(lines, 1):
        if not line.strip() or line[0] == "#":
            rewritten.append("")
            tag = OUTSIDE
            continue
        cells = line.split()
        brackets = _BRACKETS.fullmatch(cells[_ENTITY]) if len(cells) > _ENTITY else None
        if not brackets:
            cause = f"{excerpt(line)} has no *, (PERSON* or the like in column {_ENTITY + 1}"
            raise DataError.at(path, number, cause)
        if brackets["opened"]:
            tag = f"B-{brackets['opened']}"
        rewritten.append(f"{cells[_WORD]}\t{tag}")
        is_over = tag == OUTSIDE or brackets[0].endswith(")")
        tag = OUTSIDE if is_over else f"I{tag[1:]}"
    return rewritten
