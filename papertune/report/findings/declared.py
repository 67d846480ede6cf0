"""The configurations, and the attachments, that a job's declared exhibits are made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.exhibits import ClassReport, Exhibit, TracePlot
from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import Params, Value, file_name, key_of, matches, show, varying

Key = tuple[Value | None, ...]

_Made = TypeVar("_Made")
_FORMS = {
    TracePlot: '{"steps": [label, ...], "named": {name: [y, ...]}, "others": [[y, ...], ...]}',
    ClassReport: '{"classes": [name, ...], "sizes": [n, ...], "counts": [[n, ...], ...]}',
}


@dataclass(frozen=True)
class Source:
    """A configuration as an exhibit sees it: `params` also names its source, as `setting`."""

    config: Configuration
    params: Params
    group: Group | None

    @property
    def is_searched(self) -> bool:
        return self.config.stage not in ("confirm", "evaluate")


def sources_of(exhibit: Exhibit, snapshot: Snapshot) -> list[Source]:
    found, groups = [], snapshot.plan.groups
    for name in exhibit.of:
        pairs: Sequence[tuple[Configuration, Group | None]]
        if name == "search":
            pairs = [(config, group) for group in groups for config in group.configs]
        elif name == "confirm":
            pairs = [(group.confirmation, group) for group in groups if group.confirmation]
        else:
            pairs = [(config, None) for config in snapshot.plan.families.get(name, ())]
        setting = "winner" if name == "confirm" else name
        found += [Source(c, {**c.params, "setting": setting}, group) for c, group in pairs]
    return [source for source in found if matches(source.params, exhibit.where)]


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
            {**s.group.params, "setting": "search"} if s.is_searched and s.group else s.params
            for s in together
        ]
        extra |= dict.fromkeys(_telling_apart(fixed))
    return list(extra)


def _telling_apart(configurations: Sequence[Params]) -> list[str]:
    """The parameters that vary; and, if those are not enough, the ones that only some have."""
    names = varying(configurations)
    keys = {tuple(params.get(name) for name in names) for params in configurations}
    if len(keys) == len(set(map(key_of, configurations))):
        return names
    every = dict.fromkeys(name for params in configurations for name in params)
    return [*names, *(name for name in every if not all(name in p for p in configurations))]


def one_per_key(sources: Sequence[Source], names: Sequence[str]) -> dict[Key, Source]:
    """For each combination of values of `names`, its configuration; of a search's, the best."""
    chosen = {}
    for key, together in _by_key(sources, names).items():
        group = together[0].group
        configs = [source.config for source in together]
        best = group.chosen_among(configs) if group else configs[0]
        chosen[key] = next(source for source in together if source.config is best)
    return chosen


def _by_key(sources: Sequence[Source], names: Sequence[str]) -> dict[Key, list[Source]]:
    by_key: dict[Key, list[Source]] = {}
    for source in sources:
        by_key.setdefault(key_on(source, names), []).append(source)
    return by_key


class MalformedFlagsError(ValueError):
    """The attachment behind a metric made of flags is no list, or differs between seeds."""


def stat_of(snapshot: Snapshot, config: Configuration, metric: Metric) -> Stat | None:
    """As `Configuration.stat`, but also for a metric that is made from attached flags."""
    if not metric.flags:
        return config.stat(metric.name)
    flags = [snapshot.folder.attachment(r.trial_id, metric.flags) for r in config.finished]
    if config.status != "completed" or not all(flags):
        return None
    by_fold: dict[int | None, list[Any]] = {}
    for record, each in zip(config.finished, flags, strict=True):
        by_fold.setdefault(record.fold, []).append(each)
    if not all(isinstance(e, list) and len(e) == len(of[0]) for of in by_fold.values() for e in of):
        raise MalformedFlagsError(
            f"the attachment {metric.flags!r} must be a list, as long on every seed"
        )
    shares = [fmean(map(all, zip(*of, strict=True))) for of in by_fold.values()]
    return Stat(fmean(shares), None, len(config.seeds))


def made_of_declared(
    snapshot: Snapshot, makers: Mapping[type, Callable[[Any, Snapshot], _Made | None]]
) -> list[_Made]:
    """What the makers make of the job's exhibits of their kinds.

    One bad attachment costs its exhibit, and no more. The reason goes into the `problems`.
    """
    made = []
    for exhibit in snapshot.manifest.exhibits:
        try:
            if make := makers.get(type(exhibit)):
                made.append(make(exhibit, snapshot))
        except MalformedFlagsError as error:
            snapshot.problems[exhibit.name] = f"The exhibit {exhibit.name!r} is left out: {error}."
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            if not isinstance(exhibit, TracePlot | ClassReport):
                raise
            snapshot.problems[exhibit.name] = (
                f"The exhibit {exhibit.name!r} is left out: the attachment {exhibit.attachment!r} "
                f"must have the form {_FORMS[type(exhibit)]} ({type(error).__name__}: {error})."
            )
    return list(filter(None, made))


@dataclass(frozen=True)
class Confusion:
    """One configuration's counts, summed over its seeds. Rows are the true classes."""

    name: str
    title: str
    classes: Sequence[str]
    sizes: Sequence[int]
    counts: NDArray[Any]
    seeds: int
    notes: Sequence[str]

    def hits_over(self, totals: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's correct answers in percent of `totals`; NaN where that is 0."""
        return np.asarray(100 * self.counts.diagonal() / np.where(totals > 0, totals, np.nan))

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits_over(self.counts.sum(axis=1))


def confusions(report: ClassReport, snapshot: Snapshot) -> Iterator[Confusion]:
    sources = sources_of(report, snapshot)
    names = distinguishing(sources, [])
    for source in sources:
        records = source.config.finished if source.config.status == "completed" else []
        attached = [snapshot.folder.attachment(r.trial_id, report.attachment) for r in records]
        if not attached or not all(attached):
            continue
        label = source.group.name if source.group else label_of(names, key_on(source, names))
        heading = snapshot.name_of(source.group) if source.group else label
        several, seeds = len(sources) > 1, len(source.config.seeds)
        pooled = f"Pooled over {seeds} seeds." if seeds > 1 else "One seed."
        if folds := snapshot.manifest.folds:
            pooled += f" The counts are summed over {folds} folds."
        yield Confusion(
            name=file_name(f"{report.name}-{label}" if several else report.name),
            title=f"{report.title}: {heading}" if several else report.title,
            classes=attached[0]["classes"],
            sizes=attached[0]["sizes"],
            counts=np.sum([each["counts"] for each in attached], axis=0),
            seeds=seeds,
            notes=[pooled, *report.deviations, *snapshot.manifest.notes],
        )
