"""`--finalists`: more validation seeds for a search's leaders, before one of them is chosen."""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration, Records, ranked
from papertune.spec.metrics import Metric
from papertune.spec.params import key_of
from papertune.spec.seeds import finalist_seeds
from papertune.store.manifest import Manifest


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
