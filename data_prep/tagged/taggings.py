"""Reading a text's gold tags and a system's: from two files, or from one as conlleval does."""

from pathlib import Path

from data_prep.errors import DataError
from data_prep.tagged.columns.evidence import is_nested
from data_prep.tagged.columns.grid import Grid, read_grid
from data_prep.tagged.columns.layout import Layout, checked_column, find_layout, undecided
from data_prep.tagged.columns.schemes import only_inside
from data_prep.tagged.reader import TaggedFile, only_tag_column, read_columns

_FLAGS = "--tag-column for the gold tags and --predicted-column"


def read_one_file(
    path: Path, word_column: int | None, tag_column: int | None, predicted_column: int | None
) -> tuple[TaggedFile, TaggedFile]:
    """Of two columns of tags, the first is the gold one."""
    grid = read_grid(path)
    layout = find_layout(grid, word_column, None, is_paired=True)
    gold = checked_column(grid, "--tag-column", tag_column)
    predicted = checked_column(grid, "--predicted-column", predicted_column)
    unnamed = [column for column in layout.tags if column not in (gold, predicted)]
    needed = [gold, predicted].count(None)
    if needed and len(unnamed) > needed:
        raise undecided(grid, layout.tags, "the gold or the predicted tag", _FLAGS)
    if len(unnamed) < needed:
        raise DataError(
            f"{path}: expected a token, its gold tag and a predicted tag on each line. Name a "
            f"second file with the predictions, or use {_FLAGS}"
        )
    gold = unnamed[0] if gold is None else gold
    predicted = unnamed[-1] if predicted is None else predicted
    if len({layout.word, gold, predicted}) < 3:
        raise DataError(f"{path}: the word, the gold and the predicted tag need a column each")
    return read_columns(grid, layout, gold), read_columns(grid, layout, predicted)


def read_two_files(
    paths: tuple[Path, Path],
    word_column: int | None,
    tag_column: int | None,
    predicted_column: int | None,
) -> tuple[TaggedFile, TaggedFile]:
    """If one file has more columns than the other, `word_column` and `tag_column` are its own."""
    gold_grid, grid = map(read_grid, paths)
    flags, no_flags = (word_column, tag_column), (None, None)
    gold_layout = find_layout(gold_grid, *(flags if gold_grid.width >= grid.width else no_flags))
    gold = read_columns(gold_grid, gold_layout, only_tag_column(gold_grid, gold_layout))

    word_column, tag_column = flags if grid.width >= gold_grid.width else no_flags
    if checked_column(grid, "--predicted-column", predicted_column) is not None:
        tag_column = predicted_column
    return gold, _predictions(grid, find_layout(grid, word_column, tag_column), gold)


def _predictions(grid: Grid, layout: Layout, gold: TaggedFile) -> TaggedFile:
    """A system may copy the gold tags, and write its own in a column after them."""
    if len(layout.tags) == 2:
        first, second = (read_columns(grid, layout, column) for column in layout.tags)
        is_copy = [s.tags for s in first.sentences] == [s.tags for s in gold.sentences]
        could_nest = only_inside(grid.columns[layout.tags[1]]) and is_nested(grid, *layout.tags)
        if is_copy and not could_nest:
            return second
    return read_columns(grid, layout, only_tag_column(grid, layout))
