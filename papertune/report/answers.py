"""The questions that a reader brings to a search, and one group's answers."""

import math

import numpy as np

from papertune.console import count_of
from papertune.report.budget import best_so_far, tried_in
from papertune.report.example_scores import interval_over_examples, show_interval
from papertune.report.finalists import as_chosen_among, one_seed_warning
from papertune.report.marks import rank, scores_of
from papertune.report.sheet import heading_on, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.report.winners import held_out
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.axes import Choice, span_of
from papertune.spec.metrics import Metric, format_number
from papertune.spec.params import show_all, varying
from papertune.stats.intervals import mean_of

_NEAR_THE_END = 0.05  # of a range

Answer = list[str]
"""A short answer, and then the sentences that support it."""


def answers(snapshot: Snapshot, group: Group) -> dict[str, Answer]:
    if not group.ranking:
        return {"What won?": ["Nothing yet", "No configuration has completed."]}
    return {
        "What won?": _winner(group),
        "How well does it do on test?": _test_score(snapshot, group),
        "Is that more than noise?": _noise(snapshot, group),
        "Go on, or widen a range?": _next_step(snapshot, group),
    }


def _winner(group: Group) -> Answer:
    best = group.ranking[0].params
    names = varying(config.params for config in group.configs)
    chosen = {name: best[name] for name in names if name in best} or best
    standing = "The best" if group.winner else "The leader so far"
    answer = [show_all(chosen), f"{standing} of {count_of(len(tried_in(group)), 'configuration')}."]
    if len(group.front) > 1:
        answer.append(f"It is one of {len(group.front)} on the Pareto front.")
    return answer


def _test_score(snapshot: Snapshot, group: Group) -> Answer:
    confirmed, tests = group.confirmation, held_out(snapshot, group)
    if not confirmed or confirmed.status != "completed":
        searched = f"In the search, {_on('validation', group.ranking[0], group.metric)}."
        return ["Not tested", searched, "It has not completed a training on fresh seeds."]
    seeds = count_of(len(confirmed.finished), "fresh seed")
    if not tests or not confirmed.stat(tests[0].name):
        return [
            f"{score_entry(confirmed, group.metric).text} on validation",
            f"That is {metric_heading(group.metric)}, on {seeds}. There is no test score.",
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


def _noise(snapshot: Snapshot, group: Group) -> Answer:
    """By a test, where the search had several seeds; otherwise the lead beside the seeds' SD."""
    if len(group.ranking) < 2:
        return ["Nothing to compare", "Only one configuration has completed."]
    best, second = as_chosen_among(group)[:2]
    middle = group.ranking[len(group.ranking) // 2]
    lead, over_middle = (abs(group.score(best) - group.score(other)) for other in (second, middle))
    if not lead:
        return ["It shares first place", "The runner-up has the same validation score."]
    leads = f"On validation it leads the runner-up by {_shown(lead, group)}"
    if len(group.ranking) > 3 and not group.finalists:
        leads += f", and the median configuration by {_shown(over_middle, group)}"
    rivals = [(c, stat) for c in (best, second) if (stat := c.stat(group.metric.name))]
    ranking = rank(snapshot, rivals, group.metric, of=len(group.ranking))
    if not ranking.has_unknown:
        test = "The test is at 5%, corrected for the number of configurations."
        return ["Not shown" if "tie" in ranking.marks else "Yes", f"{leads}.", test]
    if not (spread := group.seed_sd):
        return ["Unknown", f"{leads}.", "Measuring the noise needs seeds that differ."]
    size = "within" if lead <= 2 * spread else "beyond"
    return [
        f"Its lead is {size} 2 SD",
        f"{leads}.",
        f"Its fresh seeds have an SD of {_shown(spread, group)}. That is a guide, and no test.",
        *filter(None, [one_seed_warning(snapshot, group)]),
    ]


def _next_step(snapshot: Snapshot, group: Group) -> Answer:
    if not group.winner:
        return ["Go on", "The search is unfinished. Run its command again to continue."]
    draws = strategy_of(snapshot.manifest).draws
    edges = _near_an_end(group) if draws else list(group.on_edge)
    edges = [name for name in edges if group.winner.params[name] != 0]  # few go below 0
    gains, progress = _late_progress(group) if draws else (False, "Every grid point has run.")
    if edges:
        where = "near an end of its range" if draws else "the outermost that was tried"
        return [f"Widen {', '.join(edges)}", f"The winning value is {where}.", progress]
    inside = "No winning value lies at an edge that could be moved."
    return ["More trials may pay" if gains else "No sign that more would pay", progress, inside]


def _late_progress(group: Group) -> tuple[bool, str]:
    """Whether the search's second half gained more than the seeds' SD, and a sentence on it."""
    best = best_so_far(group)
    half = len(best) // 2
    if not half or np.isnan(best[half - 1]):
        return True, "No configuration completed before the search's second half."
    gain, last = abs(best[-1] - best[half - 1]), count_of(len(best) - half, "configuration")
    gained = f"gained {_shown(gain, group)}" if gain else "found nothing better"
    return bool(gain > group.seed_sd), f"The last {last} {gained}."


def _near_an_end(group: Group) -> list[str]:
    """The ranges whose winning value lies by an end that is neither a legal limit nor 0."""
    names = []
    for name, value in group.ranking[0].params.items():
        axis = group.space.axes[name]
        if isinstance(axis, Choice) or not (span := span_of(axis)):
            continue
        low, high, at = map(math.log if axis.log else float, (*span, float(value)))
        share = (at - low) / (high - low)
        is_low = share <= _NEAR_THE_END and span[0] not in (axis.low, 0)
        is_high = share >= 1 - _NEAR_THE_END and span[1] != axis.high
        if is_low or is_high:
            names.append(name)
    return names


def _shown(amount: float, group: Group) -> str:
    return format_number(amount, group.metric.percent)
