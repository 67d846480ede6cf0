"""Reading role corpora, in Hinaut's format or Kumar's.

    lend hen key fox <o> APOR </o> ; the hen lend -s the key to the fox .      (Hinaut)
    the hen lends the key to the fox . # N1-A1 N2-O1 N3-R1                     (Kumar)

docs/data.md describes both.
"""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from data_prep.errors import DataError, excerpt
from data_prep.roles.corpus import (
    END,
    MOST_NOUNS,
    MOST_SENTENCES,
    MOST_TOKENS,
    MOST_VERBS,
    START,
    RoleCorpus,
    RoleSentence,
)
from data_prep.roles.english import (
    AUXILIARIES,
    NOUN,
    SUFFIXES,
    VERB,
    inflect,
    tokenize,
    word_classes,
)
from data_prep.text import numbered_lines

_HINAUT = re.compile(
    r"(?:\d+\.\s+)?(?P<meaning>[^<]*)<o>(?P<order>[^<]*)</o>\s*(?:\{[^}]*\}\s*)*;"
    r"(?P<sentence>[^#]*)(?:#.*)?",
    re.IGNORECASE,
)
_LABEL = re.compile(r"([NX])(\d{1,3})-([A-Z])(\d{1,3})", re.IGNORECASE)
_OPENS_DATA = re.compile(r"<(train|test) data>", re.IGNORECASE)
_CLOSES_DATA = re.compile(r"</(train|test) data>", re.IGNORECASE)
_ABSENT = "_x_"
_LONGEST_LINE = 10_000


class _BadLineError(Exception):
    """The cause, to which the reader adds the file and line."""


def read_corpus(path: Path) -> RoleCorpus:
    """Read a corpus in either format; the first sentence decides which."""
    lines = _data_lines(path)
    first = next(lines, None)
    if first is None:
        raise DataError(
            f"{path}: holds no labelled sentence, such as 'the hen sings . # N1-A1' "
            "or 'sing hen <o> AP </o> ; the hen sing -s .'"
        )
    label = _LABEL.search(first[1].rpartition("#")[2])
    prefix = "" if "<o>" in first[1].lower() or not label else label[1].upper()

    def sentences() -> Iterator[RoleSentence]:
        any_role = False
        for count, (number, line) in enumerate(chain([first], lines), 1):
            try:
                if count > MOST_SENTENCES:
                    raise _BadLineError(f"a corpus may hold {MOST_SENTENCES:,} sentences")
                sentence = _checked(_parse_kumar(line, prefix) if prefix else _parse_hinaut(line))
            except _BadLineError as error:
                raise DataError.at(path, number, str(error)) from None
            any_role |= bool(sentence.labels)
            yield sentence
        if not any_role:
            raise DataError(f"{path}: no sentence gives any noun a role")

    return RoleCorpus.of(sentences(), numbers_all_words=prefix == "X")


def _data_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines meant as sentences.

    Where a file has <train data> tags, only what they enclose. Otherwise everything from the
    first line that looks like data; what stands above that is a title, unless it ends in a
    spaced full stop as sentences do. Lines that start with # are comments.
    """

    def lines() -> Iterator[tuple[int, str]]:
        every = numbered_lines(path, _LONGEST_LINE)
        return ((number, line) for number, line in every if line.strip() and line[0] != "#")

    tagged = any(_OPENS_DATA.fullmatch(line) for _, line in lines())
    inside = False
    for number, line in lines():
        if tagged and _OPENS_DATA.fullmatch(line):
            inside = True
        elif tagged and _CLOSES_DATA.fullmatch(line):
            inside = False
        elif inside or (not tagged and _looks_like_data(line)):
            inside = True
            yield number, line
    if tagged and inside:
        raise DataError(f"{path}: ends before its closing </train data>; it may be cut short")


def _looks_like_data(line: str) -> bool:
    return bool(re.search(r"</?o>|#|\s\.$", line, re.IGNORECASE) or _LABEL.search(line))


def _parse_kumar(line: str, prefix: str) -> RoleSentence:
    text, mark, label_text = line.rpartition("#")
    names = label_text.replace(",", " ").replace(";", " ").split()
    if not mark or not names:
        raise _BadLineError(f"no labels; expected 'sentence # {prefix}1-A1 {prefix}2-O1'")
    labels = []
    for name in names:
        match = _LABEL.fullmatch(name)
        if not match or match[1].upper() != prefix or not int(match[2]) or not int(match[4]):
            raise _BadLineError(f"{excerpt(name)} is not a label like {prefix}2-O1")
        labels.append((int(match[2]) - 1, int(match[4]) - 1, match[3].upper()))
    if "#" in text and _LABEL.search(text):
        raise _BadLineError("two sentences on one line")
    tokens = tokenize(text)
    noun_count, verb_count = max(n for n, _, _ in labels) + 1, max(v for _, v, _ in labels) + 1
    if tokens and noun_count > len(tokens):
        raise _BadLineError(f"a label names {prefix}{noun_count}, in {len(tokens)} tokens")
    classes = word_classes(tokens, {})
    wanted = (NOUN, VERB) if prefix == "X" else (NOUN,)
    nouns = [place for place, kind in enumerate(classes) if kind in wanted]
    verbs = [place for place, kind in enumerate(classes) if kind == VERB and prefix == "N"]
    if len(nouns) != noun_count or (prefix == "N" and len(verbs) != verb_count):
        nouns, verbs = [], []
    return RoleSentence(tokens, labels, nouns, verbs)


def _parse_hinaut(line: str) -> RoleSentence:
    match = _HINAUT.fullmatch(line)
    if not match:
        raise _BadLineError(
            f"{excerpt(line)} is neither 'meaning <o> order </o> ; sentence' nor, "
            "like every other line, 'sentence # N1-A1 N2-O1'"
        )
    clauses = [tokenize(clause) for clause in match["meaning"].split(",")]
    orders = ["".join(order.split()).upper() for order in match["order"].split(",")]
    if len(orders) != len(clauses):
        raise _BadLineError(f"{len(clauses)} clauses in the meaning, but {len(orders)} in <o>")
    stems, suffixes = _split_suffixes(tokenize(match["sentence"]))

    def place_of(word: str) -> int:
        if stems.count(word) != 1:
            raise _BadLineError(
                f"the meaning names {excerpt(word)}, which the sentence holds "
                f"{stems.count(word)} times instead of once"
            )
        return stems.index(word)

    links, active = [], set()
    for clause, order in zip(clauses, orders, strict=True):
        if not 1 <= len(clause) <= 4:
            raise _BadLineError("a clause is a verb, then up to an agent, object and recipient")
        places = {
            letter: place_of(word)
            for letter, word in zip("PAOR", clause, strict=False)
            if word != _ABSENT
        }
        if "P" not in places or sorted(order) != sorted(places):
            raise _BadLineError(f"the order {excerpt(order)} does not fit '{' '.join(clause)}'")
        verb = places.pop("P")
        links.append((verb, places))
        if places.get("A", verb) < verb and stems[verb - 1] not in AUXILIARIES:
            active.add(verb)
    nouns = sorted({place for _, places in links for place in places.values()})
    verbs = sorted({verb for verb, _ in links})
    labels = [
        (nouns.index(place), verbs.index(verb), letter)
        for verb, places in links
        for letter, place in places.items()
    ]
    for place, suffix in suffixes.items():
        stems[place] = inflect(stems[place], suffix, participle=place not in active)
    return RoleSentence(stems, labels, nouns, verbs)


def _split_suffixes(tokens: list[str]) -> tuple[list[str], dict[int, str]]:
    """The tokens that are words, and the suffix that follows each place that has one."""
    stems: list[str] = []
    suffixes = {}
    for token in tokens:
        if token in SUFFIXES and stems:
            suffixes[len(stems) - 1] = token
        elif token.startswith("-"):
            raise _BadLineError(
                f"{excerpt(token)} is not one of {', '.join(SUFFIXES)} after a word"
            )
        else:
            stems.append(token)
    return stems, suffixes


def _checked(sentence: RoleSentence) -> RoleSentence:
    if not 1 <= len(sentence.tokens) <= MOST_TOKENS:
        raise _BadLineError(f"{len(sentence.tokens)} tokens; a sentence has 1 to {MOST_TOKENS}")
    if START in sentence.tokens or END in sentence.tokens:
        raise _BadLineError(f"leave out {START} and {END}; they are added to every sentence")
    if any(noun >= MOST_NOUNS or verb >= MOST_VERBS for noun, verb, _ in sentence.labels):
        raise _BadLineError(f"a sentence has at most {MOST_NOUNS} nouns and {MOST_VERBS} verbs")
    return sentence
