"""Scoring a system's tags against the gold ones."""

from dataclasses import dataclass
from pathlib import Path

from analysis.entity_scores import entity_scores
from data_prep.tagged.corpus import TaggedCorpus, altered_words
from data_prep.tagged.taggings import read_one_file, read_two_files


@dataclass(frozen=True)
class Scored:
    """`notes` say how the gold and the predicted tags were read."""

    scores: dict[str, float]
    notes: list[str]
    warnings: list[str]


def score_tags(
    gold: Path,
    predicted: Path | None = None,
    *,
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
