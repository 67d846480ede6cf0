"""The results as a job, and `papertune status`, print them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from papertune.console import make_console, printable
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.marks import MARK_NOTES
from papertune.report.findings.run import Findings
from papertune.report.formats.answers import Answer, answers
from papertune.report.snapshot import Snapshot
from papertune.report.tables.declared import declared_sheets
from papertune.report.tables.group import finalists_sheet, front_sheet, leaders_sheet
from papertune.report.tables.run import by_node, stopping_sheets, winners_sheet
from papertune.report.tables.sheet import NO_SPREAD_NOTE, Sheet
from papertune.report.wording import SEARCH_NOTE, tally
from papertune.spec.metrics import selecting_metric
from papertune.store.labels import TrialLabels

_LEADERS = 5
_HALTS = 3


def print_results(findings: Findings) -> None:
    console, snapshot, groups = make_console(), findings.snapshot, findings.groups
    sheets = [winners_sheet(findings), *map(front_sheet, groups), *map(finalists_sheet, groups)]
    sheets += [leaders_sheet(found, _LEADERS) for found in groups]
    sheets += [*declared_sheets(snapshot), *stopping_sheets(findings)]
    common = [*MARK_NOTES, NO_SPREAD_NOTE, SEARCH_NOTE, *snapshot.manifest.notes]
    common.append(snapshot.folds_note)
    answered = [(found, answers(found)) for found in groups if found.group.ranking]
    said_below = [text for _, each in answered for answer in each.values() for text in answer[1:]]
    print_sheets(console, [_without(s, said_below) for s in sheets if s], said_last=common)
    for found, each in answered:
        _print_answers(console, found, each)
    for notice in filter(None, [*findings.notices, by_node(snapshot), findings.sharing.text]):
        console.print(f"\n{printable(notice)}")
    _print_progress(console, snapshot)


def _print_progress(console: Console, snapshot: Snapshot) -> None:
    labels, plan = TrialLabels(snapshot.manifest, snapshot.records.values()), snapshot.plan
    for key, (_, record) in plan.trials.items():
        if record is None and (progress := snapshot.folder.progress(key)):
            metric = selecting_metric(snapshot.manifest.metrics, progress.params)
            score = metric.show(progress.metrics[metric.name])
            trial = _printable(f"{labels.label(progress.params, progress.slot)} ({key})")
            console.print(
                f"Under way: {trial}, after epoch {progress.epochs}; {metric.heading} {score}"
            )
    statuses = (
        "paused" if plan.history.is_paused(r.trial_id) else r.status for r in snapshot.ended
    )
    counts, state = tally(statuses), "finished"
    if snapshot.is_unfinished:
        halted = [record for record in snapshot.ended if snapshot.halt(record.trial_id)]
        for record in sorted(halted, key=lambda r: r.started + r.seconds)[-_HALTS:]:
            trial = f"{labels.label(record.params, record.slot)} ({record.trial_id})"
            console.print(_printable(f"{trial} was {snapshot.halt(record.trial_id)}."))
        counts += [f"{plan.waiting} waiting"] if plan.waiting else []
        running = snapshot.folder.is_in_use()
        state = "running" if running else "stopped; run its command again to continue"
    console.print(f"\n{snapshot.folder.path}: {state}. Trials: {', '.join(counts)}.")
    if (page := snapshot.folder.path / "report.html").exists():
        console.print(f"Report: {page}")


def _without(sheet: Sheet, sentences: Sequence[str]) -> Sheet:
    """A note may have its group's name before it."""
    return replace(sheet, remarks=[n for n in sheet.remarks if not n.endswith(tuple(sentences))])


def _print_answers(console: Console, found: GroupFindings, answered: Mapping[str, Answer]) -> None:
    group = found.group
    console.print(f"\n{_printable(found.snapshot.titled('In short', group))}", style="bold")
    for question, (short, *reasons) in answered.items():
        console.print(_printable(" ".join([question, f"{short}.", *reasons])))
    if line := found.read_from:
        console.print(_printable(f"The winner's {group.metric.name} was read from: {line}"))


def print_sheets(console: Console, sheets: Sequence[Sheet], said_last: Collection[str]) -> None:
    """Each with its notes, except that those of `said_last` stand once, at the end."""
    said: dict[str, None] = {}
    for sheet in sheets:
        console.print(f"\n{sheet.title}", style="bold")
        if sheet.rows:
            _print_sheet(console, sheet)
        if notes := [note for note in sheet.notes if note not in said_last]:
            console.print(" ".join(notes), style="dim")
        said |= dict.fromkeys(note for note in sheet.notes if note in said_last)
    if said:
        console.print("\n" + "\n".join(said))


def _print_sheet(console: Console, sheet: Sheet) -> None:
    """Headings wrap, but no figure is ever cut to fit the terminal."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, column in enumerate(sheet.columns):
        repeats_span = place and sheet.columns[place - 1].span == column.span
        heading = _printable(column.label if repeats_span else column.heading)
        texts = [*heading.split(), *(_printable(entry.text) for entry in column.entries)]
        width = max(Text(text).cell_len for text in texts)
        table.add_column(Text(heading), justify="left" if column.is_key else "right", width=width)
    for row in sheet.rows:
        if row[-1].is_apart:
            table.add_section()
        table.add_row(*(Text(_printable(e.text), "bold" if e.mark == "best" else "") for e in row))
    needed = sum((column.width or 0) + 2 for column in table.columns)
    Console(width=max(needed, console.width)).print(table)


def _printable(text: str) -> str:
    return printable(text).replace("\n", " ")
