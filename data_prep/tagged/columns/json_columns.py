"""Sentences in JSON Lines, such as {"tokens": ["Orm"], "ner_tags": ["B-LOC"]}, as columns."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from data_prep.errors import DataError, excerpt
from data_prep.json_files import class_name, described_classes, listed_classes
from data_prep.tagged.columns.schemes import TAG_HEADING, WORD_HEADING

_Examples = Sequence[tuple[int, Mapping[str, Any]]]
_Row = tuple[str, ...]


def json_columns(examples: _Examples, path: Path) -> tuple[_Row, list[_Row], list[int]]:
    """The keys with a value for every token, the words first; the rows; and each row's line.

    An empty row follows each sentence. Class numbers become their names, where a file beside
    `path` gives those.
    """
    keys = _keys(examples, path)
    names = {key: described_classes(path, key) for key in keys}
    for key in filter(TAG_HEADING.fullmatch, keys):
        names[key] = names[key] or listed_classes(path)
    rows: list[_Row] = []
    lines: list[int] = []
    for line, example in examples:
        if example[keys[0]] == ["-DOCSTART-"]:
            continue
        cells = ([_cell(value, names[key], path, line) for value in example[key]] for key in keys)
        rows += [*zip(*cells, strict=True), ()]
        lines += [line] * (len(rows) - len(lines))
    return keys, rows, lines


def _keys(examples: _Examples, path: Path) -> tuple[str, ...]:
    """Other lists, such as WikiANN's spans, are passed over; but the words and tags must fit."""
    lists = dict.fromkeys(
        key for _, example in examples for key, value in example.items() if isinstance(value, list)
    )
    words = next(filter(WORD_HEADING.fullmatch, lists), None)
    if words is None:
        line, first = examples[0]
        found = ", ".join(map(excerpt, first))
        raise DataError.at(
            path, line, f"expected a list under 'tokens' or 'words', but has {found}"
        )
    keys = []
    for key in dict.fromkeys([words, *lists]):
        faults = (
            DataError.at(path, line, fault)
            for line, example in examples
            if (fault := _fault(example, key, words))
        )
        if not (error := next(faults, None)):
            keys.append(key)
        elif key == words or TAG_HEADING.fullmatch(key):
            raise error
    return tuple(keys)


def _fault(example: Mapping[str, Any], key: str, words: str) -> str | None:
    values = example.get(key)
    if not isinstance(values, list):
        return f"has no list under {key!r}"
    if len(values) != len(example[words]):
        return f"has {len(example[words])} {words}, but {len(values)} {key}"
    for value in values:
        if type(value) not in (str, int):
            return f"{key!r} holds {excerpt(json.dumps(value))}, which is no text or class number"
    return None


def _cell(value: str | int, names: Mapping[int, str], path: Path, line: int) -> str:
    if isinstance(value, int) and names:
        return class_name(value, names, path, line)
    return str(value).strip()
