"""Deciding, from all of a file's rows, which column is the word and which the tag.

Columns count from 0 here, and from 1 in flags and messages.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from data_prep.errors import DataError, excerpt
from data_prep.tagged.columns import evidence, treebank
from data_prep.tagged.columns.evidence import Syntax
from data_prep.tagged.columns.grid import Grid
from data_prep.tagged.columns.schemes import (
    TAG_HEADING,
    WORD_HEADING,
    holds_phrases,
    holds_tags,
    is_all_tags,
    is_typed,
    only_inside,
    tag_share,
)

BOTH_FLAGS = "--word-column and --tag-column"

_SENTENCE_HEADING = re.compile(r"sent(ence)?[-_ ]?(#|id|idx|no|num|number)?", re.IGNORECASE)
_MORE_VARIED = 1.5


@dataclass(frozen=True)
class Layout:
    """What a file's columns are.

    Attributes:
        tags: the columns that could each be the tag. If there are several, the user must choose.
        tag_key: the key, such as name in name=B-PER, if CoNLL-U's last column has tags.
        position: the column that numbers the tokens.
        sentence: the column that numbers the sentences, in a table that has no empty rows.
    """

    word: int
    tags: Sequence[int]
    tag_key: str | None = None
    syntax: Syntax | None = None
    position: int | None = None
    sentence: int | None = None


def find_layout(
    grid: Grid, word_column: int | None, tag_column: int | None, *, is_paired: bool = False
) -> Layout:
    """`word_column` and `tag_column` are the flags, which overrule what the rows suggest.

    Args:
        is_paired: the file should have gold and predicted tags, so neither is taken as nested.
    """
    word = checked_column(grid, "--word-column", word_column)
    tag = checked_column(grid, "--tag-column", tag_column)
    if tag is not None and (tag == word or grid.width == 1):
        raise DataError(f"{grid.path}: column {tag + 1} cannot be both the word and the tag")
    if grid.is_json:
        return Layout(word or 0, _json_tags(grid) if tag is None else [tag])
    if syntax := evidence.syntax_of(grid):
        return _with_syntax(grid, syntax, word, tag)

    position = _position(grid, word)
    sentence = next((column for column in grid.headed(_SENTENCE_HEADING) if column != word), None)
    others = [column for column in range(grid.width) if column not in (position, sentence, word)]
    tag_like = [column for column in others if holds_tags(grid.columns[column])]
    if word is None:
        word = _word(grid, _text_columns(grid, [c for c in others if c != tag] or [0], tag_like))
        if tag is None and evidence.lacks_words(grid, word):
            raise DataError(f"{grid.path}: has no column of words beside its tags")

    if tag is not None:
        return Layout(word, [tag], position=position, sentence=sentence)
    tags = _likeliest_tags(grid, [column for column in tag_like if column != word])
    could_nest = position == 0 and len(tags) == 2 and not (is_paired or grid.headed(TAG_HEADING))
    if could_nest and evidence.is_nested(grid, *tags):
        tags = tags[:1]
    return Layout(word, tags, position=position, sentence=sentence)


def checked_column(grid: Grid, flag: str, number: int | None) -> int | None:
    """The column that a flag names."""
    if number is None:
        return None
    if not 1 <= number <= grid.width:
        raise DataError(f"{grid.path}: has columns 1 to {grid.width}, so {flag} {number} is none")
    return number - 1


def undecided(grid: Grid, columns: Sequence[int], role: str, flags: str) -> DataError:
    """The error that asks the user to choose among columns."""

    def shown(column: int) -> str:
        commonest = (excerpt(cell) for cell, _ in grid.columns[column].most_common(3))
        key = f"{grid.headings[column]}: " if grid.is_json else ""
        return f"{column + 1} ({key}{', '.join(commonest)})"

    listed = " or ".join(map(shown, columns))
    return DataError(f"{grid.path}: {role} could be column {listed}. Choose with {flags}")


def _json_tags(grid: Grid) -> list[int]:
    """The lists that are called tags, whatever they hold; or else those that hold tags."""
    others = [column for column in range(1, grid.width) if holds_tags(grid.columns[column])]
    return grid.headed(TAG_HEADING) or _likeliest_tags(grid, others)


def _with_syntax(grid: Grid, syntax: Syntax, word: int | None, tag: int | None) -> Layout:
    """These layouts fix the word's place. Their parts of speech, such as O, are never the tags."""
    if syntax == "WNUT":
        usual_word, position, tag_key = 0, treebank.WNUT_POSITION, None
        tags = list(range(treebank.WNUT_WIDTH, grid.width))
    else:
        usual_word, position = treebank.FORM, treebank.ID
        tag_key = treebank.entity_key(grid.columns[treebank.MISC])
        after_upos = range(treebank.UPOS + 1, grid.width)
        tags = [column for column in after_upos if holds_tags(grid.columns[column])]
        tags = [c for c in tags if c >= treebank.MISC or is_typed(grid.columns[c])]
        if tag_key and not tags:
            tags = [treebank.MISC]
    return Layout(
        usual_word if word is None else word,
        _likeliest_tags(grid, tags) if tag is None else [tag],
        tag_key=tag_key,
        syntax=syntax,
        position=position,
    )


def _position(grid: Grid, word: int | None) -> int | None:
    """The column that numbers the tokens. Where all else is tags, the numbers are the words."""
    columns = [column for column in range(grid.width) if not is_all_tags(grid.columns[column])]
    if len(columns) < 2 or (grid.width == 2 and any(map(holds_tags, grid.columns))):
        return None
    return next((c for c in columns if c != word and evidence.counts_tokens(grid, c)), None)


def _text_columns(grid: Grid, columns: Sequence[int], tag_like: Sequence[int]) -> list[int]:
    """Those that may be the words, which in a short file can look like tags: O, I, e-mail."""

    def likeness(column: int) -> tuple[float, bool]:
        return tag_share(grid.columns[column]), is_typed(grid.columns[column])

    texts = [column for column in columns if column not in tag_like]
    if not texts:
        return [min(columns, key=likeness)]
    first = columns[0]
    if first in tag_like and len(tag_like) > 1 and not is_all_tags(grid.columns[first]):
        return [first, *texts]
    return texts


def _word(grid: Grid, columns: Sequence[int]) -> int:
    """The first of the columns that is no filler, unless another has as good a claim."""
    named = [column for column in grid.headed(WORD_HEADING) if column in columns]
    if len(named) == 1:
        return named[0]
    first, *later = [c for c in columns if not evidence.is_filler(grid, c)] or columns[:1]
    rivals = [column for column in later if not evidence.has_digits(grid, column)]
    if not evidence.has_digits(grid, first):
        # Lemmas and parts of speech vary less than the words; offsets and ids may vary more.
        variety = _MORE_VARIED * len(grid.columns[first])
        rivals = [column for column in rivals if len(grid.columns[column]) > variety]
    if rivals:
        raise undecided(grid, [first, *rivals], "the word", BOTH_FLAGS)
    return first


def _likeliest_tags(grid: Grid, columns: list[int]) -> list[int]:
    """Those that are left when chunks, and such marks as word boundaries, are set aside."""
    columns = [column for column in grid.headed(TAG_HEADING) if column in columns] or columns
    columns = [column for column in columns if not holds_phrases(grid.columns[column])] or columns
    typed = [column for column in columns if is_typed(grid.columns[column])]
    has_entities = any(only_inside(grid.columns[column]) for column in typed)
    return typed if has_entities else columns
