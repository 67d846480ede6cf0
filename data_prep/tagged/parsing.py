"""Syntax for text that has none, from spaCy, and its translation into WNUT's tag sets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from data_prep.errors import DataError
from data_prep.tagged.sentence import Parse, TaggedSentence

SPACY_MODEL = "en_core_web_sm"

# Universal parts of speech as those of CMU's tweet tagger, in which WNUT's syntax is written.
_TWEET_POS = {
    **{"ADJ": "A", "ADP": "P", "ADV": "R", "AUX": "V", "CCONJ": "&", "DET": "D", "INTJ": "!"},
    **{"NOUN": "N", "NUM": "$", "PART": "P", "PRON": "O", "PROPN": "^", "PUNCT": ","},
    **{"SCONJ": "P", "SYM": "G", "VERB": "V"},
}
_TWEET_ROLES = {"CONJ": "CONJ", "FLAT": "MWE", "FIXED": "MWE", "COMPOUND": "MWE"}


def with_syntax(sentences: Sequence[TaggedSentence], path: Path) -> Sequence[TaggedSentence]:
    """The sentences with their own syntax, or else with spaCy's, on the same tokens."""
    if sentences[0].syntax:
        return sentences
    try:
        import spacy

        parser = spacy.load(SPACY_MODEL, exclude=["ner", "lemmatizer"])
    except (ImportError, OSError):
        raise DataError(
            f"{path}: has no parts of speech or heads, which this model needs. Give a CoNLL-U file "
            "or one with WNUT's syntax columns; or run `pip install spacy` and `python -m spacy "
            f"download {SPACY_MODEL}`; or use a model searched with --set syntax=none"
        ) from None
    documents = parser.pipe(spacy.tokens.Doc(parser.vocab, list(s.words)) for s in sentences)
    parses = (
        [Parse(t.pos_, 0 if t.head.i == t.i else t.head.i + 1, t.dep_.upper()) for t in document]
        for document in documents
    )
    return [replace(s, syntax=syntax) for s, syntax in zip(sentences, parses, strict=True)]


def in_tweet_tags(sentence: TaggedSentence) -> TaggedSentence:
    """An approximation of what the tweet parser would give, for a sentence with universal tags."""
    if not any(parse.pos in _TWEET_POS for parse in sentence.syntax):
        return sentence

    def translated(word: str, parse: Parse) -> Parse:
        pos = word[0] if word[0] in "@#" else _TWEET_POS.get(parse.pos, "G")
        pos = "U" if word.lower().startswith(("http://", "https://", "www.")) else pos
        return Parse(pos, -1 if pos in ",@#U" else parse.head, _TWEET_ROLES.get(parse.role, "_"))

    return replace(sentence, syntax=list(map(translated, sentence.words, sentence.syntax)))
