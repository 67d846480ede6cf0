"""appendix.tex: a methods paragraph, and what a reproducibility checklist asks about a search."""

from collections.abc import Iterable

from papertune.console import count_of
from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.noise import within_noise
from papertune.report.findings.run import Findings
from papertune.report.formats.latex_text import breakable_latex
from papertune.report.formats.methods import methods
from papertune.report.snapshot import Snapshot
from papertune.report.tables.run import space_sheet
from papertune.report.wording import show_stat, tally
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import show_all
from papertune.store.labels import program_command


def appendix_latex(findings: Findings) -> str:
    """It needs no package. Lists wrap to any column's width, as a table would not."""
    snapshot, manifest = findings.snapshot, findings.snapshot.manifest
    heading = "Hyperparameter search" if manifest.search else "Experimental details"
    space = [
        f"{name.text}: {values.text}" + (f" ({remarks.text})" if remarks.text else "")
        for name, values, remarks in space_sheet(snapshot).rows
        if values.text
    ]
    space += [f"Constraint: {text}" for text in manifest.space.constraints]
    chosen = [_chosen(found) for found in findings.groups if found.group.ranking]
    command = program_command(manifest)
    title = [] if command else [f"{manifest.title}."]
    parts = [
        rf"\section{{{heading}}}",
        breakable_latex(" ".join([*title, *methods(snapshot), *manifest.notes])),
        *_listed("The command", filter(None, [command])),
        *_listed("The first grid" if manifest.search == "refine" else "The space", space),
        *_listed("The chosen values", chosen),
        *_listed("Compute", dict.fromkeys([*_compute(snapshot), *findings.software])),
    ]
    return "\n\n".join([r"\begingroup\sloppy", *parts, r"\par\endgroup"]) + "\n"


def _chosen(found: GroupFindings) -> str:
    group, best = found.group, found.group.ranking[0]
    sentences = [f"{show_all(best.params)}.", f"In the search, {_score(best, group.metric)}."]
    if config := confirmed(group):
        fresh = found.snapshot.seeds(len(config.records), "fresh")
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
    seconds = sum(record.seconds for record in records)
    time = f"{seconds / 3600:.2f} hours" if seconds >= 3600 else f"{seconds:.1f} seconds"
    counts = ", ".join(tally(record.status for record in records))
    lines = [f"{count_of(len(records), 'trial')} ({counts}) took {time} in all."] if records else []
    for invocation in snapshot.manifest.invocations:
        gpus = f" and {invocation.gpus_per_trial:g} GPU" if invocation.gpus_per_trial else ""
        lines.append(f"{invocation.hardware}; {invocation.cpus_per_trial:g} CPU{gpus} a trial.")
    return lines


def _listed(heading: str, items: Iterable[str]) -> list[str]:
    lines = [rf"\item{{}}{breakable_latex(item)}" for item in items]
    if not lines:
        return []
    start = r"\begin{itemize}\raggedright\itemsep0pt"
    return ["\n".join([rf"\paragraph{{{heading}.}}\leavevmode", start, *lines, r"\end{itemize}"])]
