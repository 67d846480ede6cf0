"""appendix.tex: a methods paragraph, and what a reproducibility checklist asks about a search."""

from collections import Counter
from collections.abc import Iterable

from papertune.console import count_of
from papertune.report.latex_text import latex_text
from papertune.report.overview import space_sheet
from papertune.report.sheet import score_entry
from papertune.report.snapshot import Snapshot
from papertune.report.winners import held_out
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.metrics import Metric
from papertune.spec.params import show_all
from papertune.spec.schedule import Schedule


def appendix_latex(snapshot: Snapshot) -> str:
    """It needs no package. Lists wrap to any column's width, as a table would not."""
    manifest, plan = snapshot.manifest, snapshot.plan
    heading = "Hyperparameter search" if manifest.search else "Experimental details"
    space = [
        f"{name.text}: {values.text}" + (f" ({remarks.text})" if remarks.text else "")
        for name, values, remarks in space_sheet(snapshot).rows
        if values.text
    ]
    space += [f"Constraint: {text}" for text in manifest.space.constraints]
    chosen = [_chosen(snapshot, group) for group in plan.groups if group.ranking]
    refines = strategy_of(manifest).follows_edges
    parts = [
        rf"\section{{{heading}}}",
        latex_text(" ".join([f"{manifest.title}.", *_method(snapshot), *manifest.notes])),
        *_listed("The first grid" if refines else "The space", space),
        *_listed("The chosen values", chosen),
        *_listed("Compute", _compute(snapshot)),
    ]
    return "\n\n".join([r"\begingroup\sloppy", *parts, r"\par\endgroup"]) + "\n"


def _method(snapshot: Snapshot) -> list[str]:
    manifest, groups = snapshot.manifest, snapshot.plan.groups
    sentences = []
    if groups:
        tried = sum(bool(config.finished) for group in groups for config in group.configs)
        across = f" over {len(groups)} separate tasks" if len(groups) > 1 else ""
        goals = dict.fromkeys(_goal(group.metric) for group in groups)
        method = strategy_of(manifest).method_in(manifest)
        sentences += [
            f"We tried {count_of(tried, 'configuration')}{across}, using "
            f"{method}, with {count_of(manifest.seeds, 'seed')} each.",
            f"We selected by {' or '.join(goals)} on validation data.",
        ]
    if schedule := manifest.schedule:
        sentences.append(f"Training took at most {count_of(schedule.epochs, 'epoch')}.")
        if schedule.stops_early and schedule.rungs:
            sentences.append(_stopping(schedule))
    if finalists := max((group.finalists for group in groups), key=len, default=None):
        sentences.append(
            f"We trained the best {len(finalists)} configurations on {len(finalists[0].records)} "
            "seeds each, and chose by their mean validation scores."
        )
    if any(group.confirmation and group.confirmation.finished for group in groups):
        seeds = count_of(manifest.confirm, "fresh seed")
        spread = ", and give the mean and standard deviation" if manifest.confirm > 1 else ""
        sentences.append(f"We trained the chosen configuration again with {seeds}{spread}.")
    for name, family in snapshot.plan.families.items():
        counts = " or ".join(map(str, sorted({len(config.records) for config in family})))
        if family:
            settings = count_of(len(family), "setting")
            sentences.append(
                f"We evaluated {settings} declared beforehand ({name}; seeds: {counts})."
            )
    if snapshot.plan.waiting:
        sentences.append(f"The run is unfinished: {snapshot.plan.waiting} trials have not run.")
    return sentences


def _stopping(schedule: Schedule) -> str:
    rungs = " and ".join(", ".join(map(str, schedule.rungs)).rsplit(", ", 1))
    if schedule.scheduler == "asha":
        kept = f"the best of every {schedule.reduction} trials"
        return f"ASHA (Li et al., 2020) let {kept} go on after epoch {rungs}."
    return (
        f"After epoch {rungs}, we stopped a trial if it was behind the best trial so far at the "
        "same epoch, with exceptions that protect slow starters."
    )


def _goal(metric: Metric) -> str:
    return f"the {'lowest' if metric.goal == 'min' else 'highest'} {metric.heading}"


def _chosen(snapshot: Snapshot, group: Group) -> str:
    best = group.ranking[0]
    scores = [f"In the search, {_score(best, group.metric)}."]
    if (confirmed := group.confirmation) and confirmed.status == "completed":
        scores.append(f"On fresh seeds, {_score(confirmed, group.metric)}.")
        if tests := held_out(snapshot, group):
            scores.append(f"On test data, {'; '.join(_score(confirmed, m) for m in tests)}.")
    return " ".join([snapshot.said_of(group, f"{show_all(best.params)}."), *scores])


def _score(config: Configuration, metric: Metric) -> str:
    return f"{metric.heading} {score_entry(config, metric).text}{'%' if metric.percent else ''}"


def _compute(snapshot: Snapshot) -> list[str]:
    records = list(snapshot.records.values())
    statuses = Counter(record.status.replace("_", " ") for record in records)
    seconds = sum(record.seconds for record in records)
    time = f"{seconds / 3600:.2f} hours" if seconds >= 3600 else f"{seconds:.1f} seconds"
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    lines = [f"{count_of(len(records), 'trial')} ({counts}) took {time} in all."] if records else []
    for invocation in snapshot.manifest.invocations:
        gpus = f" and {invocation.gpus_per_trial:g} GPU" if invocation.gpus_per_trial else ""
        versions = ", ".join(f"{name} {version}" for name, version in invocation.versions.items())
        lines.append(f"{invocation.hardware}; {invocation.cpus_per_trial:g} CPU{gpus} a trial.")
        lines.append(f"{versions}.")
    if libraries := snapshot.libraries():
        lines.append(f"The trials also loaded {', '.join(libraries)}.")
    return list(dict.fromkeys(lines))


def _listed(heading: str, items: Iterable[str]) -> list[str]:
    lines = [rf"\item{{}}{latex_text(item)}" for item in items]
    if not lines:
        return []
    start = [rf"\paragraph{{{heading}.}}\leavevmode", r"\begin{itemize}\raggedright\itemsep0pt"]
    return ["\n".join([*start, *lines, r"\end{itemize}"])]
