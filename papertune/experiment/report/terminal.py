"""An experiment as its command, and `papertune status`, print it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from papertune.console import count_of, make_console, printable
from papertune.experiment.report.cells import Result
from papertune.experiment.report.findings import Findings
from papertune.experiment.report.tables import ablation_sheet, main_sheet, sensitivity_sheet
from papertune.experiment.report.wording import (
    NOT_SELECTED_NOTE,
    common_notes,
    conclusions,
    progress_sentence,
    some,
)
from papertune.report.tables.sheet import NO_SPREAD_NOTE, Column, Sheet
from papertune.report.terminal import print_sheets
from papertune.report.wording import tally
from papertune.store.folder import Folder

_MOST_LISTED = 20
_WIDEST_WHOLE = 120  # characters of a table that is not split, however narrow the terminal


def print_results(findings: Findings, folder: Path) -> None:
    console = make_console()
    main = main_sheet(findings)
    tests = conclusions(findings.ranks) if findings.ranks else []
    sheets = [replace(main, remarks=[*main.remarks, *tests]), ablation_sheet(findings)]
    sheets += [sensitivity_sheet(findings, each) for each in findings.sensitivities]
    width = max(console.width, _WIDEST_WHOLE)
    parts = [part for sheet in sheets if sheet for part in _fitted(sheet, width)]
    print_sheets(console, parts, [NOT_SELECTED_NOTE, NO_SPREAD_NOTE, *common_notes(findings)])
    unequal = [each.sentence for each in (*findings.unequal, *findings.unequal_ablations)]
    _print_list(console, "Not treated alike", unequal)
    _print_list(console, "Remarks", _remarks(findings))
    waiting = findings.having("waiting")
    _print_list(console, "Unfinished", list(filter(None, map(_progress, waiting))))
    _print_list(console, "Failed", [_failure(each, folder) for each in findings.having("failed")])
    state = "finished"
    if Folder(folder).is_in_use() and waiting:
        state = "running"
    elif waiting:
        state = "stopped; run its command again to continue"
    console.print(f"\n{folder}: {state}. {progress_sentence(findings)}")
    if (page := folder / "report.html").exists():
        console.print(f"Report: {page}")


def _fitted(sheet: Sheet, width: int) -> Iterator[Sheet]:
    """In blocks of columns, if it is wider than that. The last has the notes."""

    def needed(columns: Sequence[Column]) -> int:
        texts = ([*each.heading.split(), *(e.text for e in each.entries)] for each in columns)
        return sum(max(map(len, own), default=0) + 2 for own in texts)

    keys = [column for column in sheet.columns if column.is_key]
    block: list[Column] = []
    title = sheet.title
    for column in sheet.columns[len(keys) :]:
        if block and needed([*keys, *block, column]) > width:
            yield Sheet([*keys, *block], sheet.name, title)
            block, title = [], f"{sheet.title}, continued"
        block.append(column)
    yield replace(sheet, columns=[*keys, *block], title=title)


def _remarks(findings: Findings) -> list[str]:
    """What the scores do not show, once for each method."""
    where: dict[tuple[str, str], list[str]] = {}
    for result in findings.having("completed"):
        if details := result.details:
            cell, remarks = result.cell, list(details.remarks)
            if failed := details.trials["failed"]:
                remarks.append(f"{failed} of {count_of(details.trials.total(), 'trial')} failed.")
            what = cell.label.removesuffix(f" on {cell.dataset}")
            for remark in remarks:
                where.setdefault((what, remark), []).append(cell.dataset)
    return [f"{what} on {some(on, 'data set')}: {remark}" for (what, remark), on in where.items()]


def _progress(result: Result) -> str:
    """Empty for a cell that has not begun."""
    details = result.details
    if not details or not details.trials:
        return ""
    counts = tally(details.trials.elements())
    counts += [f"{details.waiting} waiting"] if details.waiting else []
    return f"{result.cell.label}. Trials: {', '.join(counts)}."


def _failure(result: Result, folder: Path) -> str:
    score = result.failure or result.score
    lines = [f"{result.cell.label}: {score.cause}"]
    if score.trial_id:
        lines.append(
            shlex.join(["papertune", "logs", str(folder / result.cell.path), score.trial_id])
        )
    return "\n".join(lines)


def _print_list(console: Console, heading: str, items: Sequence[str]) -> None:
    if not items:
        return
    console.print(f"\n{heading}", style="bold")
    for item in items[:_MOST_LISTED]:
        console.print(printable(item).replace("\n", "\n  "))
    if rest := len(items[_MOST_LISTED:]):
        console.print(f"And {rest} more.")
