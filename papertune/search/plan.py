"""What a run must hold, and how far it has come: its decisions, joined with its records.

The runner and the reports both read this. It applies no rule of sampling, stopping or selection,
so changing one of those changes nothing that a run has already decided.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.search.configuration import Configuration, Records, ranked
from papertune.search.group import Grid, Group
from papertune.search.selection.edges import edges_of
from papertune.search.selection.pareto import front_of
from papertune.spec.metrics import selecting_metric
from papertune.spec.seeds import Slot, fresh_seeds, search_seeds, slots_of
from papertune.spec.spaces.params import Params, key_of, trial_id
from papertune.spec.spaces.space import (
    Space,
    contains,
    groups_of,
    narrowed,
    size_of,
    tidy_params,
    with_values,
)
from papertune.store.decisions import Decision, Dropped
from papertune.store.history import Course, History
from papertune.store.labels import group_names
from papertune.store.manifest import Manifest
from papertune.store.records import Record, Stage


@dataclass(frozen=True)
class Plan:
    """Every group, and every family of evaluated settings."""

    groups: Sequence[Group]
    families: Mapping[str, Sequence[Configuration]]
    history: History

    @cached_property
    def trials(self) -> dict[str, tuple[Stage, Record | None]]:
        """Each listed trial's stage and record, by id."""
        configs = [config for group in self.groups for config in group.all_configs]
        configs += [config for family in self.families.values() for config in family]
        trials: dict[str, tuple[Stage, Record | None]] = {}
        for config in configs:
            for slot, record in config.records.items():
                trials.setdefault(trial_id(config.params, *slot), (config.stage, record))
        for config in (config for group in self.groups for config in group.skipped):
            trials |= {record.trial_id: (config.stage, record) for record in config.finished}
        return trials

    @cached_property
    def drops(self) -> dict[str, Dropped]:
        """For each trial of a configuration that was dropped, by id."""
        configs = (config for group in self.groups for config in group.configs)
        return {record.trial_id: c.dropped for c in configs if c.dropped for record in c.finished}

    @property
    def model_trials(self) -> dict[str, Record | None]:
        """By its name in best/, the trial that stands for each winner and point of a front."""
        trials: dict[str, Record | None] = {}
        for group in self.groups:
            trials |= {group.name: group.model_trial} | dict(map(group.front_model, group.front))
        return trials

    @property
    def waiting(self) -> int:
        """How many trials are known to be needed, and have not run."""
        unsuggested = sum(group.unsuggested for group in self.groups)
        return unsuggested + sum(record is None for _, record in self.trials.values())


def make_plan(manifest: Manifest, records: Records, decisions: Iterable[Decision]) -> Plan:
    history = History(decisions)
    records, names = history.counting(records), group_names(manifest)
    groups = [
        plan_group(manifest, names[key_of(params)], params, records, history)
        for params in (groups_of(manifest.space) if manifest.search else [])
    ]
    families = {
        name: [
            Configuration.of(s.params, "evaluate", fresh_slots(manifest, s.seeds), records)
            for s in family
        ]
        for name, family in manifest.evaluate.items()
    }
    return Plan(groups, families, history)


def plan_group(
    manifest: Manifest, name: str, params: Params, records: Records, history: History
) -> Group:
    """`records` are those that count."""
    metric, space = selecting_metric(manifest.metrics, params), narrowed(manifest.space, params)
    course = history.course(params)
    grids, by_key = _listed(space, search_slots(manifest), records, course)
    configs = list(by_key.values())

    def completed(listed: Iterable[Params]) -> list[Configuration]:
        found = (by_key.get(key_of(each)) for each in listed)
        return [config for config in found if config and config.status == "completed"]

    by_name = {each.name: each for each in manifest.metrics}
    objectives = [by_name[each] for each in manifest.pareto]
    ended = course.winner
    podium = completed(ended.podium) if ended else []
    front = completed(ended.front) if ended else front_of(configs, objectives)
    on_podium = set(map(id, podium))
    ranking = [*podium, *(each for each in ranked(configs, metric) if id(each) not in on_podium)]
    chosen = course.finalists
    seeds = range(chosen.first_seed, chosen.first_seed + chosen.seeds) if chosen else range(0)
    finalists = [
        Configuration.of(config.params, "finalist", slots_of(seeds, manifest.folds), records)
        for config in completed(chosen.configs if chosen else ())
    ]
    confirmations = [
        Configuration.of(config.params, "confirm", fresh_slots(manifest, manifest.confirm), records)
        for config in ((podium[0], *front) if podium and manifest.confirm else ())
    ]
    edges = edges_of(ranking[0].params, space, configs, draws=manifest.draws) if ranking else []
    skipped = [
        config
        for config in (configs if course.closed else ())
        if config.missing and trial_id(config.params, 0) not in history.latest
    ]
    has_drawn = ended or chosen or course.closed
    is_drawing = manifest.draws and not manifest.is_open_ended and not has_drawn
    return Group(
        name=name,
        params=params,
        space=space,
        metric=metric,
        grids=grids,
        configs=configs,
        ranking=ranking,
        has_ended=ended is not None,
        winner=podium[0] if podium else None,
        on_edge=edges,
        confirmation=confirmations[0] if confirmations else None,
        closed_because=course.closed.reason if course.closed else "",
        skipped=skipped,
        chances=ended.chances if ended else {},
        finalists=finalists,
        objectives=objectives,
        front=front,
        front_confirmations=confirmations[1:],
        unsuggested=max(0, wanted_in(manifest, space) - len(configs)) if is_drawing else 0,
    )


def search_slots(manifest: Manifest) -> list[Slot]:
    return slots_of(search_seeds(manifest.seeds), manifest.folds)


def fresh_slots(manifest: Manifest, seeds: int | None) -> list[Slot]:
    return slots_of(fresh_seeds(seeds or 0), manifest.folds)


def wanted_in(manifest: Manifest, space: Space) -> int:
    """How many configurations to draw in one group's space, which may hold fewer than asked."""
    return int(min(manifest.trials, size_of(space, ranges=True)))


def _listed(
    space: Space, slots: Sequence[Slot], records: Records, course: Course
) -> tuple[list[Grid], dict[str, Configuration]]:
    """The grids, and each distinct configuration by its key."""
    known: dict[str, Configuration] = {}

    def config_of(params: Params, stage: Stage) -> Configuration:
        dropped = course.dropped.get(key := key_of(params))
        return known.setdefault(key, Configuration.of(params, stage, slots, records, dropped))

    grids = []
    for grid in course.grids:
        if {*grid.centre, *grid.values} <= space.axes.keys():
            within = with_values(narrowed(space, tidy_params(space, grid.centre)), grid.values)
            grids.append(
                Grid(grid.stage, within, [config_of(p, grid.stage) for p in within.grid()])
            )
    for proposal in course.proposals.values():
        if contains(space, params := tidy_params(space, proposal.params)):
            config_of(params, "search")
    return grids, known
