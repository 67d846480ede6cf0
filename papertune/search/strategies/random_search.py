"""Seeded random search."""

from itertools import islice

from papertune.search.group import Group
from papertune.search.strategies.drawing import shortfall_notes
from papertune.search.strategies.protocol import Strategy
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.params import key_of
from papertune.spec.spaces.space import Space, groups_of
from papertune.store.decisions import Decision, Proposed
from papertune.store.history import Course
from papertune.store.manifest import Manifest


class RandomSearch(Strategy):
    """The first `--trials` distinct draws of a seeded sequence, so more trials extend it."""

    first_stage = "at random"
    method = "random search"
    draws = True

    def begin(self, manifest: Manifest, group: Group, course: Course) -> list[Decision]:
        draws = distinct_draws(group.space, manifest.search_seed, set())
        new = (params for params in draws if key_of(params) not in course.proposals)
        reason = f"drawn with the search seed {manifest.search_seed}"
        return [
            Proposed(group=group.params, params=params, sampler="random", reason=reason)
            for params in islice(new, group.unsuggested)
        ]

    def size(self, space: Space, trials: int) -> float:
        return len(groups_of(space)) * trials

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return shortfall_notes(manifest)
