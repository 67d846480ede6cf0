"""The tables that each group's search gets."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean

from papertune.report.findings.group import GroupFindings
from papertune.report.findings.marks import mark_notes, rank_finalists, rank_leaders
from papertune.report.findings.parameters import EFFECTS_TITLE, IMPORTANCE_TITLE, NO_EFFECT
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain, score_entry
from papertune.report.wording import SEARCH_NOTE, metric_heading, tally
from papertune.search.configuration import Configuration, ranked
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import matches
from papertune.store.labels import seed_noun


def leaders_sheet(found: GroupFindings, most: int) -> Sheet:
    """The group's best configurations, and an account of those without a score."""
    group, manifest, leaders = found.group, found.snapshot.manifest, found.group.ranking[:most]
    metrics = [
        metric
        for metric in manifest.metrics
        if matches(group.params, metric.when) and any(c.stat(metric.name) for c in leaders)
    ]
    ranking = rank_leaders(found.snapshot, group)
    ranking = replace(ranking, verdicts=ranking.verdicts[:most])
    columns = [key("stage", (config.stage for config in leaders)), *_values(found, leaders)]
    columns += [
        _scores(leaders, m, ranking.marks if m == group.metric else ()) for m in metrics[:3]
    ]
    notes = [f"Configurations: {', '.join(tally(config.status for config in group.configs))}."]
    if group.unsuggested:
        notes.append(f"The sampler has {group.unsuggested} more to propose.")
    if group.finalists and group.winner:
        noun = seed_noun(manifest)
        notes.append(f"The finalists come first, in the order of their means over more {noun}s.")
    notes += [found.snapshot.folds_note, found.noise.advice]
    notes += [*mark_notes([ranking]), SEARCH_NOTE if leaders else ""]
    return Sheet(columns, *found.labels("leaders", "Leaders", notes))


def finalists_sheet(found: GroupFindings) -> Sheet | None:
    finalists, metric = found.group.finalists, found.group.metric
    if not finalists:
        return None
    configs = [*ranked(finalists, metric), *(c for c in finalists if not c.stat(metric.name))]
    ranking = rank_finalists(found.snapshot, found.group)
    columns = [*_values(found, configs), _scores(configs, metric, ranking.marks)]
    seeds = found.snapshot.seeds(len(finalists[0].seeds), "validation")
    notes = [f"Mean ± SD over {seeds}, the search's own among them.", found.snapshot.folds_note]
    notes += mark_notes([ranking])
    return Sheet(columns, *found.labels("finalists", "Finalists", [*notes, SEARCH_NOTE]))


def front_sheet(found: GroupFindings) -> Sheet | None:
    group, front = found.group, found.group.front
    if not group.objectives:
        return None
    confirmations = [group.confirmation_of(config) for config in front]
    columns = [key("point", range(1, len(front) + 1)), *_values(found, front)]
    columns += [_scores(front, metric, span="search") for metric in group.objectives]
    columns += [
        _scores(confirmations, metric, span="confirmed")
        for metric in found.snapshot.manifest.metrics
        if any(each and each.stat(metric.name) for each in confirmations)
    ]
    notes = [f"No other of the {len(group.ranking)} completed configurations beats these on all."]
    absent = ([m.name for m in group.objectives if not c.stat(m.name)] for c in group.ranking)
    if lacking := list(filter(None, absent)):
        notes = [f"Left out, as they gave no finite {' or '.join(lacking[0])}: {len(lacking)}."]
    if not group.winner:
        notes.append("The search is unfinished; this is its front so far.")
    notes += [found.snapshot.folds_note, SEARCH_NOTE]
    return Sheet(columns, *found.labels("front", "The Pareto front", notes))


def importance_sheet(found: GroupFindings) -> Sheet | None:
    if not found.importance:
        return None
    shares, no_effect = found.importance.shares, Entry(NO_EFFECT, mark=NO_EFFECT)
    entries = [Entry(f"{share:.0f}", share) if share else no_effect for share in shares.values()]
    columns = [key("parameter", shares), Column("importance (%)", entries)]
    return Sheet(columns, *found.labels("importance", IMPORTANCE_TITLE, found.importance.notes))


def effects_sheet(found: GroupFindings) -> Sheet | None:
    effects, metric = found.effects, found.group.metric
    if not effects:
        return None
    cases = [(name, v) for name in effects.names for v in effects.grid.space.axes[name].values]
    configs = [[c for c in effects.grid.configs if c.params.get(name) == v] for name, v in cases]
    scores, span = (effects.at(*case) for case in cases), metric_heading(metric)
    means = [Entry.number(fmean(each), metric.percent) if each else Entry() for each in scores]
    columns = [
        key("parameter", (name for name, _ in cases)),
        key("value", (value for _, value in cases)),
        plain("configurations", map(len, configs)),
        plain("completed", (sum(c.status == "completed" for c in each) for each in configs)),
        Column(f"mean {effects.cut.place}" if effects.cut else "mean", means, span),
        Column("best", [score_entry(found.group.best_of(each), metric) for each in configs], span),
    ]
    return Sheet(columns, *found.labels("effects", EFFECTS_TITLE, [effects.remark, SEARCH_NOTE]))


def _values(found: GroupFindings, configs: Sequence[Configuration]) -> list[Column]:
    return [plain(name, (config.params.get(name) for config in configs)) for name in found.varied]


def _scores(
    configs: Sequence[Configuration | None],
    metric: Metric,
    marks: Sequence[str] = (),
    span: str = "",
) -> Column:
    entries = [score_entry(c, metric, mark or "") for c, mark in zip_longest(configs, marks)]
    return Column(metric_heading(metric), entries, span)
