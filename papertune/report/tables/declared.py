"""Laying out the tables that a job declares."""

from collections.abc import Iterator, Sequence

import numpy as np

from papertune.report.findings.declared import (
    Confusion,
    Key,
    Source,
    distinguishing,
    key_on,
    label_of,
    made_of_declared,
    one_per_key,
    sources_of,
    stat_of,
)
from papertune.report.findings.example_scores import (
    INTERVAL_HEADING,
    INTERVAL_NOTE,
    interval_over_examples,
)
from papertune.report.findings.marks import Ranking, mark_notes, rank
from papertune.report.snapshot import Snapshot
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.search.configuration import Configuration
from papertune.spec.exhibits import Facts, Published, Table, find_published
from papertune.spec.metrics import Metric, Stat


def declared_sheets(snapshot: Snapshot) -> list[Sheet]:
    return made_of_declared(snapshot, {Table: _pivot, Facts: _facts_sheet})


def _facts_sheet(facts: Facts, snapshot: Snapshot) -> Sheet:
    columns = []
    for place, label in enumerate(facts.columns):
        values = [row[place] for row in facts.rows]
        entries = [
            Entry.number(v, True) if isinstance(v, float) else Entry.plain(v) for v in values
        ]
        columns.append(Column(label, entries, is_key=not place))
    return Sheet(columns, facts.name, facts.title, [*facts.deviations, *snapshot.manifest.notes])


def class_sheet(confusion: Confusion) -> Sheet:
    true, answered = confusion.counts.sum(axis=1), confusion.counts.sum(axis=0)
    columns = [key("class", confusion.classes), plain("trained on", confusion.sizes)]
    columns.append(plain("scored", (int(count) // confusion.seeds for count in true)))
    totals = {
        "accuracy (recall, %)": true,
        "precision (%)": answered,
        "F1 (%)": (true + answered) / 2,
    }
    for label, total in totals.items():
        scores = confusion.hits_over(total).tolist()
        columns.append(
            Column(label, [Entry() if np.isnan(s) else Entry.number(s, True) for s in scores])
        )
    return Sheet(columns, confusion.name, confusion.title, confusion.notes)


def _pivot(table: Table, snapshot: Snapshot) -> Sheet | None:
    """The table as a sheet; None if the run has nothing for it."""
    sources = sources_of(table, snapshot)
    if not sources:
        return None
    names = [name for name in table.rows if any(name in source.params for source in sources)]
    names += distinguishing(sources, [*names, *table.columns])
    chosen = one_per_key(sources, [*names, *table.columns])
    row_keys = _nested(list(dict.fromkeys(each[: len(names)] for each in chosen)))
    columns = [key(name, (row[place] for row in row_keys)) for place, name in enumerate(names)]
    seeds = {len(source.config.seeds) for source in chosen.values()}
    rankings: list[Ranking] = []
    for column_key in dict.fromkeys(each[len(names) :] for each in chosen):
        down = [chosen.get(row_key + column_key) for row_key in row_keys]
        prefix = label_of(table.columns, column_key)
        if len(seeds) > 1:
            counts = [len(source.config.seeds) if source else None for source in down]
            columns.append(plain("seeds", counts, prefix))
        for name in table.values:
            columns += _value_columns(table, snapshot, name, prefix, down, rankings)

    labels = [column.label for column in columns]
    scored = {entry.n for column in columns for entry in column.entries if entry.n}
    notes = [_seeds_note(scored, is_beside_others="ours" in labels)] if scored else []
    notes += filter(None, [snapshot.folds_note])
    if INTERVAL_HEADING in labels:
        notes.append(INTERVAL_NOTE)
    if scored and any(source.is_searched for source in chosen.values()):
        notes.append(SEARCH_NOTE)
        if len(sources) > len(chosen):
            notes.append(_best_of_note(sources))
    notes += [*mark_notes(rankings), *table.deviations, *snapshot.manifest.notes]
    return Sheet(columns, table.name, table.title, notes)


def _best_of_note(sources: Sequence[Source]) -> str:
    note = "Each cell is the best configuration with those values."
    not_run = sum(source.config.status == "not_run" for source in sources)
    return f"{note} Not run: {not_run} of the {len(sources)} configurations." if not_run else note


def _nested(keys: Sequence[Key]) -> list[Key]:
    """Keys that begin alike stand together, and otherwise keep their order."""
    first: dict[Key, int] = {}
    for place, row in enumerate(keys):
        for depth in range(len(row)):
            first.setdefault(row[: depth + 1], place)
    return sorted(keys, key=lambda row: [first[row[: depth + 1]] for depth in range(len(row))])


def _seeds_note(counts: set[int], *, is_beside_others: bool) -> str:
    if counts == {1}:
        return "Ours: one seed." if is_beside_others else "One seed."
    seeds = "the seeds" if len(counts) > 1 else f"{min(counts)} seeds"
    return f"{'Ours: mean' if is_beside_others else 'Mean'} ± SD over {seeds}."


def _value_columns(
    table: Table,
    snapshot: Snapshot,
    name: str,
    prefix: str,
    down: Sequence[Source | None],
    rankings: list[Ranking],
) -> Iterator[Column]:
    """Our column for a metric or parameter, then those of the figures to stand beside it.

    The column's rankings are added to `rankings`.
    """
    metric = snapshot.metric(name)
    beside: list[tuple[str, list[Entry]]] = []
    if metric:
        ours, own_rankings = _measured(snapshot, metric, down, table.rank_within)
        rankings += own_rankings
        intervals = [interval_over_examples(snapshot, s.config, metric) if s else "" for s in down]
        if any(intervals):
            beside.append((INTERVAL_HEADING, [Entry.plain(text or None) for text in intervals]))
    else:
        ours = [Entry.plain(source.params.get(name) if source else None) for source in down]
    for figures, compared in ((table.published, True), (table.quoted, False)):
        for heading in dict.fromkeys(figure.source for figure in figures):
            theirs = [figure for figure in figures if figure.source == heading]
            found = [find_published(theirs, name, s.params) if s else None for s in down]
            if any(found):
                entries = [_published(figure, metric) for figure in found]
                beside.append((heading, entries))
                if compared and metric:
                    pairs = zip(ours, entries, strict=True)
                    beside.append(("difference", [_difference(*pair, metric) for pair in pairs]))
    label = metric_heading(metric) if metric else name
    if not beside:
        yield Column(label, ours, prefix)
        return
    has_others = any(heading != INTERVAL_HEADING for heading, _ in beside)
    for heading, entries in [("ours" if has_others else "mean", ours), *beside]:
        yield Column(heading, entries, ", ".join(filter(None, [prefix, label])))


def _measured(
    snapshot: Snapshot, metric: Metric, down: Sequence[Source | None], rank_within: Sequence[str]
) -> tuple[list[Entry], list[Ranking]]:
    entries = [Entry.absent(source.config, metric) if source else Entry() for source in down]
    tasks: dict[Key, dict[int, tuple[Configuration, Stat]]] = {}
    for row, source in enumerate(down):
        if source and (stat := stat_of(snapshot, source.config, metric)):
            tasks.setdefault(key_on(source, rank_within), {})[row] = source.config, stat
    rankings = [rank(snapshot, [c for c, _ in task.values()], metric) for task in tasks.values()]
    for rivals, ranking in zip(tasks.values(), rankings, strict=True):
        for (row, (_, stat)), mark in zip(rivals.items(), ranking.marks, strict=True):
            entries[row] = Entry.measured(stat, metric, mark)
    return entries, rankings


def _published(figure: Published | None, metric: Metric | None) -> Entry:
    if figure is None or metric is None:
        return Entry.plain(figure.value if figure else None)
    entry = Entry.measured(Stat(figure.value, figure.sd, 0), metric)
    return Entry(entry.text, entry.value, entry.sd)


def _difference(ours: Entry, theirs: Entry, metric: Metric) -> Entry:
    if ours.value is None or theirs.value is None:
        return Entry()
    return Entry.difference(float(ours.value) - float(theirs.value), metric)
