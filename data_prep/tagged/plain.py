"""New text to tag: a column file, or running text with a sentence or post on each line."""

import re
from pathlib import Path

from data_prep.errors import DataError
from data_prep.tagged.reader import LEGACY, LONGEST_SENTENCE, is_column_file, read_sentences
from data_prep.tagged.sentence import TaggedSentence
from data_prep.text import numbered_lines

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


def read_new_text(path: Path) -> list[TaggedSentence]:
    if is_column_file(path):
        return read_sentences(path, needs_tags=False)
    sentences = []
    for number, line in numbered_lines(path, 20 * LONGEST_SENTENCE, legacy=LEGACY):
        if len(words := tokenise(line)) > LONGEST_SENTENCE:
            cause = f"over {LONGEST_SENTENCE:,} tokens; put each sentence on its own line"
            raise DataError.at(path, number, cause)
        sentences += [TaggedSentence(number, words)] if words else []
    if not sentences:
        raise DataError(f"{path}: holds no text")
    return sentences
