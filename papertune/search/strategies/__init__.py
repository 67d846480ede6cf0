"""The kinds of search. To add one, write a `Strategy` and list it here."""

from papertune.search.strategies.draws import OptunaSearch, RandomSearch
from papertune.search.strategies.grids import GridSearch, RefiningSearch
from papertune.search.strategies.protocol import Strategy
from papertune.spec.errors import unknown
from papertune.store.manifest import Manifest

STRATEGIES: dict[str, Strategy] = {
    "grid": GridSearch(),
    "refine": RefiningSearch(),
    "random": RandomSearch(),
    "optuna": OptunaSearch(),
}


def strategy_named(name: str | None) -> Strategy:
    """A job that searches nothing is checked and described as a grid is."""
    if name is not None and name not in STRATEGIES:
        raise unknown("--search", str(name), STRATEGIES)
    return STRATEGIES[name or "grid"]


def strategy_of(manifest: Manifest) -> Strategy:
    return strategy_named(manifest.search)
