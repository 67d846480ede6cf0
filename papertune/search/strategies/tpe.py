"""The search that Optuna's TPE steers. Optuna itself is loaded only once a suggestion is needed."""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration, Records
from papertune.search.group import Group
from papertune.search.promotion import with_promotions
from papertune.search.strategies.protocol import Layout, Sampler, Strategy
from papertune.spec.axes import Choice, span_of
from papertune.spec.metrics import Metric
from papertune.spec.params import Params, show
from papertune.spec.seeds import search_seeds
from papertune.spec.space import Space, contains, groups_of, narrowed, size_of
from papertune.store.manifest import Manifest

RANDOM_START = 10
"""TPE draws at random until this many of a group's configurations have a result."""


class OptunaSearch(Strategy):
    """`--trials` distinct configurations in each group, each proposed from the results so far."""

    first_stage = "by Optuna"
    draws = True

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        """All that has been proposed within the space; lowering `--trials` discards none."""
        seeds = search_seeds(manifest.seeds)
        points = [params for params in manifest.suggested if contains(space, params)]
        configs = [Configuration.of(point, "search", seeds, records) for point in points]
        lacking = _wanted(manifest, space) - len(configs)
        if lacking > 0:
            return Layout(configs, unlisted=lacking, unsuggested=lacking)
        return Layout(with_promotions(configs, metric))

    def size(self, space: Space, trials: int) -> float:
        return len(groups_of(space)) * trials

    def sampler(self, group: Group, start_with: Sequence[Params]) -> Sampler:
        from papertune.search.optuna_study import Suggester

        return Suggester(group, start_with, RANDOM_START)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        groups = groups_of(manifest.space)
        wanted = max(_wanted(manifest, narrowed(manifest.space, group)) for group in groups)
        if wanted < manifest.trials:
            return [_few_configurations(manifest, wanted)]
        at_once = math.ceil(concurrency / (len(groups) * manifest.seeds))
        random = RANDOM_START + at_once - 1
        share = f"all {wanted}" if random >= wanted else f"about {random} of the {wanted}"
        note = f"Optuna draws at random until {RANDOM_START} trials have finished"
        if at_once > 1:
            note += f". With {concurrency} at a time"
        note += f", so {share} will be random." if at_once == 1 else f", {share} will be random."
        if random >= wanted:
            note += " Raise --trials for it to learn from results."
        return [note]


def _wanted(manifest: Manifest, space: Space) -> int:
    return int(min(manifest.trials, size_of(space, ranges=True)))


def _few_configurations(manifest: Manifest, count: int) -> str:
    note = (
        f"Optuna will try {count} configurations, not {manifest.trials}: the space has no more, "
        "since a list of values is a choice among them."
    )
    for name, axis in manifest.space.axes.items():
        if isinstance(axis, Choice) or span_of(axis) or name in manifest.space.group_by:
            continue
        numbers = sorted(value for value in axis.values if not isinstance(value, str))
        if len(numbers) > 1:
            span = f"{show(numbers[0])}..{show(numbers[-1])}{':log' if axis.log else ''}"
            return f"{note} To draw from a range, add continuous=True, or --set {name}={span}"
    return note
