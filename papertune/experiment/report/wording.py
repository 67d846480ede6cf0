"""The sentences that several of an experiment's outputs share."""

from collections import Counter
from collections.abc import Sequence

from papertune.console import count_of
from papertune.experiment.report.cells import Result
from papertune.experiment.report.findings import Dataset, Findings, Ranks
from papertune.experiment.report.treatment import Inequality, one_of
from papertune.report.wording import heading_on, listed
from papertune.spec.spaces.params import show_all
from papertune.stats.ranks import RISK

NOT_SELECTED_NOTE = "Nothing was selected on these scores."

_LEAST_P = 0.001
_MOST_NAMED = 4
_LONGEST_NOTES = 500  # characters in a caption, which must leave room for its table


def metric_of(dataset: Dataset) -> str:
    return heading_on("test" if dataset.is_on_test else "validation", dataset.metric)


def lower_is_better(datasets: Sequence[Dataset]) -> str:
    """By the metric's name, unless that has both goals."""
    scored = [each for each in datasets if each.means]
    lower = {each.name: each.metric.heading for each in scored if each.metric.goal == "min"}
    higher = {each.metric.heading for each in scored if each.metric.goal == "max"}
    if not lower or not higher:
        return "Lower is better." if lower else ""
    if higher.isdisjoint(lower.values()):
        return f"Lower is better for {listed(dict.fromkeys(lower.values()))}."
    return f"Lower is better on {listed(lower)}."


def optimism_note(datasets: Sequence[Dataset]) -> str:
    if all(each.is_on_test for each in datasets):
        return ""
    return "Validation scores are optimistic: the winners were chosen on the same data."


def changes_note(datasets: Sequence[Dataset]) -> str:
    """For the scores of ablations and of sensitivity."""
    optimism = optimism_note(datasets)
    return f"{optimism} That favours a winner over its changes." if optimism else NOT_SELECTED_NOTE


def seeds_note(results: Sequence[Result]) -> str:
    counts = {len(score.by_seed) for result in results for score in result.scores} - {0}
    if counts <= {1}:
        return "One confirming run each." if counts else ""
    single = "; a score without an SD is of one run" if 1 in counts else ""
    return f"Mean ± SD over {one_of(counts - {1})} fresh seeds{single}."


def some(names: Sequence[str], noun: str) -> str:
    """A few by name, and many by their number."""
    return listed(names) if len(names) <= _MOST_NAMED else count_of(len(names), noun)


def ranks_notes(findings: Findings) -> list[str]:
    """What the mean rank leaves out, if anything."""
    if not (ranks := findings.ranks):
        return []
    methods = [name for name in findings.methods if name not in ranks.methods]
    datasets = [each.name for each in findings.datasets if each.name not in ranks.datasets]
    parts = [some(methods, "method")] if methods else []
    parts += [some(datasets, "data set")] if datasets else []
    return [f"The ranks leave out {', and '.join(parts)}, for lack of scores."] if parts else []


def conclusions(ranks: Ranks) -> list[str]:
    """What can be concluded over the data sets."""
    if not (test := ranks.test):
        return []
    p = show_p(test.p)
    p = f"p {p}" if p.startswith("<") else f"p = {p}"
    if test.critical_difference is None:
        name, figures = "Wilcoxon's signed-rank test", p
    else:
        name = "Friedman's test"
        figures = f"chi-squared({len(ranks.methods) - 1}) = {test.statistic:.2f}, {p}"
    if test.p >= RISK:
        sentences = [f"{name} shows no difference ({figures}), which is no proof of none."]
        if test.critical_difference is None and 2 / 2 ** len(ranks.datasets) >= RISK:
            sentences.append("It needs six data sets to show any.")
        return sentences
    sentences = [f"{name} shows that the methods differ ({figures})."]
    if test.critical_difference is not None:
        first, *others = ranks.order
        worse = [ranks.methods[other] for other in others if test.differ(first, other)]
        sentences.append(
            f"By Nemenyi's test at 5%, two differ if their mean ranks are more than "
            f"{test.critical_difference:.2f} apart"
            + (
                f", so {ranks.methods[first]} is ahead of {some(worse, 'other')}."
                if worse
                else ", which no two are."
            )
        )
    return sentences


def show_p(p: float) -> str:
    return f"{p:.3f}" if p >= _LEAST_P else f"< {_LEAST_P}"


def ablation_sentence(result: Result) -> str:
    cell, change = result.cell, show_all(result.changes[0]) if result.changes else ""
    changed = f" with {change}" if change else ""
    if cell.follows_winner:
        return f"“{cell.name}” is the winner of {cell.method}{changed}."
    return f"“{cell.name}” is {cell.method}{changed}, tuned again."


def unequal_note(who: str, found: Sequence[Inequality]) -> str:
    aspects = dict.fromkeys(each.aspect for each in found)
    return (
        f"{who} were not treated alike ({', '.join(aspects)}): see the appendix." if found else ""
    )


def common_notes(findings: Findings) -> list[str]:
    """For every caption."""
    if sum(map(len, findings.notes)) <= _LONGEST_NOTES:
        return list(findings.notes)
    return [f"The appendix has {count_of(len(findings.notes), 'note')} on these results."]


def progress_sentence(findings: Findings) -> str:
    counts = Counter(result.status for result in findings.results)
    parts = [f"{counts[s]} {s}" for s in ("completed", "failed", "waiting") if counts[s]]
    return f"Cells: {', '.join(parts) or 'none'}."
