"""What an experiment is about to run, as the command and `--dry-run` print it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from papertune.console import count_of
from papertune.experiment.planned import Planned
from papertune.experiment.standing import Standing
from papertune.runner.outline import concurrency_text
from papertune.search.strategies import strategy_of


def outline_lines(standing: Standing, folder: Path | None, *, knows_machine: bool) -> list[str]:
    """
    Args:
        folder: None under --debug.
        knows_machine: False for a cluster that has not been asked what it has.
    """
    paper, design, counts = standing.paper, standing.paper.design, standing.counts
    rows: dict[tuple[str, str], list[Planned]] = defaultdict(list)
    for planned in paper.planned:
        rows[planned.cell.kind, planned.cell.name].append(planned)
    size = (
        f"{count_of(len(design.methods), 'method')} on {count_of(len(design.datasets), 'data set')}"
    )
    lines = [f"{design.title}: {size}"]
    for (kind, name), cells in rows.items():
        label = {"ablation": f"ablation {name}", "sensitivity": f"sensitivity of {name}"}
        trials = sum(counts[each].done + counts[each].waiting for each in cells)
        waiting = sum(counts[each].waiting for each in cells)
        is_open_ended = any(each.command.manifest.is_open_ended for each in cells)
        total = "" if is_open_ended else f": {count_of(trials, 'trial')}"
        left = f", {waiting} waiting" if total and waiting < trials else ""
        where = f"on {count_of(len(cells), 'data set')}"
        lines.append(f"  {label.get(kind, name)}: {_work(cells[0])}, {where}{total}{left}")
    lines.append(
        f"Concurrency: {_concurrency(standing) if knows_machine else 'what there is room for'}"
    )
    settled = sum(count.is_settled for count in counts.values())
    progress = f" ({count_of(settled, 'cell')} done, {len(counts) - settled} waiting)"
    lines.append(f"Folder: {folder or 'none; --debug keeps nothing'}{progress if settled else ''}")
    notes = [f"{each.cell.method}: {note}" for each in paper.planned for note in each.command.notes]
    return [
        *lines,
        *_changes(standing.changed),
        *paper.remarks,
        *dict.fromkeys(notes),
        *design.notes,
    ]


def _work(planned: Planned) -> str:
    """In one cell."""
    manifest, cell = planned.command.manifest, planned.cell
    seeds = count_of(manifest.confirm, "seed")
    if cell.follows_winner:
        return (
            f"the winner of {cell.method} with {count_of(len(cell.changes), 'change')}, on {seeds}"
        )
    strategy = strategy_of(manifest)
    size = manifest.budget.text if manifest.is_open_ended and manifest.budget else None
    size = size or count_of(int(strategy.size(manifest.space, manifest.trials)), "configuration")
    return f"{size} ({manifest.search}), then {seeds} to confirm"


def _concurrency(standing: Standing) -> str:
    methods: dict[str, dict[str, None]] = defaultdict(dict)
    for planned in standing.paper.planned:
        methods[concurrency_text(standing.shares(planned))][planned.cell.method] = None
    if len(methods) == 1:
        return next(iter(methods))
    return "; ".join(f"{text} for {', '.join(names)}" for text, names in methods.items())


def _changes(changed: Sequence[Planned]) -> list[str]:
    methods: dict[str, list[Planned]] = defaultdict(list)
    for planned in changed:
        methods[planned.cell.method].append(planned)
    return [
        f"{name}: {cells[0].start.changes[0]}. The old trials of {count_of(len(cells), 'cell')} "
        f"are set aside, as in {cells[0].start.set_aside}"
        for name, cells in methods.items()
    ]
