"""Scoring other systems' tag files."""

from pathlib import Path

from analysis.entity_scores import entity_scores
from data_prep.tagged.corpus import TaggedCorpus, altered_words
from data_prep.tagged.reader import read_sentences


def score_file(gold: Path, predicted: Path) -> tuple[dict[str, float], list[str]]:
    """The scores, and warnings. Tokens are paired by position, and forms use the gold words."""
    parts = {"gold": read_sentences(gold), "predicted": read_sentences(predicted)}
    true, answered = TaggedCorpus.of(parts, predicted).parts.values()
    warnings = []
    if altered := altered_words(true, answered, (gold, predicted)):
        warnings.append(
            f"{predicted}: {altered:,} of its tokens differ from those of {gold}. They are paired "
            "by position, and the gold words are used"
        )
    kinds = [{tag[2:] for s in part for tag in s.tags} for part in (true, answered)]
    if foreign := sorted(kinds[1] - kinds[0] - {""}):
        warnings.append(f"{predicted}: has types that {gold} lacks: {', '.join(foreign)}")
    tags = ([sentence.tags for sentence in part] for part in (true, answered))
    return entity_scores([sentence.words for sentence in true], *tags), warnings
