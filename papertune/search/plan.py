"""What a run must hold, and how far it has come, as a pure function of its manifest and records.

The runner and the reports both read this. Since nothing else holds a search's state, a run that
was interrupted takes the same path, and finds the same winner, as one that was not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.search.configuration import Configuration, Records, are_settled, ranked
from papertune.search.group import Group
from papertune.search.selection.edges import edges_of
from papertune.search.selection.finalists import (
    finalist_trials,
    finalists_among,
    led_by_finalists,
    with_rival_to_finish,
)
from papertune.search.selection.pareto import front_of
from papertune.search.strategies import strategy_of
from papertune.spec.metrics import selecting_metric
from papertune.spec.seeds import fresh_seeds
from papertune.spec.spaces.params import Params, key_of, trial_id
from papertune.spec.spaces.space import groups_of, narrowed
from papertune.store.labels import group_names
from papertune.store.manifest import Manifest
from papertune.store.records import Record, Stage


@dataclass(frozen=True)
class Plan:
    """Every group, and every family of evaluated settings."""

    groups: Sequence[Group]
    families: Mapping[str, Sequence[Configuration]]

    @cached_property
    def trials(self) -> dict[str, tuple[Stage, Record | None]]:
        """Each listed trial's stage and record, by id."""
        configs = [config for group in self.groups for config in group.all_configs]
        configs += [config for family in self.families.values() for config in family]
        trials: dict[str, tuple[Stage, Record | None]] = {}
        for config in configs:
            for seed, record in config.records.items():
                trials.setdefault(trial_id(config.params, seed), (config.stage, record))
        return trials

    @property
    def waiting(self) -> int:
        """How many trials are known to be needed, and have not run."""
        unsuggested = sum(group.unsuggested for group in self.groups)
        return unsuggested + sum(record is None for _, record in self.trials.values())


def make_plan(manifest: Manifest, records: Records) -> Plan:
    names = group_names(manifest)
    searched = groups_of(manifest.space) if manifest.search else []
    groups = [plan_group(manifest, names[key_of(params)], params, records) for params in searched]
    families = {
        name: [
            Configuration.of(setting.params, "evaluate", fresh_seeds(setting.seeds or 0), records)
            for setting in family
        ]
        for name, family in manifest.evaluate.items()
    }
    return Plan(groups, families)


def plan_group(manifest: Manifest, name: str, params: Params, records: Records) -> Group:
    metric = selecting_metric(manifest.metrics, params)
    space = narrowed(manifest.space, params)
    strategy = strategy_of(manifest)
    layout = strategy.lay_out(manifest, space, metric, records)
    configs = layout.configs
    if manifest.finishes_finalists and not layout.unsuggested and are_settled(configs):
        configs = with_rival_to_finish(configs, metric, manifest.finalists)
    by_name = {each.name: each for each in manifest.metrics}
    objectives = [by_name[each] for each in manifest.pareto]
    front = front_of(configs, objectives)
    on_front = set(map(id, front))
    # Of two that tie on the selecting metric, the one on the front leads.
    ranking = ranked(sorted(configs, key=lambda c: id(c) not in on_front), metric)
    is_searched = not layout.unsuggested and are_settled(configs)
    finalists = finalists_among(ranking, manifest, records) if is_searched else []
    has_ended = is_searched and are_settled(finalists)
    if has_ended and finalists:
        ranking = led_by_finalists(ranking, finalists, metric)
    to_come = 0 if has_ended else manifest.confirm
    if not is_searched:
        to_come += layout.unlisted * manifest.seeds + finalist_trials(manifest)
    winner = ranking[0] if has_ended and ranking else None
    edges = edges_of(ranking[0].params, space, configs, draws=strategy.draws) if ranking else []
    confirmations = []
    if winner and manifest.confirm:
        seeds = fresh_seeds(manifest.confirm)
        confirmations = [
            Configuration.of(config.params, "confirm", seeds, records)
            for config in (winner, *front)
        ]
    return Group(
        name=name,
        params=params,
        space=space,
        metric=metric,
        grids=layout.grids,
        configs=configs,
        ranking=ranking,
        winner=winner,
        on_edge=edges,
        confirmation=confirmations[0] if confirmations else None,
        finalists=finalists,
        objectives=objectives,
        front=front,
        front_confirmations=confirmations[1:],
        unsuggested=layout.unsuggested,
        expected=to_come,
    )


def without_failures(records: Records) -> dict[str, Record]:
    """A failed trial runs again, so to a new command it has not run."""
    return {key: record for key, record in records.items() if record.status != "failed"}
