"""appendix.tex: a methods paragraph, and what a reproducibility checklist asks about a search.

It tells what the records show, not what was asked for.
"""

from collections.abc import Iterable

from papertune.console import count_of
from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.noise import within_noise
from papertune.report.findings.run import Findings
from papertune.report.findings.stopping import stopping_rule
from papertune.report.formats.latex_text import breakable_latex
from papertune.report.snapshot import Snapshot
from papertune.report.tables.run import space_sheet
from papertune.report.wording import listed, show_stat, tally
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.params import key_of, show_all
from papertune.store.labels import program_command, seed_noun
from papertune.store.records import Record

_FATES = ("stopped_early", "diverged", "failed")


def appendix_latex(findings: Findings) -> str:
    """It needs no package. Lists wrap to any column's width, as a table would not."""
    snapshot, manifest = findings.snapshot, findings.snapshot.manifest
    heading = "Hyperparameter search" if manifest.search else "Experimental details"
    space = space_lines(snapshot)
    chosen = [_chosen(found) for found in findings.groups if found.group.ranking]
    command = program_command(manifest)
    title = [] if command else [f"{manifest.title}."]
    compute = [*_compute(snapshot), findings.sharing.text, *findings.software]
    parts = [
        breakable_latex(" ".join([*title, *_methods(snapshot), *manifest.notes])),
        *itemised("The command", filter(None, [command])),
        *itemised("The first grid" if manifest.search == "refine" else "The space", space),
        *itemised("The chosen values", chosen),
        *itemised("Compute", dict.fromkeys(filter(None, compute))),
    ]
    return section_latex(heading, parts)


def section_latex(heading: str, parts: Iterable[str]) -> str:
    blocks = [r"\begingroup\sloppy", rf"\section{{{heading}}}", *parts, r"\par\endgroup"]
    return "\n\n".join(blocks) + "\n"


def space_lines(snapshot: Snapshot) -> list[str]:
    """One for each parameter, and for each constraint."""
    lines = [
        f"{name.text}: {values.text}" + (f" ({remarks.text})" if remarks.text else "")
        for name, values, remarks in space_sheet(snapshot).rows
        if values.text
    ]
    return [*lines, *(f"Constraint: {text}" for text in snapshot.manifest.space.constraints)]


def show_time(seconds: float) -> str:
    return f"{seconds / 3600:.2f} hours" if seconds >= 3600 else f"{seconds:.1f} seconds"


def _chosen(found: GroupFindings) -> str:
    group, best = found.group, found.group.ranking[0]
    sentences = [f"{show_all(best.params)}.", f"In the search, {_score(best, group.metric)}."]
    if config := confirmed(group):
        fresh = found.snapshot.seeds(len(config.seeds), "fresh")
        sentences.append(f"On {fresh}, {_score(config, group.metric)}.")
        if tests := [_score(config, m) for m in found.tests if config.stat(m.name)]:
            sentences.append(f"On test data, {'; '.join(tests)}.")
    sentences += [found.shortfall, found.mixed_epochs]
    if found.noise.close:
        outside = "Outside the finalists" if group.finalists else "In the search"
        sentences.append(f"{outside}, {within_noise(found.noise.close)}.")
    sentences.append(found.edge if group.winner else "")
    return found.snapshot.said_of(group, " ".join(filter(None, sentences)))


def _score(config: Configuration, metric: Metric) -> str:
    unit = "%" if metric.percent else ""
    return f"{metric.heading} {show_stat(config.stat(metric.name), metric)}{unit}"


def _compute(snapshot: Snapshot) -> list[str]:
    records = snapshot.records.values()
    time = show_time(sum(record.seconds for record in records))
    counts = ", ".join(tally(record.status for record in records))
    lines = [f"{count_of(len(records), 'trial')} ({counts}) took {time} in all."] if records else []
    for invocation in snapshot.manifest.invocations:
        lines.append(f"{invocation.hardware}; {invocation.for_a_trial} a trial.")
    return lines


def itemised(heading: str, items: Iterable[str]) -> list[str]:
    lines = [rf"\item{{}}{breakable_latex(item)}" for item in items]
    if not lines:
        return []
    start = r"\begin{itemize}\raggedright\itemsep0pt"
    paragraph = rf"\paragraph{{{breakable_latex(heading)}.}}\leavevmode"
    return ["\n".join([paragraph, start, *lines, r"\end{itemize}"])]


def _methods(snapshot: Snapshot) -> list[str]:
    plan = snapshot.plan
    sentences = [*_search(snapshot), *_folds(snapshot)]
    sentences += [*_started_from(snapshot), *_earlier_trials(snapshot)]
    if schedule := snapshot.manifest.schedule:
        sentences += _training(snapshot, schedule)
    sentences += [*_finalists(snapshot), *_confirmation(snapshot)]
    for name, family in plan.families.items():
        if evaluated := [config for config in family if config.finished]:
            counts = " or ".join(map(str, sorted({_seeds_run(config) for config in evaluated})))
            settings = count_of(len(evaluated), "setting")
            sentences.append(
                f"We evaluated {settings} declared beforehand ({name}; seeds: {counts})."
            )
    if snapshot.is_unfinished:
        needs = f": it needs at least {count_of(plan.waiting, 'more trial')}"
        sentences.append(f"The run is unfinished{needs if plan.waiting else ''}.")
    return sentences


def _search(snapshot: Snapshot) -> list[str]:
    manifest, groups = snapshot.manifest, snapshot.plan.groups
    if not groups:
        return []
    tried = [config for group in groups for config in group.configs if config.finished]
    across = f" over {len(groups)} separate tasks" if len(groups) > 1 else ""
    whole = [config for config in tried if config.status != "stopped_early"]
    counts = sorted({_seeds_run(config) for config in whole} or {manifest.seeds})
    seeds = " or ".join([*map(str, counts[:-1]), count_of(counts[-1], seed_noun(manifest))])
    sentences = [
        f"We tried {count_of(len(tried), 'configuration')}{across}, using "
        f"{manifest.method}, with {seeds} each."
    ]
    if fates := tally(c.status for fate in _FATES for c in tried if c.status == fate):
        sentences.append(f"Of these, {listed(fates)}.")
    if reasons := dict.fromkeys(group.closed_because for group in groups if group.closed_because):
        sentences.append(f"{'A' if across else 'The'} search ended because {' or '.join(reasons)}.")
    if seed_noun(manifest) != "seed":
        sentences.append("We passed no seed to the program.")
    goals = dict.fromkeys(_goal(group.metric) for group in groups)
    return [*sentences, f"We selected by {' or '.join(goals)} on validation data."]


def _seeds_run(config: Configuration) -> int:
    return len({record.seed for record in config.finished})


def _folds(snapshot: Snapshot) -> list[str]:
    manifest, groups = snapshot.manifest, snapshot.plan.groups
    if not manifest.folds:
        return []
    sentences = [f"We used {manifest.folds}-fold cross-validation.", snapshot.folds_note]
    dropped = [c for group in groups for c in group.configs if c.status == "dropped"]
    if dropped:
        spared = sum(manifest.trials_each - len(config.finished) for config in dropped)
        sentences.append(
            f"We dropped {count_of(len(dropped), 'configuration')} whose first folds left little "
            "chance of winning, by paired differences from the leaders on the same folds. That "
            f"saved {count_of(spared, 'training')}."
        )
    return sentences


def _started_from(snapshot: Snapshot) -> list[str]:
    groups = snapshot.plan.groups
    tried = {key_of(c.params) for group in groups for c in group.configs if c.finished}
    parts = [
        f"{count_of(count, 'configuration')} from the {source.kind} {source.path}"
        for source in snapshot.manifest.started_from
        if (count := len(tried & set(map(key_of, source.configs))))
    ]
    anew = "We trained each anew, and counted none of the earlier scores or trials."
    return [f"The search started from {listed(parts)}.", anew] if parts else []


def _goal(metric: Metric) -> str:
    return f"the {'lowest' if metric.goal == 'min' else 'highest'} {metric.heading}"


def _earlier_trials(snapshot: Snapshot) -> list[str]:
    """A narrower space, or another kind of search, leaves trials that were paid for and seen."""
    listed_now = snapshot.plan.trials
    others = [record for key, record in snapshot.records.items() if key not in listed_now]
    if not others:
        return []
    known = {key_of(record.params) for _, record in listed_now.values() if record}
    new = {key_of(record.params) for record in others} - known
    which = f", which tried {count_of(len(new), 'configuration')} besides" if new else ""
    return [f"Earlier commands ran {count_of(len(others), 'other trial')}{which}."]


def _training(snapshot: Snapshot, schedule: Schedule) -> list[str]:
    """A program need not train for as many epochs as it was told to, nor report any."""
    manifest = snapshot.manifest
    records = [r for r in snapshot.ended if manifest.epochs_of(r.seed) == schedule.epochs]
    longest = max((record.epochs for record in records), default=0)
    if not longest:
        return []
    sentences = [f"Training took at most {count_of(longest, 'epoch')}."]
    if longest < schedule.epochs:
        sentences = [f"The longest training took {longest} of {schedule.epochs} epochs allowed."]
    if manifest.final_epochs:
        sentences.append(f"After the search, it was allowed {manifest.final_epochs}.")
    if any(record.best_epoch for record in records):
        sentences.append("A trial's validation score is that of its best epoch.")
    rungs = [rung for rung in schedule.rungs if rung <= longest]
    if schedule.stops_early and (rungs or any(map(_was_stopped, records))):
        sentences.append(stopping_rule(schedule, rungs))
        if manifest.trials_each > 1:
            first = "seed on its first fold" if manifest.folds else "seed"
            sentences.append(f"That judged a configuration by its first {first}.")
        if not any(_was_stopped(record) for record in records):
            sentences.append("That stopped no trial.")
    return sentences


def _was_stopped(record: Record) -> bool:
    """Only a finalist that had been stopped has that stage on the search's own seed."""
    return record.status == "stopped_early" or (record.stage == "finalist" and record.slot.is_first)


def _finalists(snapshot: Snapshot) -> list[str]:
    groups = [group for group in snapshot.plan.groups if group.finalists and group.winner]
    if not groups:
        return []
    finalists = [config for group in groups for config in group.finalists]
    counts = " or ".join(map(str, sorted({len(group.finalists) for group in groups})))
    trainings = len(finalists[0].seeds)
    has_seeds = seed_noun(snapshot.manifest) == "seed"
    how = f"on {trainings} seeds each" if has_seeds else f"{trainings} times each"
    sentences = [
        f"We trained the best {counts} configurations {how}, and chose by their mean validation "
        "scores."
    ]
    searched = [
        config.finished[0] for group in groups for config in group.configs if config.finished
    ]
    if finished := sum(_was_stopped(r) and r.status != "stopped_early" for r in searched):
        sentences.append(
            f"Before that, we trained {count_of(finished, 'configuration')} to the end that had "
            "been stopped close to the leader."
        )
    if out := sum(config.status != "completed" for config in finalists):
        sentences.append(f"Of the finalists, {out} diverged or failed, and so had no mean.")
    return sentences


def _confirmation(snapshot: Snapshot) -> list[str]:
    manifest = snapshot.manifest
    begun = [c for g in snapshot.plan.groups if (c := g.confirmation) and c.finished]
    if not begun:
        return []
    seeds = snapshot.seeds(manifest.confirm, "fresh")
    if any(config.status != "completed" for config in begun):
        return [f"The chosen configuration was to be confirmed on {seeds}; not all completed."]
    spread = ", and give the mean and standard deviation" if manifest.confirm > 1 else ""
    return [f"We trained the chosen configuration again with {seeds}{spread}."]
