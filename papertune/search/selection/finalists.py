"""`--finalists`: more validation seeds for a search's leaders, before one of them is chosen."""

import math
from collections.abc import Sequence
from dataclasses import replace

from papertune.search.configuration import Configuration, Records, ranked
from papertune.search.selection.rivals import rivals_of
from papertune.spec.metrics import Metric
from papertune.spec.seeds import finalist_seeds
from papertune.spec.spaces.params import key_of
from papertune.store.manifest import Manifest


def with_rival_to_finish(
    configs: Sequence[Configuration], metric: Metric, count: int
) -> Sequence[Configuration]:
    """The configurations, with the next stopped one that must train to its end marked as not run.

    That is one which, at the epoch that it reached, was close enough to the leader to be among the
    `count` finalists. They are finished one at a time, since each result may put the next out of
    the running, and so that an interrupted run finishes the same ones.
    """
    ranking = ranked(configs, metric)
    if not ranking:
        return configs
    closest = sorted(rivals_of(ranking[0], configs, metric), key=lambda rival: abs(rival.lead))
    stopped = next((rival.config for rival in closest[: count - 1] if rival.epoch), None)
    return [
        replace(config, stage="finalist", records=dict.fromkeys(config.records))
        if config is stopped
        else config
        for config in configs
    ]


def finalists_among(
    ranking: Sequence[Configuration], manifest: Manifest, records: Records
) -> list[Configuration]:
    """The leaders, each on the search's seeds and the further ones. One alone needs no more."""
    leaders, seeds = ranking[: manifest.finalists], finalist_seeds(manifest.seeds)
    if len(leaders) < 2:
        return []
    return [Configuration.of(config.params, "finalist", seeds, records) for config in leaders]


def finalist_trials(manifest: Manifest) -> int:
    """How many the stage adds to one group."""
    return manifest.finalists * (len(finalist_seeds(manifest.seeds)) - manifest.seeds)


def led_by_finalists(
    ranking: Sequence[Configuration], finalists: Sequence[Configuration], metric: Metric
) -> list[Configuration]:
    """The finalists in the order of their means, and then the rest as they were.

    A finalist that diverged or failed on a further seed has no mean, so it goes with the rest.
    """
    places = {key_of(config.params): at for at, config in enumerate(ranked(finalists, metric))}
    return sorted(ranking, key=lambda config: places.get(key_of(config.params), math.inf))
