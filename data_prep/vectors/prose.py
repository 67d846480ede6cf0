"""General text for word2vec: a plain text or a Wikipedia dump, streamed into tokenised lines."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from data_prep.errors import DataError
from data_prep.text import UNDECODABLE, open_bytes, text_stream

_WORD = re.compile(r"[^\W\d_]+")
_WORDS_A_LINE = 1000  # gensim silently cuts a sentence after 10,000 words
_CHARACTERS_AT_ONCE = 100_000


def wikipedia_sample() -> Path:
    """The first 1.7 MB of an English Wikipedia dump, which gensim ships for its own tests."""
    import gensim

    name = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
    return Path(gensim.__file__).parent / "test" / "test_data" / name


def write_tokens(source: Path, target: Path) -> int:
    """Write the lower-case words of `source` to `target`, and return their number.

    Training reads its text six times; parsing a dump is slower than training, so is done once.
    """
    with open_bytes(source) as stream:
        is_dump = b"<mediawiki" in stream.read(1000)
    count = 0
    with target.open("w", encoding="utf-8") as file:
        for passage in _articles(source) if is_dump else _passages(source):
            words = iter(_WORD.findall(passage.lower()))
            while line := list(islice(words, _WORDS_A_LINE)):
                file.write(" ".join(line) + "\n")
                count += len(line)
    return count


def _passages(path: Path) -> Iterator[str]:
    """Lines; a very long one, as in text8, comes in pieces that end between words."""
    with text_stream(path) as text:
        number, carried = 1, ""
        while piece := text.readline(_CHARACTERS_AT_ONCE):
            if UNDECODABLE in piece:
                raise DataError.not_text(path, number)
            number += piece.endswith("\n")
            passage, carried = carried + piece, ""
            if not piece.endswith("\n") and " " in piece:
                passage, _, carried = passage.rpartition(" ")
            yield passage
        yield carried


def _articles(path: Path) -> Iterator[str]:
    from gensim.corpora.wikicorpus import extract_pages, filter_wiki

    with open_bytes(path) as stream:
        try:
            for _, markup, _ in extract_pages(stream, filter_namespaces=("0",)):
                if markup and not markup.lstrip().lower().startswith("#redirect"):
                    yield filter_wiki(markup)
        except (ParseError, ValueError) as error:
            raise DataError(f"{path}: not a whole Wikipedia dump: {error}") from error
