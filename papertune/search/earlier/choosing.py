"""Which of the sources' configurations a search begins with."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

from papertune.console import count_of
from papertune.search.earlier.fitting import MisfitError, fitted, is_value
from papertune.search.earlier.reading import read_source
from papertune.search.earlier.source import Candidate, Source, headings_of
from papertune.spec.errors import InputError
from papertune.spec.flags.options import Options
from papertune.spec.job import Job
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.spaces.compound import all_unwrapped
from papertune.spec.spaces.params import Params, key_of, matches
from papertune.spec.spaces.space import Space, groups_of, narrowed
from papertune.store.manifest import Manifest, StartedFrom

FEWEST_STARTS = 3
"""Each earlier search gives its best. Where they are fewer than this, runners-up follow."""

_MOST_NOTES = 10
_KEPT = "this run has read it already, and goes on with what it took then."


@dataclass(frozen=True)
class EarlierStarts:
    """What the sources give.

    Attributes:
        configs: every source's best, then every source's second, and so on.
        notes: on whatever was moved, filled in or skipped.
    """

    sources: Sequence[StartedFrom] = ()
    configs: Sequence[Params] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Sources:
    """Those of one command.

    Attributes:
        paths: the flags', and then the job's own.
        kept: what the run folder has taken. Those sources may have changed or gone since.
    """

    paths: Sequence[str]
    kept: Sequence[StartedFrom]
    has_flag: bool
    has_begun: bool

    @classmethod
    def of(cls, job: Job, options: Options, earlier: Manifest | None) -> "Sources":
        for given in (options.start_from, job.start_from):
            if isinstance(given, str | Path):
                raise InputError(f'start_from takes a list, as in start_from=["{given}"]')
        paths = dict.fromkeys(map(_as_path, [*options.start_from, *job.start_from]))
        goes_on = earlier and (earlier.is_unfinished_rerun or not (options.rerun or job.rerun))
        kept = earlier.started_from if earlier and goes_on else ()
        return cls(list(paths), kept, bool(options.start_from), bool(goes_on))

    def __bool__(self) -> bool:
        return bool(self.paths or self.kept)


def earlier_starts(
    wanted: Sources, space: Space, metrics: Sequence[Metric], search: str | None, trials: int
) -> EarlierStarts:
    """Only the paths that the folder has not kept are read."""
    paths, kept = wanted.paths, wanted.kept
    if not wanted or search != "optuna":
        if wanted.has_flag:
            cause = "add --search optuna" if search else "this job searches nothing"
            raise InputError(f"--start-from gives the first trials of Optuna's search: {cause}")
        unused = ["The job's start_from is not used, since only --search optuna takes it."]
        return EarlierStarts(kept, notes=unused if paths else [])
    known = {each.path for each in kept}
    notes = [f"--start-from {path}: {_KEPT}" for path in paths if path in known]
    metric = selecting_metric(metrics, groups_of(space)[0])
    new = {path: _read(path, space, metric) for path in paths if path not in known}
    sources = list(kept)
    for path, source in new.items():
        count = math.inf if source.is_a_list else FEWEST_STARTS / len(new)
        configs, said = _taken(source.rankings, count, space)
        gives = f"{count_of(len(configs), 'configuration')} to try first."
        said = [gives if configs else "none of its configurations fits.", *source.notes, *said]
        sources.append(StartedFrom(path=path, kind=source.kind, configs=configs))
        notes += [f"--start-from {path}: {note}" for note in _cut(said)]
    configs = _in_turn(_taken_again(each, space) for each in sources)
    most = max(sum(matches(params, group) for params in configs) for group in groups_of(space))
    if new and wanted.has_begun:
        notes.append(
            "--start-from: this run has begun, so they come next, if --trials leaves room."
        )
    elif most > trials:
        notes.append(
            f"--start-from gives {most} configurations, and only the first {trials} will be "
            "tried. Raise --trials for the rest."
        )
    return EarlierStarts(sources, configs, notes)


def _as_path(given: str | Path) -> str:
    """Optuna's users know their file by its URL."""
    text = str(given).removeprefix("sqlite:///")
    if "://" in text:  # not repeated, since it may hold a password
        raise InputError(
            f"--start-from takes a file or a folder, not a {text.partition('://')[0]} address. "
            "Copy a study into an SQLite file with optuna.copy_study"
        )
    if not text:
        raise InputError("--start-from is empty: it takes a file or a folder")
    return str(Path(text))


def _read(path: str, space: Space, metric: Metric) -> Source:
    """Its searches that share a searched parameter with this one, in this space's names."""
    names = list(space.axes)
    searched = [n for n in names if len(space.axes[n].values) > 1 and n not in space.group_by]
    try:
        source = read_source(Path(path).expanduser(), space, metric)
        theirs = list(dict.fromkeys(n for each in chain(*source.rankings) for n in each.values))
        headings = headings_of(names, theirs)
        if not any(source.rankings):
            raise InputError("none of its trials has completed with a score")
        if not headings.keys() & searched:
            raise InputError(
                f"it has {', '.join(theirs) or 'no parameters'}, and this job searches "
                f"{', '.join(searched) or 'none'}"
            )
    except InputError as error:
        raise InputError(f"--start-from {path}: {error}") from None

    def renamed(each: Candidate) -> Candidate:
        values = {name: each.values[h] for name, h in headings.items() if h in each.values}
        return Candidate(each.place, values)

    rankings = [list(map(renamed, ranking)) for ranking in source.rankings]
    related = [r for r in rankings if any(each.values.keys() & searched for each in r)]
    notes = list(source.notes)
    if unused := [name for name in theirs if name not in headings.values()]:
        notes.append(f"not used as parameters here: {', '.join(unused)}.")
    return replace(source, rankings=related, notes=notes)


def _taken_again(kept: StartedFrom, space: Space) -> list[Params]:
    """The same configurations, unless the space has changed."""
    candidates = [Candidate("", all_unwrapped(params)) for params in kept.configs]
    return _taken([candidates], math.inf, space)[0]


def _taken(
    rankings: Sequence[Sequence[Candidate]], count: float, space: Space
) -> tuple[list[Params], list[str]]:
    """For each group, at least so many configurations, evenly from the rankings; and notes."""
    leaders, notes = [], []
    for group in groups_of(space):
        within = narrowed(space, group)
        own = [[each for each in ranking if _is_of(each, group, within)] for ranking in rankings]
        related = list(filter(None, own)) or rankings
        for ranking in related:
            configs, said = _leaders(ranking, count / len(related), within)
            leaders.append(configs)
            notes += said
    return _in_turn(leaders), list(dict.fromkeys(notes))


def _is_of(candidate: Candidate, group: Params, within: Space) -> bool:
    stated = group.keys() & candidate.values.keys()
    return all(is_value(candidate.values[name], within.axes[name]) for name in stated)


def _leaders(
    ranking: Sequence[Candidate], count: float, space: Space
) -> tuple[list[Params], list[str]]:
    configs: dict[str, Params] = {}
    notes = []
    for candidate in ranking:
        if len(configs) >= count:
            break
        try:
            fit = fitted(candidate.values, space)
        except MisfitError as misfit:
            notes.append(f"{candidate.place} is skipped: {misfit}.")
            continue
        configs[key_of(fit.params)] = fit.params
        if fit.changes:
            notes.append(f"{candidate.place}: {'; '.join(fit.changes)}.")
    return list(configs.values()), notes


def _in_turn(lists: Iterable[Sequence[Params]]) -> list[Params]:
    """The first of each, then the second of each, without repeats."""
    turns = chain.from_iterable(zip_longest(*lists))
    return list({key_of(params): params for params in turns if params}.values())


def _cut(notes: list[str]) -> list[str]:
    more = len(notes) - _MOST_NOTES
    return [*notes[:_MOST_NOTES], f"and {more:,} more such notes."] if more > 1 else notes
