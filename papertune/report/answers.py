"""The questions that a reader brings to a search, and one group's answers."""

import numpy as np

from papertune.console import count_of
from papertune.report.budget import best_so_far, tried_in
from papertune.report.confirmation import held_out, mixed_epochs, shortfall
from papertune.report.example_scores import interval_over_examples, show_interval
from papertune.report.marks import scores_of
from papertune.report.noise import by_chance, noise_in, shown
from papertune.report.sheet import heading_on, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import show_all
from papertune.stats.intervals import mean_of
from papertune.store.labels import seed_noun

Answer = list[str]
"""A short answer, and then the sentences that support it."""


def answers(snapshot: Snapshot, group: Group) -> dict[str, Answer]:
    if not group.ranking:
        return {"What won?": ["Nothing yet", "No configuration has completed."]}
    noise = noise_in(snapshot, group)
    found = {
        "What won?": _winner(group),
        "How well does it do on test?": [
            *_test_score(snapshot, group),
            mixed_epochs(snapshot, group),
        ],
        "Is that more than noise?": [noise.verdict, *noise.reasons, noise.advice],
        "Go on, or widen a range?": _next_step(snapshot, group),
    }
    return {question: list(filter(None, answer)) for question, answer in found.items()}


def read_from(group: Group) -> str:
    """The line or the tag that a program's selecting metric came from, in the leader's trial."""
    records = group.ranking[0].finished if group.ranking else []
    return records[0].read_from.get(group.metric.name, "") if records else ""


def edge_finding(group: Group) -> str:
    if not group.on_edge:
        return ""
    return (
        f"The optimum lies on the edge of the values tried for {', '.join(group.on_edge)}; "
        "a better one may lie beyond."
    )


def _winner(group: Group) -> Answer:
    standing = "The best" if group.winner else "The leader so far"
    tried = tried_in(group)
    failed = sum(config.status == "failed" for config in tried)
    of_which = f", {failed} of which failed" if failed else ""
    answer = [
        show_all(group.searched_in(group.ranking[0])),
        f"{standing} of {count_of(len(tried), 'configuration')}{of_which}.",
    ]
    if len(group.front) > 1:
        answer.append(f"It is one of {len(group.front)} on the Pareto front.")
    return answer


def _test_score(snapshot: Snapshot, group: Group) -> Answer:
    confirmed, tests = group.confirmation, held_out(snapshot, group)
    noun = f"fresh {seed_noun(snapshot.manifest)}"
    if not confirmed or confirmed.status != "completed":
        searched = f"In the search, {_on('validation', group.ranking[0], group.metric)}."
        if account := shortfall(snapshot, group):
            return ["Not confirmed", account, searched]
        return ["Not tested", searched, f"It has had no {noun}."]
    seeds = count_of(len(confirmed.finished), noun)
    if not tests or not confirmed.stat(tests[0].name):
        lack = f"Not all of them gave {tests[0].heading}." if tests else "There is no test score."
        return [
            f"{score_entry(confirmed, group.metric).text} on validation",
            f"That is {metric_heading(group.metric)}, on {seeds}. {lack}",
        ]
    metric, validation = tests[0], _on("validation", confirmed, group.metric)
    answer = [score_entry(confirmed, metric).text]
    answer.append(f"That is {heading_on('test', metric)}, on {seeds}; {validation}.")
    if interval := mean_of(list(scores_of(confirmed, metric).values())).interval:
        answer.append(f"95% interval over seeds: {show_interval(interval, metric)}.")
    if over_examples := interval_over_examples(snapshot, confirmed, metric):
        answer.append(f"95% interval over examples: {over_examples}.")
    return answer


def _on(part: str, config: Configuration, metric: Metric) -> str:
    return f"{heading_on(part, metric)} is {score_entry(config, metric).text}"


def _next_step(snapshot: Snapshot, group: Group) -> Answer:
    if not group.winner:
        return ["Go on", "The search is unfinished. Run its command again to continue."]
    gains, progress = False, "Every grid point has been tried."
    if strategy_of(snapshot.manifest).draws:
        gains, progress = _late_progress(group)
    if group.on_edge:
        return [f"Widen {', '.join(group.on_edge)}", edge_finding(group), progress]
    inside = "No winning value lies at an edge that could be moved."
    if any(config.status == "failed" for config in group.configs):
        return ["Try the failed trials again", "One of them may be better.", inside]
    return ["More trials may pay" if gains else "No sign that more would pay", progress, inside]


def _late_progress(group: Group) -> tuple[bool, str]:
    """Whether the search's second half gained more than chance would, and a sentence on it."""
    best = best_so_far(group) / group.metric.scale
    half = len(best) // 2
    if not half or np.isnan(best[half - 1]):
        return True, "No configuration completed before the search's second half."
    gain, last = abs(best[-1] - best[half - 1]), count_of(len(best) - half, "configuration")
    gained = f"gained {shown(gain, group)}" if gain else "found nothing better"
    return bool(gain > by_chance(group)), f"The last {last} {gained}."
