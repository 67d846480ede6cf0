"""The tables of an experiment."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from papertune.console import count_of
from papertune.experiment.design import Quoted
from papertune.experiment.report.cells import Result, Score
from papertune.experiment.report.findings import Ablation, Dataset, Findings, Sensitivity
from papertune.experiment.report.wording import (
    ablation_sentence,
    changes_note,
    common_notes,
    conclusions,
    lower_is_better,
    metric_of,
    optimism_note,
    ranks_notes,
    seeds_note,
    show_p,
    unequal_note,
)
from papertune.report.findings.marks import BEST_NOTE, mark_notes
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain
from papertune.report.wording import TIE_MARK, show_stat
from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import file_name, show

_MOST_ACROSS = 5  # data sets that fit the width of a page
_PUBLISHED = "published"
_WINNER_MARK = "*"


def main_sheet(findings: Findings) -> Sheet:
    """A row for each method; or, if that is the longer side, for each of many data sets."""
    datasets, quoted, ranks = findings.datasets, findings.published, findings.ranks
    lines = {each.name: _entries_on(each, findings.methods, quoted) for each in datasets}
    title, metrics = _title_and_metrics(datasets)
    last = []
    if ranks:
        means = dict(zip(ranks.methods, ranks.means, strict=True))
        last = [Entry.number(means[m], True) if m in means else Entry() for m in findings.methods]
        last += [Entry()] * len(quoted)
    names = [*findings.methods, *(each.name for each in quoted)]
    is_turned = len(datasets) > max(_MOST_ACROSS, len(names))
    if is_turned:
        rows = [*lines.values(), *([last] if last else [])]
        columns = [key("data set", [*lines, "mean rank"][: len(rows)])]
        columns += [key("metric", [*metrics, None][: len(rows)])] if metrics else []
        for place, name in enumerate(names):
            span = "" if place < len(findings.methods) else _PUBLISHED
            columns.append(Column(name, [row[place] for row in rows], span))
        apart = len(lines)
    else:
        columns = [
            key("method", [*findings.methods, *(f"{q.name} ({_PUBLISHED})" for q in quoted)])
        ]
        for place, (name, entries) in enumerate(lines.items()):
            columns.append(Column(name, entries, metrics[place] if metrics else ""))
        columns += [Column("mean rank", last)] if last else []
        apart = len(findings.methods)

    results = [result for each in datasets for result in each.methods.values()]
    best = f"Bold: the best of its {'row' if is_turned else 'column'}."
    notes = [seeds_note(results), lower_is_better(datasets), optimism_note(datasets)]
    for note in mark_notes(each.ranking for each in datasets):
        notes.append(best if note == BEST_NOTE else note.replace("rows", "methods"))
    notes += [*ranks_notes(findings), _published_note(quoted)]
    notes += [unequal_note("The methods", findings.unequal), *common_notes(findings)]
    return Sheet(_ruled(columns, [apart]), "main", title, list(filter(None, notes)))


def _entries_on(dataset: Dataset, methods: Sequence[str], quoted: Sequence[Quoted]) -> list[Entry]:
    marks, metric = dict(zip(dataset.methods, dataset.ranking.marks, strict=True)), dataset.metric
    entries = []
    for method in methods:
        result = dataset.methods.get(method)
        entry = _entry(result.score, dataset, marks[method]) if result else Entry()
        entries.append(_linked(entry, result))
    for each in quoted:
        if (mean := each.means.get(dataset.name)) is None:
            entries.append(Entry())
        else:
            stat = Stat(mean, each.sds.get(dataset.name), 0)
            entry = Entry.measured(stat, metric, _PUBLISHED)
            entries.append(replace(entry, text=_as_quoted(stat, metric), n=None))
    return entries


def _as_quoted(stat: Stat, metric: Metric) -> str:
    """With no more digits than were given: 83.0 does not become 83.00."""
    numbers = [f"{each * metric.scale:.6g}" for each in (stat.mean, stat.sd) if each is not None]
    if any("e" in number for number in numbers):
        return show_stat(stat, metric)
    decimals = max(int(metric.percent), *(len(number.partition(".")[2]) for number in numbers))
    return " ± ".join(f"{float(number):.{decimals}f}" for number in numbers)


def _published_note(quoted: Sequence[Quoted]) -> str:
    sources = [f"{each.name} from {each.source}" for each in quoted if each.source]
    note = "Published figures are quoted, and not ranked"
    return f"{': '.join(filter(None, [note, '; '.join(sources)])).rstrip('.')}." if quoted else ""


def ranks_sheet(findings: Findings) -> Sheet | None:
    ranks = findings.ranks
    if not ranks or not (test := ranks.test):
        return None
    order = ranks.order
    columns = [
        key("no.", range(1, len(order) + 1)),
        key("method", (ranks.methods[m] for m in order)),
    ]
    columns.append(Column("mean rank", [Entry.number(ranks.means[m], True) for m in order]))
    for number, rival in enumerate(order[:-1], 1):
        ps = [test.pairs[method][rival] for method in order[number:]]
        entries = [Entry()] * number + [Entry(show_p(p), p) for p in ps]
        columns.append(Column(str(number), entries, "p against no."))
    notes = [*ranks_notes(findings), *conclusions(ranks)]
    if test.critical_difference:
        notes.append("Each p is that of Nemenyi's test, which allows for the number of pairs.")
    title = f"Ranks over {count_of(len(ranks.datasets), 'data set')}"
    return Sheet(columns, "ranks", title, [*notes, *common_notes(findings)])


def ablation_sheet(findings: Findings) -> Sheet | None:
    by_name: dict[str, list[Ablation]] = {}
    for each in findings.ablations:
        by_name.setdefault(each.result.cell.name, []).append(each)
    rows = [each for together in by_name.values() for each in together]
    if not rows:
        return None
    datasets = [each.dataset for each in rows]
    title, metrics = _title_and_metrics(datasets, "Ablations")
    columns = [key("ablation", (each.result.cell.name for each in rows))]
    columns.append(key("data set", (each.name for each in datasets)))
    columns += [key("metric", metrics)] if metrics else []
    own = [_linked(_entry(each.result.score, each.dataset), each.result) for each in rows]
    gaps, intervals = zip(*map(_difference, rows), strict=True)
    columns += [
        Column("in full", [_entry(each.method, each.dataset) for each in rows]),
        Column("ablated", own),
        Column("difference", gaps),
        Column("95% interval", intervals),
    ]
    scores = [each.result.score for each in rows]
    estimates = [each.difference for each in rows if each.difference]
    notes = [
        seeds_note([each.result for each in rows]),
        lower_is_better(datasets),
        *(ablation_sentence(together[0].result) for together in by_name.values()),
        "The difference is the ablation's score less the method's. Its t interval is paired by "
        "seed, and for its row alone.",
    ]
    if any(each.interval and not each.is_paired for each in estimates):
        notes.append("Unpaired: Welch's interval, as the seeds differ or the gap never does.")
    if any(entry.mark == "unknown" for entry in intervals):
        notes.append("Unknown: one seed, or seeds that all agree, cannot show a difference.")
    if any(score.is_the_winner for score in scores):
        notes.append("Unchanged: the winner already has these values, so its scores stand for it.")
    notes += [_not_applicable_note(scores), changes_note(datasets)]
    notes += [unequal_note("A method and its ablation", findings.unequal_ablations)]
    starts = [
        at for at, each in enumerate(rows) if at and each is by_name[each.result.cell.name][0]
    ]
    notes = list(filter(None, [*notes, *common_notes(findings)]))
    return Sheet(
        _ruled(columns, starts if len(rows) > len(by_name) else []), "ablation", title, notes
    )


def _difference(ablation: Ablation) -> tuple[Entry, Entry]:
    gap, dataset = ablation.difference, ablation.dataset
    if not gap:
        return Entry(), Entry()
    if ablation.result.score.is_the_winner:
        return Entry(dataset.show(0), 0), Entry("unchanged", mark="unchanged")
    value = Entry(dataset.show(gap.value, "+"), gap.value * dataset.metric.scale)
    if not gap.interval:
        return value, Entry("unknown", mark="unknown")
    interval = " to ".join(dataset.show(end, "+") for end in gap.interval)
    return value, Entry.plain(interval if gap.is_paired else f"{interval} (unpaired)")


def sensitivity_sheet(findings: Findings, found: Sensitivity) -> Sheet:
    datasets = [curve.dataset for curve in found.curves]
    name, title = sensitivity_labels(found)
    title, metrics = _title_and_metrics(datasets, title)
    columns = [key("data set", (each.name for each in datasets))]
    columns += [key("metric", metrics)] if metrics else []
    scores = []
    for value in found.values:
        entries = []
        for curve in found.curves:
            score = curve.points.get(value)
            entry = _entry(score, curve.dataset) if score else Entry()
            if score and score.is_the_winner and score.by_seed:
                entry = replace(entry, text=entry.text + _WINNER_MARK, mark="winner")
            entries.append(entry)
            scores += [score] if score else []
        columns.append(Column(show(value), entries, found.parameter))
    if any(curve.chosen not in (None, *found.values) for curve in found.curves):
        winners = [_entry(each.methods[found.method].score, each) for each in datasets]
        columns.append(plain(found.parameter, (curve.chosen for curve in found.curves), "winner"))
        columns.append(Column("score", winners, "winner"))
    notes = [
        f"The winner with only {found.parameter} changed.",
        seeds_note([each.methods[found.method] for each in datasets]),
        lower_is_better(datasets),
    ]
    if any(score.is_the_winner and score.by_seed for score in scores):
        notes.append(f"{_WINNER_MARK}: the winner's own value, so these are the winner's scores.")
    notes += [_not_applicable_note(scores), changes_note(datasets), *common_notes(findings)]
    return Sheet(columns, name, title, list(filter(None, notes)))


def sensitivity_labels(found: Sensitivity) -> tuple[str, str]:
    """The name and the title of its table, and of its figure."""
    name = file_name(f"sensitivity-{found.method}-{found.parameter}")
    return name, f"Sensitivity of {found.method} to {found.parameter}"


def _not_applicable_note(scores: Iterable[Score]) -> str:
    is_needed = any(score.status == "not applicable" for score in scores)
    return "Not applicable: the winner does not use that parameter." if is_needed else ""


def _title_and_metrics(datasets: Sequence[Dataset], title: str = "") -> tuple[str, list[str]]:
    """The title names the metric if there is one. If not, the list has each data set's."""
    metrics = list(map(metric_of, datasets))
    if len(set(metrics)) != 1:
        return title or "Results", metrics
    return f"{title}: {metrics[0]}" if title else metrics[0][0].upper() + metrics[0][1:], []


def _entry(score: Score, dataset: Dataset, mark: str = "") -> Entry:
    if not (stat := score.stat):
        return Entry(score.status, mark=score.status)
    text = " ± ".join(dataset.show(each) for each in (stat.mean, stat.sd) if each is not None)
    entry = Entry.measured(stat, dataset.metric, mark)
    return replace(entry, text=text + (TIE_MARK if mark == "tie" else ""))


def _linked(entry: Entry, result: Result | None) -> Entry:
    return replace(entry, link=result.page if result else "")


def _ruled(columns: Sequence[Column], rows: Sequence[int]) -> list[Column]:
    """With a rule above each of these rows."""
    return [
        replace(
            column,
            entries=[replace(e, is_apart=at in rows) for at, e in enumerate(column.entries)],
        )
        for column in columns
    ]
