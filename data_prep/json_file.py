"""Reading a JSON file, with a message for each way in which it can be broken."""

import json
from typing import Any

from data_prep.errors import DataError
from data_prep.text import Source, text_stream

LARGEST_FILE = 200_000_000
"""The most characters that a JSON file may have."""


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
