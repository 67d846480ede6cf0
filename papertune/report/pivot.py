"""Laying out a declared table."""

from collections.abc import Iterator, Sequence

from papertune.report.sheet import (
    SEARCH_NOTE,
    TIE_NOTE,
    Column,
    Entry,
    Sheet,
    metric_heading,
)
from papertune.report.snapshot import Snapshot, Source
from papertune.spec.exhibits import Published, Table, find_published
from papertune.spec.metrics import Metric, Stat, format_number, within_noise
from papertune.spec.params import Value, show, varying

Key = tuple[Value | None, ...]


def key_on(source: Source, names: Sequence[str]) -> Key:
    return tuple(source.params.get(name) for name in names)


def label_of(names: Sequence[str], key: Key) -> str:
    """Words speak for themselves; other values need their parameter's name."""
    return ", ".join(
        value if isinstance(value, str) else f"{name}={show(value)}"
        for name, value in zip(names, key, strict=True)
        if value is not None
    )


def distinguishing(sources: Sequence[Source], names: Sequence[str]) -> list[str]:
    """The parameters to add to `names` so that no choice is made outside a search.

    Nor is one made between the groups of a search, which are different tasks.
    """
    extra: dict[str, None] = {}
    for together in _by_key(sources, names).values():
        fixed = [
            {**s.group.params, "setting": "search"} if _is_searched(s) and s.group else s.params
            for s in together
        ]
        extra |= dict.fromkeys(varying(fixed))
    return list(extra)


def one_per_key(sources: Sequence[Source], names: Sequence[str]) -> dict[Key, Source]:
    """For each combination of values of `names`, its configuration; of a search's, the best."""
    chosen = {}
    for key, together in _by_key(sources, names).items():
        group = together[0].group
        best = (
            group.best_of([source.config for source in together]) if group else together[0].config
        )
        chosen[key] = next(source for source in together if source.config is best)
    return chosen


def pivot(table: Table, snapshot: Snapshot) -> Sheet | None:
    """The table as a sheet; None if the run has nothing for it."""
    sources = snapshot.sources(table)
    if not sources:
        return None
    names = [name for name in table.rows if any(name in source.params for source in sources)]
    names += distinguishing(sources, [*names, *table.columns])
    chosen = one_per_key(sources, [*names, *table.columns])
    row_keys = _nested(list(dict.fromkeys(key[: len(names)] for key in chosen)))
    columns = [
        (Column(name, is_key=True), [Entry.plain(key[place]) for key in row_keys])
        for place, name in enumerate(names)
    ]
    seeds = {len(source.config.records) for source in chosen.values()}
    for column_key in dict.fromkeys(key[len(names) :] for key in chosen):
        down = [chosen.get(row_key + column_key) for row_key in row_keys]
        prefix = label_of(table.columns, column_key)
        if len(seeds) > 1:
            counts = [
                Entry.plain(len(source.config.records) if source else None) for source in down
            ]
            columns.append((Column("seeds", prefix), counts))
        for name in table.values:
            columns += _value_columns(table, snapshot, name, prefix, down)

    notes = [f"Ours: {_over(seeds)}."]
    if "search" in table.of:
        notes.append(SEARCH_NOTE)
        if len(sources) > len(chosen):
            notes.append("Each cell is the best configuration with those values.")
    if any(entry.mark == "best" for _, entries in columns for entry in entries):
        notes.append(TIE_NOTE)
    notes += [*table.deviations, *snapshot.manifest.notes]
    rows = list(zip(*(entries for _, entries in columns), strict=True))
    return Sheet(table.name, table.title, [column for column, _ in columns], rows, notes)


def _nested(keys: Sequence[Key]) -> list[Key]:
    """Keys that begin alike stand together, and otherwise keep their order."""
    first: dict[Key, int] = {}
    for place, key in enumerate(keys):
        for depth in range(len(key)):
            first.setdefault(key[: depth + 1], place)
    return sorted(keys, key=lambda key: [first[key[: depth + 1]] for depth in range(len(key))])


def _over(seeds: set[int]) -> str:
    if len(seeds) > 1:
        return "mean ± SD over the seeds"
    return "one seed" if seeds == {1} else f"mean ± SD over {min(seeds)} seeds"


def _is_searched(source: Source) -> bool:
    return source.config.stage not in ("confirm", "evaluate")


def _by_key(sources: Sequence[Source], names: Sequence[str]) -> dict[Key, list[Source]]:
    by_key: dict[Key, list[Source]] = {}
    for source in sources:
        by_key.setdefault(key_on(source, names), []).append(source)
    return by_key


def _value_columns(
    table: Table, snapshot: Snapshot, name: str, prefix: str, down: Sequence[Source | None]
) -> Iterator[tuple[Column, list[Entry]]]:
    """Our column for a metric or parameter, then those of the figures to stand beside it."""
    metric = snapshot.metric(name)
    if metric:
        ours = _measured(snapshot, metric, down, table.rank_within)
    else:
        ours = [Entry.plain(source.params.get(name) if source else None) for source in down]
    beside: list[tuple[str, list[Entry]]] = []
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
        yield Column(label, prefix), ours
        return
    for heading, entries in [("ours", ours), *beside]:
        yield Column(heading, ", ".join(filter(None, [prefix, label]))), entries


def _measured(
    snapshot: Snapshot, metric: Metric, down: Sequence[Source | None], rank_within: Sequence[str]
) -> list[Entry]:
    stats = [snapshot.stat(source.config, metric) if source else None for source in down]
    rivals: dict[Key, list[Stat]] = {}
    for source, stat in zip(down, stats, strict=True):
        if source and stat:
            rivals.setdefault(key_on(source, rank_within), []).append(stat)
    entries = []
    for source, stat in zip(down, stats, strict=True):
        if not source or not stat:
            entries.append(Entry.absent(source.config, metric) if source else Entry())
            continue
        group = source.group
        noise = group.noise if group and group.metric == metric else None
        mark = rank_mark(stat, rivals[key_on(source, rank_within)], metric, noise)
        entries.append(Entry.measured(stat, metric, mark))
    return entries


def rank_mark(stat: Stat, rivals: Sequence[Stat], metric: Metric, noise: float | None) -> str:
    """The mark of one of `rivals`: best, tie, or none."""
    if len(rivals) < 2:
        return ""
    best = min(rivals, key=lambda rival: metric.cost(rival.mean))
    if stat.mean == best.mean:
        return "best"
    return "tie" if within_noise(stat, best, noise) else ""


def _published(figure: Published | None, metric: Metric | None) -> Entry:
    if figure is None or metric is None:
        return Entry.plain(figure.value if figure else None)
    entry = Entry.measured(Stat(figure.value, figure.sd, 0), metric)
    return Entry(entry.text, entry.value, entry.sd)


def _difference(ours: Entry, theirs: Entry, metric: Metric) -> Entry:
    if ours.value is None or theirs.value is None:
        return Entry()
    difference = float(ours.value) - float(theirs.value)
    return Entry(format_number(difference, metric.percent, "+"), difference)
