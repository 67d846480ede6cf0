"""Bringing each cell's own report up to date."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from papertune.console import count_of
from papertune.experiment.design import Cell
from papertune.report.files import write_derived
from papertune.report.findings.run import Findings
from papertune.report.page.html import plotly_script
from papertune.report.redaction import without_secrets
from papertune.results import read_snapshot
from papertune.spec.errors import InputError
from papertune.store.files import write_whole
from papertune.store.folder import Folder

MOST_IN_FULL = 30
"""Cells. A whole report takes seconds to draw, and has 5 MB, most of it Plotly's script."""

_SCRIPT = "plotly.min.js"
_SECONDS_BETWEEN_LINES = 10


def write_cell_reports(root: Path, cells: Sequence[Cell], *, is_brief: bool) -> None:
    """Brief ones lack the figures of their search, and their pages share Plotly's script."""
    outdated = [cell for cell in cells if _is_outdated(Folder(root / cell.path))]
    if not outdated:
        return
    if is_brief:
        write_whole(root / _SCRIPT, plotly_script())
    print(f"Writing the reports of {count_of(len(outdated), 'cell')}.", file=sys.stderr)
    said = time.monotonic()
    for done, cell in enumerate(outdated):
        if time.monotonic() - said > _SECONDS_BETWEEN_LINES:
            print(f"{done} of {len(outdated)} are written.", file=sys.stderr)
            said = time.monotonic()
        script = "../" * len(cell.path.parts) + _SCRIPT if is_brief else ""
        try:
            _write(Folder(root / cell.path), script)
        except (InputError, OSError) as error:
            print(f"warning: {cell.label} has no new report: {error}", file=sys.stderr)


def _write(folder: Folder, script: str) -> None:
    changed = _last_change(folder)
    findings = Findings.of(without_secrets(read_snapshot(folder.path)))
    page = write_derived(findings, shared_plotly=script)
    if _last_change(folder) != changed:  # a trial has ended meanwhile, which the page lacks
        os.utime(page, ns=(changed, changed))


def _is_outdated(folder: Folder) -> bool:
    page = folder.path / "report.html"
    return not page.exists() or page.stat().st_mtime_ns <= _last_change(folder)


def _last_change(folder: Folder) -> int:
    sources = (folder.manifest, folder.records, folder.decisions)
    return max((path.stat().st_mtime_ns for path in sources if path.exists()), default=0)
