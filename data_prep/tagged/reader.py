"""Reading column files: a token on each line, and a blank line after a sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from data_prep.errors import DataError, excerpt
from data_prep.json_files import HOW_TO_NAME
from data_prep.tagged.columns import evidence, treebank
from data_prep.tagged.columns.grid import Grid, Row, read_grid
from data_prep.tagged.columns.layout import BOTH_FLAGS, Layout, find_layout, undecided
from data_prep.tagged.columns.schemes import holds_tags, notation_of, scheme_name
from data_prep.tagged.sentence import (
    BLANK_WORD,
    LONGEST_SENTENCE,
    Parse,
    TaggedSentence,
    to_iob2,
)

_METADATA = re.compile(r"# ?[\w. -]+ = |# id \S{2}|#(begin|end) document")
_REMARK = re.compile(r"#+(\s|$)|##|#[\w.-]+[=:]")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z-]+)?:(?!//)")

_Block = list[tuple[int, Row]]
"""The rows of a sentence, each with the number of its line."""


@dataclass(frozen=True)
class TaggedFile:
    """`found` says in one line how the file was read."""

    sentences: list[TaggedSentence]
    found: str


def read_tagged(
    path: Path,
    *,
    needs_tags: bool = True,
    word_column: int | None = None,
    tag_column: int | None = None,
) -> TaggedFile:
    """A column file's sentences, with their tags in IOB2.

    Args:
        needs_tags: if not, a file with syntax may lack them.
        word_column: counted from 1. It is needed only where the file can be read in two ways.
        tag_column: likewise.
    """
    grid = read_grid(path)
    layout = find_layout(grid, word_column, tag_column)
    if not needs_tags and layout.syntax and len(layout.tags) != 1:
        return read_columns(grid, layout, None)
    return read_columns(grid, layout, only_tag_column(grid, layout))


def only_tag_column(grid: Grid, layout: Layout) -> int:
    """Of several columns that could be the tag, any will do if they agree throughout."""
    if not layout.tags:
        raise _no_tags(grid, layout)
    first, *others = layout.tags
    if any(row[other] != row[first] for other in others for rows in grid.blocks for row in rows):
        raise undecided(grid, layout.tags, "the tag", BOTH_FLAGS)
    return first


def read_columns(grid: Grid, layout: Layout, tag: int | None) -> TaggedFile:
    """The sentences with the tags of one column, or with none."""
    return _Reading(grid, layout, tag).read()


def _no_tags(grid: Grid, layout: Layout) -> DataError:
    if layout.syntax == "CoNLL-U":
        where = "in an eleventh column, or in the tenth as name=B-PER"
        return DataError(f"{grid.path}: is CoNLL-U without entity tags; they go {where}")
    filled = [(number, line) for number, line, row in grid.numbered() if row]
    if not filled:
        return DataError(f"{grid.path}: holds no sentence")
    if grid.is_json:
        cause = (
            f"has no list of tags such as 'ner_tags', only {', '.join(map(repr, grid.headings))}"
        )
        return DataError.at(grid.path, filled[0][0], cause)
    number, line = next((pair for pair in filled if pair[1][0] != "#"), filled[0])
    cause = f"expected a token and a tag such as O or B-PER, not {excerpt(line.strip())}"
    return DataError.at(grid.path, number, cause)


def _not_tags(grid: Grid, column: int) -> DataError:
    if grid.is_json and grid.blocks and evidence.has_digits(grid, column):
        cause = f"{grid.headings[column]!r} holds class numbers, which could stand for any tags"
        return DataError.at(grid.path, grid.json_lines[0], f"{cause}. {HOW_TO_NAME}")
    return DataError(f"{grid.path}: {_column_name(grid, column)} holds no tags such as O or B-PER")


def _column_name(grid: Grid, column: int) -> str:
    return f"column {column + 1}" + (f" ({grid.headings[column]})" if grid.is_json else "")


class _Reading:
    """One pass over a grid, which checks every line against the layout."""

    def __init__(self, grid: Grid, layout: Layout, tag: int | None) -> None:
        self._grid, self._layout, self._tag = grid, layout, tag
        self._key = layout.tag_key if tag == treebank.MISC else None
        written: Counter[str] = Counter()
        if tag is not None:
            for cell, count in grid.columns[tag].items():
                written[self._written_tag(cell)] += count
            if not holds_tags(written):
                raise _not_tags(grid, tag)
        self._notation = notation_of(written)
        self._read_tag = cache(self._notation.read)
        self._language = _language_prefix(grid.columns[layout.word])
        self._has_syntax = _has_syntax(grid, layout)
        self._passed_over: Counter[str] = Counter()

    def read(self) -> TaggedFile:
        path = self._grid.path
        sentences, taggings = [], []
        for block in self._blocks():
            tags = [tag for _, row in block if (tag := self._tag_in(row))]
            words = [self._word_in(row) for _, row in block]
            sentences.append(TaggedSentence(block[0][0], words, to_iob2(tags), self._syntax(block)))
            taggings.append(tags)
        if not sentences:
            raise DataError(f"{path}: holds no sentence")
        if len(sentences) >= 10 and all(len(sentence.words) == 1 for sentence in sentences):
            cause = "a blank line follows every token, so sentences cannot be told"
            raise DataError(f"{path}: {cause}")
        self._check_numbering(sentences)
        facts = self._facts(scheme_name(taggings))
        return TaggedFile(sentences, _summary(self._grid, facts, sentences, self._passed_over))

    def _blocks(self) -> Iterator[_Block]:
        block: _Block = []
        for number, line, row in self._grid.numbered():
            if row and self._is_passed_over(line, row, is_first=not block):
                continue
            if row and not self._fits(row):
                raise DataError.at(self._grid.path, number, self._fault(line, row))
            if block and (not row or self._opens_sentence(row, block)):
                yield block
                block = []
            if row:
                block.append((number, row))
            if len(block) > LONGEST_SENTENCE:
                cause = f"a sentence of over {LONGEST_SENTENCE:,} tokens; are blank lines missing?"
                raise DataError.at(self._grid.path, block[0][0], cause)
        if block:
            yield block

    def _is_passed_over(self, line: str, row: Row, *, is_first: bool) -> bool:
        if self._grid.is_json:
            return False
        if row[0].startswith("#") and self._is_comment(line.lstrip(' \t"'), row, is_first):
            self._passed_over["comment lines"] += 1
            return True
        position = self._layout.position
        if position == treebank.ID and not treebank.is_word(row[position]):
            self._passed_over["ranges and empty nodes"] += 1
            return True
        return False

    def _is_comment(self, line: str, row: Row, is_first: bool) -> bool:
        """Where words come first, # can be one, and a mistagged hashtag must not pass unseen."""
        if self._layout.position == 0 or self._tag == 0 or _METADATA.match(line):
            return True
        if self._fits(row) or not is_first:
            return False
        if len(row) == self._grid.width:
            return line.startswith("# ")
        return len(row) > self._grid.width or bool(_REMARK.match(line))

    def _fits(self, row: Row) -> bool:
        return len(row) == self._grid.width and (self._tag is None or bool(self._tag_in(row)))

    def _fault(self, line: str, row: Row) -> str:
        if self._tag is None or len(row) != self._grid.width:
            return f"{excerpt(line.strip())} has {len(row)} columns, not {self._grid.width}"
        written = excerpt(self._written_tag(row[self._tag]))
        return f"{written} is no tag; expected O, or one such as {self._notation.example}"

    def _opens_sentence(self, row: Row, block: _Block) -> bool:
        """A file without blank lines may number its sentences, or its tokens afresh in each."""
        first = block[0][1]
        sentence, position = self._layout.sentence, self._layout.position
        if sentence is not None:
            return row[sentence] not in ("", first[sentence])
        if position is None or self._layout.syntax:
            return False
        return row[position] == first[position] and row[position] in ("0", "1")

    def _check_numbering(self, sentences: Sequence[TaggedSentence]) -> None:
        """Where each sentence numbers its own tokens, a stray blank line shows."""
        grid, position = self._grid, self._layout.position
        if position is None or not evidence.numbers_afresh(grid, position):
            return
        for sentence in sentences[1:]:
            first = grid.cells[grid.lines[sentence.line - 1]][position]
            if (treebank.whole_number(first) or 0) > 1:
                cause = f"a sentence begins with token number {first}; is a blank line astray?"
                raise DataError.at(grid.path, sentence.line, cause)

    def _word_in(self, row: Row) -> str:
        return row[self._layout.word].removeprefix(self._language) or BLANK_WORD

    def _written_tag(self, cell: str) -> str:
        return treebank.keyed_tag(cell, self._key) if self._key else cell

    def _tag_in(self, row: Row) -> str | None:
        return None if self._tag is None else self._read_tag(self._written_tag(row[self._tag]))

    def _syntax(self, block: _Block) -> list[Parse]:
        if not self._has_syntax:
            return []
        parse = treebank.conllu_parse if self._layout.syntax == "CoNLL-U" else treebank.wnut_parse
        parses = []
        for position, (number, row) in enumerate(block, 1):
            try:
                parses.append(parse(row, position))
            except treebank.BadRowError as error:
                raise DataError.at(self._grid.path, number, str(error)) from None
        return parses

    def _facts(self, scheme: str) -> list[str]:
        prefix = f", without their {self._language!r}" if self._language else ""
        facts = [f"words in {_column_name(self._grid, self._layout.word)}{prefix}"]
        if self._tag is not None:
            key = f" under {self._key}=" if self._key else ""
            column = _column_name(self._grid, self._tag)
            facts.append(f"{scheme} {self._notation.name} in {column}{key}")
        if self._has_syntax:
            facts.append(f"{self._layout.syntax} syntax")
        return facts


def _has_syntax(grid: Grid, layout: Layout) -> bool:
    """CoNLL-U that was only tokenised has _ for every part of speech and head."""
    if layout.syntax == "CoNLL-U":
        return any(grid.columns[c].keys() - {"_"} for c in (treebank.UPOS, treebank.HEAD))
    return layout.syntax is not None


def _language_prefix(words: Counter[str]) -> str:
    """WikiANN writes its language before every word, as in en:Paris."""
    match = _LANGUAGE.match(next(iter(words), ""))
    if match and len(words) > 1 and all(word.startswith(match[0]) for word in words):
        return match[0]
    return ""


def _summary(
    grid: Grid, facts: Sequence[str], sentences: Sequence[TaggedSentence], passed_over: Counter[str]
) -> str:
    """The line that tells the user how a file was read.

    `facts` name the columns. `passed_over` counts the lines that are no token, by kind.
    """
    counts = {"sentences": len(sentences)}
    if sentences[0].tags:
        counts["entities"] = sum(tag[0] == "B" for sentence in sentences for tag in sentence.tags)
    if blanks := sum(sentence.words.count(BLANK_WORD) for sentence in sentences):
        counts["blank tokens"] = blanks
    if grid.is_json and (empty := len(set(grid.json_lines)) - len(sentences)):
        counts["empty sentences passed over"] = empty
    titles = sum(bool(grid.cells[line]) for line in grid.lines[: grid.start])
    for kind, count in (Counter({"title lines": titles}) + passed_over).items():
        counts[f"{kind} passed over"] = count
    columns = f"columns between {grid.separator.name}" if grid.width > 1 else "column"
    form = "JSON Lines" if grid.is_json else f"{grid.width} {columns}"
    counted = ", ".join(f"{noun}: {count:,}" for noun, count in counts.items())
    return "; ".join([f"{grid.path}: {form}", *facts, counted])
