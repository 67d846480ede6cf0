"""The tables that a job declares."""

import numpy as np

from papertune.report.findings.classes import Confusion
from papertune.report.findings.sources import left_out_if_malformed
from papertune.report.snapshot import Snapshot
from papertune.report.tables.pivot import pivot
from papertune.report.tables.sheet import Column, Entry, Sheet
from papertune.spec.exhibits import Facts, Table


def declared_sheets(snapshot: Snapshot) -> list[Sheet]:
    sheets = []
    for exhibit in snapshot.manifest.exhibits:
        if isinstance(exhibit, Table):
            with left_out_if_malformed(exhibit, snapshot.problems):
                sheets.append(pivot(exhibit, snapshot))
        elif isinstance(exhibit, Facts):
            sheets.append(_facts_sheet(exhibit, snapshot))
    return list(filter(None, sheets))


def _facts_sheet(facts: Facts, snapshot: Snapshot) -> Sheet:
    columns = [Column(label, is_key=not place) for place, label in enumerate(facts.columns)]
    rows = [
        [Entry.number(v, True) if isinstance(v, float) else Entry.plain(v) for v in row]
        for row in facts.rows
    ]
    notes = [*facts.deviations, *snapshot.manifest.notes]
    return Sheet(facts.name, facts.title, columns, rows, notes)


def class_sheet(confusion: Confusion) -> Sheet:
    true, answered = confusion.counts.sum(axis=1), confusion.counts.sum(axis=0)
    scores = [confusion.hits_over(totals) for totals in (true, answered, (true + answered) / 2)]
    rows = [
        [
            Entry.plain(name),
            *map(Entry.plain, (confusion.sizes[at], int(true[at]) // confusion.seeds)),
            *(Entry() if np.isnan(s[at]) else Entry.number(float(s[at]), True) for s in scores),
        ]
        for at, name in enumerate(confusion.classes)
    ]
    labels = ["trained on", "scored", "accuracy (recall, %)", "precision (%)", "F1 (%)"]
    columns = [Column("class", is_key=True), *map(Column, labels)]
    return Sheet(confusion.name, confusion.title, columns, rows, confusion.notes)
