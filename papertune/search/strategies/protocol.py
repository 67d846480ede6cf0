"""What a kind of search must provide."""

from typing import Protocol

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.job import Job
from papertune.spec.spaces.space import Space, groups_of
from papertune.store.decisions import Decision, Proposed
from papertune.store.history import Course
from papertune.store.manifest import Manifest


class Sampler(Protocol):
    """Proposes one group's configurations, and learns from their results."""

    def suggest(self) -> Proposed:
        """A configuration that has not been proposed. The space must have one left."""

    def tell(self, config: Configuration) -> None:
        """Take the result of a configuration whose trials have run; again if it is resumed."""


class Strategy(Protocol):
    """A kind of search. It keeps no state: all that it knows is in the run folder.

    Attributes:
        first_stage: completes "12 trials ..." in the outline of a run.
        method: completes "We tried 12 configurations, using ..." in the appendix.
        draws: it tries `--trials` configurations, from ranges as well as lists.
        finds_fronts: it can serve `--pareto`.
    """

    first_stage: str
    method: str = "a search of our own"
    draws: bool = False
    finds_fronts: bool = True

    def begin(self, manifest: Manifest, group: Group, course: Course) -> list[Decision]:
        """What it can propose without any result, and has not."""
        return []

    def extend(self, group: Group, course: Course) -> list[Decision]:
        """What else to try, now that all that is listed has run."""
        return []

    def unlisted(self, group: Group) -> int:
        """A guess at how many configurations it will add to those that are listed."""
        return 0

    def size(self, space: Space, trials: int) -> float:
        """About how many configurations it runs over all groups, found without listing them."""
        return len(groups_of(space)) * trials

    def sampler(self, group: Group, manifest: Manifest, job: Job) -> Sampler | None:
        """Needed by a search that begins with fewer configurations than `--trials`."""
        return None

    def method_in(self, manifest: Manifest) -> str:
        """`method`, for a search that has several."""
        return self.method

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        """What a user might not expect of this search, to be said before it starts."""
        return []
