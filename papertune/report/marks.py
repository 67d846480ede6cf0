"""Bold and † in a column of scores, and the notes that say what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric, Stat
from papertune.stats.intervals import Scores
from papertune.stats.multiple import against_best

TIE_MARK = "†"
BEST_NOTE = "Bold: the best."
TIE_NOTE = (
    f"{TIE_MARK}: these seeds do not show it to be worse than the best (a t-test at 5%, corrected "
    "for the number of rows)."
)
NO_NOISE_NOTE = "With one seed, or seeds that all agree, no difference can be told from chance."
MARK_NOTES = (BEST_NOTE, TIE_NOTE, NO_NOISE_NOTE)


@dataclass(frozen=True)
class Ranking:
    """The marks of configurations that compete, in their order.

    Attributes:
        marks: "best", "tie", or empty.
        has_unknown: the seeds say nothing about at least one of them.
    """

    marks: list[str]
    has_unknown: bool = False


def rank(rivals: Sequence[tuple[Configuration, Stat]], metric: Metric, of: int = 0) -> Ranking:
    """`of` is how many there are in all, where only the leaders are given."""
    if len(rivals) < 2:
        return Ranking([""] * len(rivals))
    leader, best = min(rivals, key=lambda rival: metric.cost(rival[1].mean))
    marks, has_unknown = [], False
    for config, stat in rivals:
        if stat.mean == best.mean:
            marks.append("best")
            continue
        verdict = "unknown"
        if not metric.flags:  # one made of flags has no score for each seed
            rows = max(of, len(rivals))
            verdict = against_best(scores_of(config, metric), scores_of(leader, metric), rows)
        has_unknown |= verdict == "unknown" and not metric.flags
        marks.append("tie" if verdict == "close" else "")
    return Ranking(marks, has_unknown)


def mark_notes(rankings: Iterable[Ranking]) -> list[str]:
    """Only for what these rankings hold."""
    rankings = list(rankings)
    marks = {mark for ranking in rankings for mark in ranking.marks}
    held = ["best" in marks, "tie" in marks, any(ranking.has_unknown for ranking in rankings)]
    return [note for note, is_held in zip(MARK_NOTES, held, strict=True) if is_held]


def scores_of(config: Configuration, metric: Metric) -> Scores:
    return {record.seed: record.metrics[metric.name] for record in config.finished}
