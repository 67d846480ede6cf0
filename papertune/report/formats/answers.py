"""The questions that a reader brings to a search, as the terminal and the page answer them."""

from papertune.console import count_of
from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.progress import tried_in
from papertune.report.findings.stopping import finishing_command
from papertune.report.wording import heading_on, metric_heading, show_stat
from papertune.search.group import Group
from papertune.spec.spaces.params import show_all
from papertune.store.labels import seed_noun

_CHANCE_WORTH_FINISHING = 0.05

Answer = list[str]
"""A short answer, and then the sentences that support it."""


def answers(found: GroupFindings) -> dict[str, Answer]:
    if not found.group.ranking:
        return {"What won?": ["Nothing yet", "No configuration has completed."]}
    noise = found.noise
    answered = {
        "What won?": _winner(found.group),
        "How well does it do on test?": [*_test_score(found), found.mixed_epochs],
        "Is that more than noise?": [noise.verdict, *noise.reasons, noise.advice],
        "Go on, or widen a range?": found.next_step,
        "Was a better one stopped?": _cost_of_stopping(found),
    }
    return {question: [*filter(None, answer)] for question, answer in answered.items() if answer}


def _winner(group: Group) -> Answer:
    standing = "The best" if group.winner else "The leader so far"
    tried = tried_in(group)
    failed = sum(config.status == "failed" for config in tried)
    of_which = f", {failed} of which failed" if failed else ""
    answer = [
        show_all(group.searched_in(group.ranking[0])),
        f"{standing} of {count_of(len(tried), 'configuration')}{of_which}.",
    ]
    if dropped := sum(config.status == "dropped" for config in tried):
        answer.append(f"The search dropped {dropped} that trailed on the first folds.")
    if group.closed_because:
        answer.append(f"The search ended because {group.closed_because}.")
    if len(group.front) > 1:
        answer.append(f"It is one of {len(group.front)} on the Pareto front.")
    return answer


def _cost_of_stopping(found: GroupFindings) -> Answer:
    if not found.doubts:
        return []
    likely = [doubt for doubt in found.doubts if doubt.chance >= _CHANCE_WORTH_FINISHING]
    named = [
        f"{show_all(found.group.searched_in(doubt.config))}, stopped after epoch "
        f"{doubt.record.epochs} ({_percent(doubt.chance)})"
        for doubt in likely or found.doubts[:1]
    ]
    command = finishing_command(found.snapshot.manifest, likely or found.doubts[:1])
    return [
        "Perhaps" if likely else "Unlikely",
        f"Likeliest to have won, by a forecast from the completed trials: {'; '.join(named)}.",
        f"To finish {'them' if len(named) > 1 else 'it'}: {command}",
    ]


def _percent(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _test_score(found: GroupFindings) -> Answer:
    group, config, tests = found.group, confirmed(found.group), found.tests
    metric = group.metric
    score = show_stat((config or group.ranking[0]).stat(metric.name), metric)
    validation = f"{heading_on('validation', metric)} is {score}"
    if not config:
        searched = f"In the search, {validation}."
        if found.shortfall:
            return ["Not confirmed", found.shortfall, searched]
        return [
            "Not tested",
            searched,
            f"It has had no fresh {seed_noun(found.snapshot.manifest)}.",
        ]
    seeds = found.snapshot.seeds(len(config.seeds), "fresh")
    if not tests or not config.stat(tests[0].name):
        lack = f"Not all of them gave {tests[0].heading}." if tests else "There is no test score."
        return [f"{score} on validation", f"That is {metric_heading(metric)}, on {seeds}. {lack}"]
    over_examples = found.over_examples[tests[0].name]
    return [
        show_stat(config.stat(tests[0].name), tests[0]),
        f"That is {heading_on('test', tests[0])}, on {seeds}; {validation}.",
        found.over_seeds and f"95% interval over seeds: {found.over_seeds}.",
        over_examples and f"95% interval over examples: {over_examples}.",
    ]
