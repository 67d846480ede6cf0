"""What a kind of search must provide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from papertune.search.configuration import Configuration, Records
from papertune.search.group import Grid, Group
from papertune.spec.metrics import Metric
from papertune.spec.schedule import SchedulerName
from papertune.spec.spaces.params import Params
from papertune.spec.spaces.space import Space
from papertune.store.manifest import Manifest


@dataclass(frozen=True)
class Layout:
    """The configurations of one group's search so far.

    Attributes:
        unlisted: a guess at how many will follow.
        unsuggested: how many of those a sampler must propose.
    """

    configs: Sequence[Configuration]
    unlisted: int = 0
    unsuggested: int = 0
    grids: Sequence[Grid] = ()


class Sampler(Protocol):
    """Proposes one group's configurations, and learns from their results."""

    def suggest(self) -> Params:
        """A configuration that has not been proposed. The space must have one left."""

    def tell(self, config: Configuration) -> None:
        """Take the result of a configuration, all of whose seeds have run."""


class Strategy(Protocol):
    """A kind of search. It keeps no state: all that it knows is in the manifest and the records.

    Attributes:
        first_stage: completes "12 trials ..." in the outline of a run.
        method: completes "We tried 12 configurations, using ..." in the appendix.
        draws: it tries `--trials` configurations, from ranges as well as lists.
        is_random: each draw is independent of the others and of their results.
        follows_edges: it looks beyond the listed values, so an optimum on an edge is worth a note.
        finds_fronts: it can serve `--pareto`.
        scheduler: the default of `--scheduler`.
    """

    first_stage: str
    method: str = "a search of our own"
    draws: bool = False
    is_random: bool = False
    follows_edges: bool = False
    finds_fronts: bool = True
    scheduler: SchedulerName = "asha"

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        """The configurations that these records call for, in the space of one group."""

    def size(self, space: Space, trials: int) -> float:
        """About how many configurations it runs over all groups, found without listing them."""

    def sampler(
        self, group: Group, start_with: Sequence[Params], manifest: Manifest
    ) -> Sampler | None:
        """Needed by a search whose layout leaves configurations unsuggested."""
        return None

    def method_in(self, manifest: Manifest) -> str:
        """`method`, for a search that has several."""
        return self.method

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        """What a user might not expect of this search, to be said before it starts."""
        return []
