"""Reading column files: a token on each line, its tag last, and a blank line after a sentence.

Columns between the two are passed over, unless they are WNUT's syntax (position, part of speech,
head, role) or the file is CoNLL-U. Between tabs or spaces a quote is a token like any other, and so
is #, unless the row's last field is quoted too.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path

from data_prep.errors import DataError, excerpt
from data_prep.tagged.sentence import TAG, Parse, TaggedSentence, to_iob2
from data_prep.text import raw_lines

LONGEST_SENTENCE = 1000
"""The most tokens that a sentence may have."""

LEGACY = "cp1252"
_SEPARATORS = " ,;|"
_SNIFFED_LINES = 500
_LINES_ABOVE_DATA = 10
_TAG_HEADINGS = re.compile(r"(ne|ner|bio|iob2?|gold)?[-_]?(tags?|labels?|ner|ne)", re.IGNORECASE)
_WHOLE = re.compile(r"-?[0-9]{1,6}(\.[0-9]*)?(e\+?0?[0-3])?", re.IGNORECASE)
_CONLLU_WIDTH = 10

_Row = tuple[int, list[str]]


class _Layout:
    """What the columns are, judged from the most of a file's first lines."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.separator = max(
            _SEPARATORS, key=lambda mark: sum(_has_tag(_split(line, mark)) for line in lines)
        )
        rows = [_split(line, self.separator) for line in lines if not line.startswith("# ")]
        rows = rows or [_split(line, self.separator) for line in lines]
        self.is_tagged = 2 * sum(map(_has_tag, rows)) >= len(rows) > 0
        # Running text too can end in something like a tag, such as e-mail; but hardly in O.
        self.has_outside = any(row[-1:] in (["O"], ["o"]) for row in rows)
        rows = [row for row in rows if _has_tag(row) or not self.is_tagged]
        self.width = max(Counter(map(len, rows)).items(), key=lambda w: w[1], default=(0, 0))[0]

        def numbered(*places: int) -> bool:
            fitting = [row for row in rows if len(row) == self.width]
            return 2 * sum(all(_WHOLE.fullmatch(r[p]) for p in places) for r in fitting) > len(rows)

        self.is_conllu = self.width - self.is_tagged == _CONLLU_WIDTH and numbered(0, 6)
        self.has_syntax = self.is_conllu or (self.width - self.is_tagged == 5 and numbered(1, 3))

    def fields(self, line: str) -> list[str]:
        if self.separator == " ":
            fields = _split(line, " ")
            return fields if len(fields) == self.width else _split(line.replace("\t", " "), " ")
        if len(quoted := _unquoted(line, self.separator)) == self.width:
            return quoted
        word, *rest = (part.strip() for part in line.rsplit(self.separator, self.width - 1))
        if self.separator in word.strip(self.separator):
            return _split(line, self.separator)
        return [word, *rest] if word else rest

    def fits(self, fields: Sequence[str]) -> bool:
        return len(fields) == self.width and (_has_tag(fields) or not self.is_tagged)

    def is_blank(self, line: str) -> bool:
        return not line.replace(self.separator, "").strip()


def is_column_file(path: Path) -> bool:
    """Whether the file has columns of tags or syntax, rather than running text."""
    layout = _layout(path)
    return (layout.is_tagged and layout.has_outside) or layout.has_syntax


def read_sentences(path: Path, *, needs_tags: bool = True) -> list[TaggedSentence]:
    layout = _layout(path)
    if not layout.width:
        raise DataError(f"{path}: is empty")
    if not layout.is_tagged and (needs_tags or not layout.has_syntax):
        number, line = next(pair for pair in _lines(path) if pair[1])
        raise DataError.at(
            path, number, f"expected a token and a tag such as O or B-PER, not {excerpt(line)}"
        )
    sentences = [_sentence(path, rows, layout) for rows in _blocks(path, layout)]
    if not sentences:
        raise DataError(f"{path}: holds no sentence")
    if len(sentences) >= 10 and all(len(sentence.words) == 1 for sentence in sentences):
        raise DataError(f"{path}: a blank line follows every token, so sentences cannot be told")
    return sentences


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line.strip(" \t\n")) for number, line in raw_lines(path, legacy=LEGACY))


def _layout(path: Path) -> _Layout:
    return _Layout(list(islice((line for _, line in _lines(path) if line), _SNIFFED_LINES)))


def _split(line: str, separator: str) -> list[str]:
    separator = "\t" if separator == " " and "\t" in line else separator
    if line.startswith('"') and line.endswith('"') and (fields := _unquoted(line, separator)):
        return fields
    return [field for part in line.split(separator) if (field := part.strip(" "))]


def _unquoted(line: str, separator: str) -> list[str]:
    """The fields as a spreadsheet would read them; none if it could not, or one is empty."""
    try:
        fields = [f.strip() for f in next(csv.reader([line], delimiter=separator, strict=True), [])]
    except csv.Error:
        return []
    return fields if all(fields) else []


def _has_tag(fields: Sequence[str]) -> bool:
    return len(fields) > 1 and bool(TAG.fullmatch(fields[-1]))


def _blocks(path: Path, layout: _Layout) -> Iterator[list[_Row]]:
    """The rows of each sentence."""
    for is_blank, lines in groupby(_from_data(path, layout), lambda pair: layout.is_blank(pair[1])):
        rows: list[_Row] = []
        for number, line in () if is_blank else lines:
            fields = layout.fields(line)
            if line.upper().startswith("-DOCSTART-"):
                yield from filter(None, [rows])
                rows = []
            elif layout.fits(fields):
                rows.append((number, fields))
            elif rows or not line.startswith("# "):
                cause = f"{excerpt(fields[-1])} is no tag; expected O, or one such as B-PER"
                if len(fields) != layout.width:
                    cause = f"{excerpt(line)} has {len(fields)} columns, not {layout.width}"
                raise DataError.at(path, number, cause)
            if len(rows) > LONGEST_SENTENCE:
                cause = f"a sentence of over {LONGEST_SENTENCE:,} tokens; are blank lines missing?"
                raise DataError.at(path, rows[0][0], cause)
        yield from filter(None, [rows])


def _from_data(path: Path, layout: _Layout) -> Iterator[tuple[int, str]]:
    """The lines below a title or header. Only a header or a blank line tells one from damage."""
    lines = _lines(path)
    head, start = list(islice(lines, _LINES_ABOVE_DATA)), 0
    for place, (_, line) in enumerate(head):
        fields = layout.fields(line)
        if layout.is_blank(line) or _TAG_HEADINGS.fullmatch(fields[-1]):
            start = place + 1
        elif layout.fits(fields) or _has_tag(fields):
            break
    return chain(head[start:], lines)


def _sentence(path: Path, rows: list[_Row], layout: _Layout) -> TaggedSentence:
    line, (word, pos, head, role) = rows[0][0], (1, 3, 6, 7) if layout.is_conllu else (0, 2, 3, 4)
    if layout.is_conllu:  # rows such as 1-2 and 8.1 are not words
        rows = [(number, fields) for number, fields in rows if fields[0].isdecimal()]
        if not rows:
            raise DataError.at(path, line, "no word of this sentence has a number")
    syntax = []
    for at, (number, fields) in enumerate(rows if layout.has_syntax else (), 1):
        position = fields[1 - word]
        if not _WHOLE.fullmatch(position) or float(position) != at:
            cause = f"token {at} of its sentence has the position {excerpt(position)}"
            raise DataError.at(path, number, f"{cause}; is a blank line astray?")
        if not _WHOLE.fullmatch(fields[head]):
            raise DataError.at(path, number, f"the head {excerpt(fields[head])} is not a number")
        syntax.append(Parse(fields[pos].upper(), round(float(fields[head])), fields[role].upper()))
    tags = to_iob2(fields[-1] for _, fields in rows) if layout.is_tagged else []
    return TaggedSentence(line, [sys.intern(fields[word]) for _, fields in rows], tags, syntax)
