"""New text to tag: a column file, or running text with a sentence or post on each line."""

import re
from collections import Counter
from pathlib import Path

from data_prep.errors import DataError, note
from data_prep.tagged.columns.evidence import counts_tokens, syntax_of
from data_prep.tagged.columns.grid import Grid, read_grid
from data_prep.tagged.columns.layout import find_layout
from data_prep.tagged.columns.schemes import PREFIXED, holds_tags
from data_prep.tagged.reader import read_columns
from data_prep.tagged.sentence import LONGEST_SENTENCE, OUTSIDE, TaggedSentence

_FEWEST_ROWS = 3
_LETTER = r"[\w\u0300-\u036f]"
_TOKEN = re.compile(
    rf"""
      (?:https?://|www\.)\S*[\w/]
    | (?:[^\W\d]\.){{2,}}                       # U.N.
    | \w+?(?=n['’]t\b) | n['’]t\b | (?<=\w)['’](?:s|re|ve|ll|d|m)\b
    | [@#]?{_LETTER}+(?:(?:[-&'’](?!(?:s|re|ve|ll|d|m)\b)|(?<=\d)[.,:/](?=\d)){_LETTER}+)*
    | \.{{2,}}
    | \S(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d\S)*   # an emoji keeps its modifiers
    """,
    re.VERBOSE | re.IGNORECASE,
)


def tokenise(text: str) -> list[str]:
    """Split off punctuation and clitics, as the corpora do."""
    return _TOKEN.findall(text)


def read_new_text(
    path: Path, *, word_column: int | None = None, tag_column: int | None = None
) -> list[TaggedSentence]:
    """The sentences to tag, with a note on how they were read. Either flag means a column file."""
    grid = read_grid(path)
    if word_column is None and tag_column is None and not (grid.is_json or _has_columns(grid)):
        sentences = _running_text(grid)
        note(f"{path}: running text, with a sentence on each line; sentences: {len(sentences):,}")
        return sentences
    layout = find_layout(grid, word_column, tag_column)
    has_tags = len(layout.tags) == 1 and not grid.is_json  # whose tags may be unnamed numbers
    file = read_columns(grid, layout, layout.tags[0] if has_tags else None)
    note(file.found)
    return file.sentences


def _has_columns(grid: Grid) -> bool:
    """Whether most lines are rows of one width, and show by their cells that they are no prose."""
    lines = sum(bool(row) and not line.startswith("#") for _, line, row in grid.numbered())
    rows = grid.columns[0].total()
    if not rows or 2 * rows < lines:
        return False
    if syntax_of(grid):
        return True
    last = grid.columns[-1]
    if grid.width > 1 and holds_tags(last) and OUTSIDE in map(str.upper, last):
        return True
    # Elsewhere prose can seem to have tags: sentences begin with I or O, and end in U-Bahn.
    for cells in filter(holds_tags, grid.columns):
        if OUTSIDE in cells and any(map(PREFIXED.pattern.fullmatch, cells)):
            return True
    has_spaces = any(" " in cell for cells in grid.columns for cell in cells)
    if has_spaces or rows < lines:
        return False
    if grid.width == 1:
        return 1 < len(grid.blocks) < rows  # a token on each line, a blank line after a sentence
    has_filler = any(cells.keys() == {"_"} for cells in grid.columns)
    return grid.separator.mark == "\t" or has_filler or _is_annotated(grid)


def _is_annotated(grid: Grid) -> bool:
    """Whether rows of one width, between spaces, are tokens with their numbers or annotations."""
    words, *others = grid.columns
    if words.total() < _FEWEST_ROWS:
        return False
    has_codes = not _holds_codes(words) and any(map(_holds_codes, others))
    # Prose is not in paragraphs whose lines all have two words, or all three.
    in_sentences = grid.width <= 3 and sum(len(block) > 1 for block in grid.blocks) > 1
    return has_codes or in_sentences or counts_tokens(grid, 0)


def _holds_codes(cells: Counter[str]) -> bool:
    """Such as parts of speech: never in lower case, and mostly not punctuation."""
    in_capitals = sum(count for cell, count in cells.items() if cell.isupper())
    return all(cell == cell.upper() for cell in cells) and 2 * in_capitals >= cells.total()


def _running_text(grid: Grid) -> list[TaggedSentence]:
    sentences = []
    for number, line in enumerate(grid.lines, 1):
        words = tokenise(line)
        if len(words) > LONGEST_SENTENCE:
            cause = f"over {LONGEST_SENTENCE:,} tokens; put each sentence on its own line"
            raise DataError.at(grid.path, number, cause)
        if words:
            sentences.append(TaggedSentence(number, words))
    return sentences
