"""appendix.tex: a methods paragraph, and what a reproducibility checklist asks about a search."""

from collections import Counter
from collections.abc import Iterable

from papertune.console import count_of
from papertune.report.answers import edge_finding
from papertune.report.confirmation import held_out, mixed_epochs, shortfall
from papertune.report.latex_text import breakable_latex
from papertune.report.methods import methods
from papertune.report.noise import noise_in, within_noise
from papertune.report.overview import space_sheet
from papertune.report.sheet import score_entry
from papertune.report.snapshot import Snapshot
from papertune.report.software import software
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import show_all
from papertune.store.labels import program_command, seed_noun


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
    command = program_command(manifest)
    title = [] if command else [f"{manifest.title}."]
    parts = [
        rf"\section{{{heading}}}",
        breakable_latex(" ".join([*title, *methods(snapshot), *manifest.notes])),
        *_listed("The command", filter(None, [command])),
        *_listed("The first grid" if refines else "The space", space),
        *_listed("The chosen values", chosen),
        *_listed("Compute", _compute(snapshot)),
    ]
    return "\n\n".join([r"\begingroup\sloppy", *parts, r"\par\endgroup"]) + "\n"


def _chosen(snapshot: Snapshot, group: Group) -> str:
    best = group.ranking[0]
    sentences = [f"In the search, {_score(best, group.metric)}."]
    if (confirmed := group.confirmation) and confirmed.status == "completed":
        fresh = count_of(len(confirmed.records), f"fresh {seed_noun(snapshot.manifest)}")
        sentences.append(f"On {fresh}, {_score(confirmed, group.metric)}.")
        if tests := [m for m in held_out(snapshot, group) if confirmed.stat(m.name)]:
            sentences.append(f"On test data, {'; '.join(_score(confirmed, m) for m in tests)}.")
    sentences += [shortfall(snapshot, group), mixed_epochs(snapshot, group)]
    if close := noise_in(snapshot, group).close:
        outside = "Outside the finalists" if group.finalists else "In the search"
        sentences.append(f"{outside}, {within_noise(close)}.")
    sentences.append(edge_finding(group) if group.winner else "")
    values = snapshot.said_of(group, f"{show_all(best.params)}.")
    return " ".join(filter(None, [values, *sentences]))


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
        lines.append(f"{invocation.hardware}; {invocation.cpus_per_trial:g} CPU{gpus} a trial.")
    return list(dict.fromkeys([*lines, *software(snapshot)]))


def _listed(heading: str, items: Iterable[str]) -> list[str]:
    lines = [rf"\item{{}}{breakable_latex(item)}" for item in items]
    if not lines:
        return []
    start = r"\begin{itemize}\raggedright\itemsep0pt"
    return ["\n".join([rf"\paragraph{{{heading}.}}\leavevmode", start, *lines, r"\end{itemize}"])]
