"""The results as a job, and `papertune status`, print them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from papertune.console import make_console, printable
from papertune.report.answers import Answer, answers, read_from
from papertune.report.finalists import finalists_sheet
from papertune.report.front import front_sheet
from papertune.report.marks import MARK_NOTES
from papertune.report.notices import notices
from papertune.report.overview import by_node, declared_sheets, leaders_sheet
from papertune.report.sheet import NO_SPREAD_NOTE, SEARCH_NOTE, Sheet
from papertune.report.snapshot import Snapshot
from papertune.report.stopping import stopping_sheets
from papertune.report.winners import winners_sheet
from papertune.search.group import Group
from papertune.spec.metrics import selecting_metric
from papertune.store.labels import TrialLabels

_LEADERS = 5


def print_results(snapshot: Snapshot) -> None:
    console, plan = make_console(), snapshot.plan
    leaders = [leaders_sheet(snapshot, group, _LEADERS) for group in plan.groups]
    fronts = [front_sheet(snapshot, group) for group in plan.groups]
    finalists = [finalists_sheet(snapshot, group) for group in plan.groups]
    sheets = [winners_sheet(snapshot), *fronts, *finalists, *leaders, *declared_sheets(snapshot)]
    common = [*MARK_NOTES, NO_SPREAD_NOTE, SEARCH_NOTE, *snapshot.manifest.notes]
    answered = {group.name: answers(snapshot, group) for group in plan.groups if group.ranking}
    said_below = [text for each in answered.values() for a in each.values() for text in a[1:]]
    sheets += stopping_sheets(snapshot)
    print_sheets(console, [_without(s, said_below) for s in sheets if s], said_last=common)
    for group in plan.groups:
        if group.ranking:
            _print_answers(console, snapshot, group, answered[group.name])
    for notice in filter(None, [*notices(snapshot), by_node(snapshot)]):
        console.print(f"\n{printable(notice)}")
    labels = TrialLabels(snapshot.manifest, snapshot.records.values())
    for key, (_, record) in plan.trials.items():
        if record is None and (progress := snapshot.folder.progress(key)):
            metric = selecting_metric(snapshot.manifest.metrics, progress.params)
            score = metric.show(progress.metrics[metric.name])
            trial = _printable(f"{labels.label(progress.params, progress.seed)} ({key})")
            console.print(
                f"Under way: {trial}, after epoch {progress.epochs}; {metric.heading} {score}"
            )
    statuses = Counter(r.status.replace("_", " ") for _, r in plan.trials.values() if r)
    counts = [f"{count} {status}" for status, count in statuses.items()]
    state = "finished"
    if plan.waiting:
        counts.append(f"{plan.waiting} waiting")
        running = snapshot.folder.is_in_use()
        state = "running" if running else "stopped; run its command again to continue"
    console.print(f"\n{snapshot.folder.path}: {state}. Trials: {', '.join(counts)}.")
    if (page := snapshot.folder.path / "report.html").exists():
        console.print(f"Report: {page}")


def _without(sheet: Sheet, sentences: Sequence[str]) -> Sheet:
    """A note may have its group's name before it."""
    return replace(sheet, remarks=[n for n in sheet.remarks if not n.endswith(tuple(sentences))])


def _print_answers(
    console: Console, snapshot: Snapshot, group: Group, answered: Mapping[str, Answer]
) -> None:
    console.print(f"\n{_printable(snapshot.titled('In short', group))}", style="bold")
    for question, (short, *reasons) in answered.items():
        console.print(_printable(" ".join([question, f"{short}.", *reasons])))
    if line := read_from(group):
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
        texts = [*heading.split(), *(_printable(row[place].text) for row in sheet.rows)]
        width = max(Text(text).cell_len for text in texts)
        table.add_column(Text(heading), justify="left" if column.is_key else "right", width=width)
    for row in sheet.rows:
        table.add_row(*(Text(_printable(e.text), "bold" if e.mark == "best" else "") for e in row))
    needed = sum((column.width or 0) + 2 for column in table.columns)
    Console(width=max(needed, console.width)).print(table)


def _printable(text: str) -> str:
    return printable(text).replace("\n", " ")
