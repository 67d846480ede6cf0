"""Scoring a tagger's answers, or a file of them, against the gold tags."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analysis.entity_scores import Tags, entities, entity_scores
from data_prep.ragged import Ints
from data_prep.splits import batches
from data_prep.tagged.corpus import TaggedCorpus, altered_words
from data_prep.tagged.sentence import TaggedSentence
from data_prep.tagged.taggings import read_one_file, read_two_files

_SCORING_BATCH = 128


def tag_in_batches(
    decode: Callable[[Ints], list[list[int]]], lengths: Ints, tags: Sequence[str]
) -> list[Tags]:
    """Each sentence's tags. `decode` gives their numbers, for rows of about one length."""
    tagged: list[Tags] = [()] * len(lengths)
    for rows in batches(np.argsort(lengths, kind="stable"), _SCORING_BATCH):
        for row, answer in zip(rows, decode(rows), strict=True):
            tagged[row] = [tags[number] for number in answer]
    return tagged


def scores(
    sentences: Sequence[TaggedSentence], tags: Sequence[Tags], prefix: str
) -> dict[str, float]:
    """The entity scores of the predicted `tags`, with `prefix` before each name."""
    words = [sentence.words for sentence in sentences]
    gold = [sentence.tags for sentence in sentences]
    found = entity_scores(words, gold, tags)
    return {prefix + name: value for name, value in found.items()}


def predictions(
    sentences: Sequence[TaggedSentence], tags: Sequence[Tags]
) -> Iterator[dict[str, Any]]:
    """What `papertune predict` prints. `start` and `end` slice the tokens."""
    for sentence, answer in zip(sentences, tags, strict=True):
        found = [
            {"text": " ".join(sentence.words[start:end]), "type": kind, "start": start, "end": end}
            for start, end, kind in entities(answer)
        ]
        yield {"line": sentence.line, "tokens": list(sentence.words), "prediction": found}


@dataclass(frozen=True)
class Scored:
    """`notes` say how the gold and the predicted tags were read."""

    scores: dict[str, float]
    notes: list[str]
    warnings: list[str]


def score_tags(
    gold: Path,
    predicted: Path | None = None,
    word_column: int | None = None,
    tag_column: int | None = None,
    predicted_column: int | None = None,
) -> Scored:
    """Tokens are paired by position, and forms use the gold words. One file may hold both."""
    columns = word_column, tag_column, predicted_column
    if predicted is None:
        predicted, files = gold, read_one_file(gold, *columns)
    else:
        files = read_two_files((gold, predicted), *columns)
    parts = {"gold": files[0].sentences, "predicted": files[1].sentences}
    true, answered = TaggedCorpus.of(parts, predicted).parts.values()
    warnings = []
    if altered := altered_words(true, answered, (gold, predicted)):
        warnings.append(
            f"{predicted}: {altered:,} of its tokens differ from those of {gold}. They are paired "
            "by position, and the gold words are used"
        )
    kinds = [{tag[2:] for s in part for tag in s.tags} for part in (true, answered)]
    if foreign := sorted(kinds[1] - kinds[0] - {""}):
        warnings.append(f"{predicted}: has types that the gold tags lack: {', '.join(foreign)}")
    tags = ([sentence.tags for sentence in part] for part in (true, answered))
    scores = entity_scores([sentence.words for sentence in true], *tags)
    return Scored(scores, [f"gold: {files[0].found}", f"predicted: {files[1].found}"], warnings)
