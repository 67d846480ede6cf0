"""What the cells of a column show about its purpose. `layout` weighs the answers."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from data_prep.tagged.columns import treebank
from data_prep.tagged.columns.grid import Grid
from data_prep.tagged.columns.schemes import holds_tags, is_all_tags
from data_prep.tagged.columns.treebank import whole_number
from data_prep.tagged.sentence import OUTSIDE

Syntax = Literal["CoNLL-U", "WNUT"]

_PLACEHOLDERS = {"", "_", "-", "*", "-X-"}
_DIGIT = re.compile(r"\d")
_NEARLY_ALL = 0.9


def syntax_of(grid: Grid) -> Syntax | None:
    """Which layout with syntax the file has, if any. Columns of tags may follow its own."""
    if _is_conllu(grid):
        return "CoNLL-U"
    return "WNUT" if _is_wnut(grid) else None


def counts_tokens(grid: Grid, column: int) -> bool:
    """Whether the column numbers the tokens: within each sentence, or through the whole file."""
    cells = grid.columns[column]
    if not (_mostly(cells, _is_number) and _mostly(cells, _is_identifier, 0.99)):
        return False
    number_in = {cell: whole_number(cell) for cell in cells}
    steps = rising = afresh = 0
    for block in grid.blocks:
        numbers = [number for row in block if (number := number_in[row[column]]) is not None]
        for before, number in pairwise(numbers):
            steps += 1
            rising += number == before + 1
            afresh += number in (0, 1) and number <= before
    if not steps:
        return set(number_in.values()) <= {0, 1}
    return rising > afresh and rising + afresh >= _NEARLY_ALL * steps


def has_digits(grid: Grid, column: int) -> bool:
    """Whether nearly every cell has a digit, as offsets and ids do."""
    return _mostly(grid.columns[column], _DIGIT.search, _NEARLY_ALL)


def is_filler(grid: Grid, column: int) -> bool:
    """Whether the column is a placeholder, or the same throughout each sentence, as its id is."""
    if grid.columns[column].keys() <= _PLACEHOLDERS:
        return True
    longer = [block for block in grid.blocks if len(block) > 1]
    return bool(longer) and all(row[column] == rows[0][column] for rows in longer for row in rows)


def lacks_words(grid: Grid, column: int) -> bool:
    """Whether the column is empty, or has nothing but entities and O."""
    cells = grid.columns[column]
    if cells.keys() == {""}:
        return True
    return OUTSIDE in cells and len(cells) > 1 and is_all_tags(cells)


def numbers_afresh(grid: Grid, position: int) -> bool:
    """Whether most sentences number their tokens from 0 or 1."""
    afresh = sum(whole_number(block[0][position]) in (0, 1) for block in grid.blocks)
    return 2 * afresh > len(grid.blocks)


def is_nested(grid: Grid, outer: int, inner: int) -> bool:
    """Whether one column's entities lie inside another's, as in GermEval.

    A prediction beside its gold tags would mostly repeat them instead.
    """
    rows = [row for block in grid.blocks for row in block if row[inner].upper() != OUTSIDE]
    within = sum(row[outer].upper() != OUTSIDE for row in rows)
    repeated = sum(row[outer] == row[inner] for row in rows)
    return within >= _NEARLY_ALL * len(rows) and 3 * repeated <= len(rows)


def _is_conllu(grid: Grid) -> bool:
    if not _has_only_tags_after(grid, treebank.CONLLU_WIDTH):
        return False
    identifiers, heads = grid.columns[treebank.ID], grid.columns[treebank.HEAD]
    is_numbered = _mostly(identifiers, _is_identifier)
    return is_numbered and _mostly(heads, lambda cell: _is_number(cell) or cell == "_")


def _is_wnut(grid: Grid) -> bool:
    if not _has_only_tags_after(grid, treebank.WNUT_WIDTH):
        return False
    first_positions = Counter(block[0][treebank.WNUT_POSITION] for block in grid.blocks)
    return (
        _mostly(first_positions, lambda cell: whole_number(cell) == 1)
        and _mostly(grid.columns[treebank.WNUT_HEAD], _is_number)
        and not holds_tags(grid.columns[treebank.WNUT_ROLE])
    )


def _has_only_tags_after(grid: Grid, width: int) -> bool:
    return grid.width >= width and all(map(holds_tags, grid.columns[width:]))


def _is_number(cell: str) -> bool:
    return whole_number(cell) is not None


def _is_identifier(cell: str) -> bool:
    """A token's number, or that of a range or an empty node."""
    return _is_number(cell) or not treebank.is_word(cell)


def _mostly(cells: Counter[str], holds: Callable[[str], object], share: float = 0.5) -> bool:
    holding = sum(count for cell, count in cells.items() if holds(cell))
    return holding >= share * cells.total() > 0
