"""The two layouts that hold syntax: CoNLL-U, and the columns of the WNUT-17 paper's authors.

The conllu library reads CoNLL-U's cells. Its whole-file parser knows no line numbers, and takes
neither spaces nor a spreadsheet's commas between columns, so the rows come from `grid`.
"""

import re
from collections import Counter

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_dict_value, parse_id_value, parse_nullable_value

from data_prep.errors import excerpt
from data_prep.tagged.columns.grid import Row
from data_prep.tagged.columns.schemes import holds_tags
from data_prep.tagged.sentence import OUTSIDE, Parse

ID, FORM, UPOS, HEAD, DEPREL, MISC = map(
    DEFAULT_FIELDS.index, ("id", "form", "upos", "head", "deprel", "misc")
)
CONLLU_WIDTH = len(DEFAULT_FIELDS)
WNUT_POSITION, WNUT_POS, WNUT_HEAD, WNUT_ROLE = 1, 2, 3, 4
WNUT_WIDTH = 5

NO_HEAD = -1

_WHOLE = re.compile(r"-?[0-9]{1,9}(\.0*|\.[0-9]*e\+?0?[0-3])?", re.IGNORECASE)
_ENTITY_KEY = re.compile(r"name|ner?|(ner?_?)?tag|entity|label|bio|iob2?", re.IGNORECASE)


class BadRowError(Exception):
    """The cause, to which the reader adds the file and line."""


def whole_number(cell: str) -> int | None:
    """Also as numpy and spreadsheets write one: 12.0, or 1.2e+01."""
    return round(float(cell)) if _WHOLE.fullmatch(cell) else None


def is_word(identifier: str) -> bool:
    """In CoNLL-U, a range such as 1-2 and an empty node such as 8.1 are not words."""
    try:
        return not isinstance(parse_id_value(identifier), tuple)
    except ParseException:
        return True


def entity_key(misc: Counter[str]) -> str | None:
    """The key under which CoNLL-U's last column holds tags, such as name in name=B-PER."""
    by_key: dict[str, Counter[str]] = {}
    for cell, count in misc.items():
        for key, value in (parse_dict_value(cell) or {}).items():
            if value and _ENTITY_KEY.fullmatch(key):
                by_key.setdefault(key, Counter())[value] += count
    return next((key for key, values in by_key.items() if holds_tags(values)), None)


def keyed_tag(misc: str, key: str) -> str:
    """Some treebanks leave the key out where a word is outside."""
    return (parse_dict_value(misc) or {}).get(key) or OUTSIDE


def conllu_parse(row: Row, position: int) -> Parse:
    _check_position(row[ID], position)
    head = _head(row[HEAD]) if parse_nullable_value(row[HEAD]) else NO_HEAD
    return Parse(row[UPOS].upper(), head, row[DEPREL].upper())


def wnut_parse(row: Row, position: int) -> Parse:
    _check_position(row[WNUT_POSITION], position)
    return Parse(row[WNUT_POS].upper(), _head(row[WNUT_HEAD]), row[WNUT_ROLE].upper())


def _check_position(cell: str, position: int) -> None:
    if whole_number(cell) != position:
        cause = f"token {position} of its sentence has the position {excerpt(cell)}"
        raise BadRowError(f"{cause}; is a blank line astray?")


def _head(cell: str) -> int:
    head = whole_number(cell)
    if head is None:
        raise BadRowError(f"the head {excerpt(cell)} is not a number")
    return head
