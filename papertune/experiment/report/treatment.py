"""How each search was run, and where the methods were not treated alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from papertune.console import count_of
from papertune.experiment.design import Cell
from papertune.report.snapshot import Snapshot
from papertune.report.wording import listed
from papertune.search.group import Group
from papertune.store.labels import seed_noun

Treatment = Mapping[str, int | str]
"""By aspect. One that does not apply to a search, such as its epochs, is left out."""

HARDWARE = "hardware"
_ABSENT = "none"


@dataclass(frozen=True)
class Inequality:
    """`sentence` says what each method had."""

    aspect: str
    sentence: str


def treatment_of(cell: Cell, snapshot: Snapshot, group: Group) -> Treatment:
    manifest, schedule = snapshot.manifest, snapshot.manifest.schedule
    sign = "lowest" if group.metric.goal == "min" else "highest"
    limits = [
        manifest.budget and f"a budget of {manifest.budget.text}",
        manifest.target is not None and f"a target of {manifest.target:g}",
        manifest.patience and f"a patience of {manifest.patience}",
    ]
    machines = [f"{each.hardware} with {each.for_a_trial} a trial" for each in manifest.invocations]
    stopping = ""
    if schedule and schedule.stops_early:
        stopping = f"{schedule.rule} with a grace of {count_of(schedule.grace, 'epoch')}"
    aspects = {
        "search": manifest.method,
        "configurations tried": sum(bool(config.finished) for config in group.configs),
        "limits on the search": " and ".join(map(str, filter(None, limits))),
        "configurations taken from earlier searches": sum(
            len(source.configs) for source in manifest.started_from
        ),
        "seeds for each configuration": manifest.seeds,
        "folds": manifest.folds,
        "dropping of poor configurations": manifest.drops and "after their first folds",
        "epochs": schedule and schedule.epochs,
        "early stopping": stopping,
        "finalists": manifest.finalists,
        "epochs after the search": manifest.final_epochs,
        "selecting metric": f"the {sign} {group.metric.name}",
        "reported metric": cell.metric + ("" if cell.is_on_test else " on validation data"),
        "confirming seeds": manifest.confirm
        if seed_noun(manifest) == "seed"
        else f"{count_of(manifest.confirm, 'run')} without a seed",
        "limit on the data": manifest.fixed.get("limit"),
        "trials kept from before a change": bool(manifest.caveats) and "some",
        HARDWARE: " and ".join(dict.fromkeys(machines)),
    }
    return {
        aspect: value if isinstance(value, int) else str(value)
        for aspect, value in aspects.items()
        if value
    }


def inequalities(
    rivals: Mapping[str, Mapping[str, Treatment]], datasets: Sequence[str]
) -> list[Inequality]:
    """One for each aspect in which rivals differ on the same data set.

    Args:
        rivals: by data set, the treatment of each of them, by name.
        datasets: all of the experiment's.

    >>> rivals = {"iris": {"a": {"epochs": 9}, "b": {"epochs": 9}, "c": {}}, "wine": {"a": {}}}
    >>> inequalities(rivals, ["iris", "wine"])[0].sentence
    'Epochs, on iris: 9 for a and b; none for c.'
    """
    aspects = dict.fromkeys(a for each in rivals.values() for own in each.values() for a in own)
    found = []
    for aspect in aspects:
        had: dict[str, list[int | str]] = {}
        where = []
        for dataset, treatments in rivals.items():
            values = {name: own.get(aspect, _ABSENT) for name, own in treatments.items()}
            if len(set(values.values())) > 1:
                where.append(dataset)
                for name, value in values.items():
                    had.setdefault(name, []).append(value)
        if where:
            by_value = grouped((name, one_of(values)) for name, values in had.items())
            parts = "; ".join(f"{value} for {listed(names)}" for value, names in by_value.items())
            on = "" if len(where) == len(datasets) else f", on {listed(where)}"
            found.append(Inequality(aspect, f"{aspect.capitalize()}{on}: {parts}."))
    return found


def one_of(values: Iterable[int | str]) -> str:
    """
    >>> one_of([5, 5]), one_of([8, 6]), one_of([8, 6, 20]), one_of(["none", 6])
    ('5', '6 or 8', '6 to 20', '6 or none')
    """
    distinct = dict.fromkeys(values)
    numbers = sorted(value for value in distinct if isinstance(value, int))
    shown = [f"{numbers[0]} to {numbers[-1]}"] if len(numbers) > 2 else list(map(str, numbers))
    return " or ".join([*shown, *(value for value in distinct if isinstance(value, str))])


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """From pairs of a name and a text, the names that have each text."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return names
