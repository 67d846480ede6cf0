"""Bold and † in a column of scores, and the notes that say what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from papertune.report.findings.declared import stat_of
from papertune.report.findings.example_scores import example_scores, gap_over_examples
from papertune.report.snapshot import Snapshot
from papertune.report.wording import TIE_MARK
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric
from papertune.stats.intervals import Scores, difference_of
from papertune.stats.multiple import verdict_on

BEST_NOTE = "Bold: the best."
TIE_NOTE = (
    f"{TIE_MARK}: these seeds do not show it to be worse than the best (a t-test at 5%, corrected "
    "for the number of rows)."
)
EXAMPLES_TIE_NOTE = (
    f"{TIE_MARK}: not shown to be worse than the best, by a bootstrap over examples or, where "
    "seeds differ, by a t-test over them (each at 5%, corrected for the number of rows)."
)
NO_NOISE_NOTE = "With one seed, or seeds that all agree, no difference can be told from chance."
MARK_NOTES = (BEST_NOTE, TIE_NOTE, EXAMPLES_TIE_NOTE, NO_NOISE_NOTE)


@dataclass(frozen=True)
class Ranking:
    """The marks of configurations that compete, in their order.

    Attributes:
        marks: "best", "tie", or empty.
        has_unknown: nothing can be said about at least one of them.
        uses_examples: a bootstrap over examples had a part in the marks.
    """

    marks: list[str]
    has_unknown: bool = False
    uses_examples: bool = False


def rank(
    snapshot: Snapshot, configs: Sequence[Configuration], metric: Metric, of: int = 0
) -> Ranking:
    """`of` is how many compete in all, where only the leaders are given."""
    stats = [stat_of(snapshot, config, metric) for config in configs]
    rivals = [(config, stat) for config, stat in zip(configs, stats, strict=True) if stat]
    if len(rivals) < 2:
        return Ranking([""] * len(configs))
    leader, best = min(rivals, key=lambda rival: metric.cost(rival[1].mean))
    marks, has_unknown, uses_examples = [], False, False
    for config, stat in zip(configs, stats, strict=True):
        if stat and stat.mean == best.mean:
            marks.append("best")
        elif not stat or metric.flags:  # it has no score for each seed
            marks.append("")
        else:
            tests = [difference_of(scores_of(config, metric), scores_of(leader, metric))]
            examples = (example_scores(snapshot, each, metric) for each in (config, leader))
            if min(stat.n, best.n) > 1 and (gap := gap_over_examples(*examples)):
                tests.append(gap)
                uses_examples = True
            verdict = verdict_on(tests, rows=max(of, len(rivals)))
            has_unknown |= verdict == "unknown"
            marks.append("tie" if verdict == "close" else "")
    return Ranking(marks, has_unknown, uses_examples)


def mark_notes(rankings: Iterable[Ranking]) -> list[str]:
    """Only for what these rankings hold."""
    rankings = list(rankings)
    marks = {mark for ranking in rankings for mark in ranking.marks}
    notes = [BEST_NOTE] if "best" in marks else []
    if "tie" in marks:
        uses_examples = any(ranking.uses_examples for ranking in rankings)
        notes.append(EXAMPLES_TIE_NOTE if uses_examples else TIE_NOTE)
    if any(ranking.has_unknown for ranking in rankings):
        notes.append(NO_NOISE_NOTE)
    return notes


def scores_of(config: Configuration, metric: Metric) -> Scores:
    return {record.seed: record.metrics[metric.name] for record in config.finished}
