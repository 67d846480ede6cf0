"""JSON files, and JSON Lines as Hugging Face's `datasets` writes them: an object for each example.

There a class label is written as its number. The names are in a file of their own, if anywhere.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from data_prep.errors import DataError, excerpt
from data_prep.text import Source, numbered_lines, text_stream

LARGEST_FILE = 200_000_000
"""The most characters that a JSON file may have."""

NAME_FILES = _DESCRIBED, _NUMBERED, _LISTED = ("dataset_info.json", "label.json", "labels.txt")
HOW_TO_NAME = (
    "Put their names beside the file: in labels.txt, one on each line from class 0 on, or in the "
    "dataset_info.json that dataset.info.write_to_directory(folder) writes"
)

_SURROGATE = re.compile("[\ud800-\udfff]")


def load_json(path: Source) -> Any:
    with text_stream(path, legacy="cp1252") as stream:
        text = stream.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE:
        raise DataError(f"{path}: longer than {LARGEST_FILE:,} characters")
    if "\0" in text:
        raise DataError.not_text(path, text.count("\n", 0, text.index("\0")) + 1)
    if not text.strip():
        raise DataError(f"{path}: is empty")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError.at(
            path, error.lineno, f"not JSON: {error.msg}: column {error.colno}"
        ) from None
    except (RecursionError, ValueError):
        raise DataError(f"{path}: is nested too deeply, or holds too long a number") from None


def examples(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The object on each of a file's numbered lines that is not blank."""
    for number, line in lines:
        if not line.strip():
            continue
        try:
            example = json.loads(line)
        except (ValueError, RecursionError):
            example = None
        if not isinstance(example, dict):
            cause = f"expected one whole JSON object on each line, not {excerpt(line.strip())}"
            raise DataError.at(path, number, cause)
        if _SURROGATE.search(json.dumps(example, ensure_ascii=False)):
            raise DataError.at(path, number, "a \\u escape gives only half of a character")
        yield number, example


def described_classes(path: Path, key: str) -> Mapping[int, str]:
    """The names that a dataset_info.json beside `path` gives to the classes under `key`."""
    file = path.with_name(_DESCRIBED)
    match load_json(file) if file.is_file() else None:
        case {"features": dict(features)}:
            match features.get(key):  # one ClassLabel, or a list of them in either spelling
                case {"names": [*names]} | {"feature": {"names": [*names]}} | [{"names": [*names]}]:
                    return dict(enumerate(map(str, names)))
    return {}


def listed_classes(path: Path) -> Mapping[int, str]:
    """The names in a label.json or a labels.txt beside `path`."""
    if (file := path.with_name(_NUMBERED)).is_file():
        match load_json(file):
            case dict(number_of) if all(type(number) is int for number in number_of.values()):
                return {number: name for name, number in number_of.items()}
        raise DataError(f'{file}: expected each class with its number, as in {{"O": 0}}')
    if (file := path.with_name(_LISTED)).is_file():
        return dict(enumerate(name for _, name in numbered_lines(file)))
    return {}


def class_name(number: int, names: Mapping[int, str], path: Path, line: int) -> str:
    if number not in names:
        known = f"the names beside the file are for {min(names)} to {max(names)}"
        raise DataError.at(path, line, f"class {number} has no name; {known}")
    return names[number]
