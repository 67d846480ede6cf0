"""The sightings of one label on one kind of line, as one value for each evaluation."""

from collections import Counter
from dataclasses import dataclass, replace

from papertune.adapters.program.reading.places import Kind
from papertune.adapters.program.reading.sightings import Sighting

MOST_POINTS = 100_000
"""Of a longer series, only the end is kept."""

Position = tuple[float, float]
"""An epoch and a step, or 0 for either that is not known. Without both, the step is a count."""


@dataclass(frozen=True)
class Clash:
    """Two values where there should be one."""

    first: Sighting
    second: Sighting
    cause: str


FOLDS = "comes for several folds or runs"
AGAIN = "goes over its epochs again with other values, as for several folds or runs"
TWICE = "has two values at one point of the training"


class Series:
    """A value that comes again for the same evaluation, as from another rank, counts once.

    Another value for it is a clash; unless the training has ended, since a program often scores
    its test set last, with the same routine. Such an afterword is passed over.

    Attributes:
        interrupted: the points of an earlier attempt, where nothing says which of them stand.
        leading: a line of this label that came before any epoch was named.
    """

    def __init__(self, label: frozenset[str], first: Sighting) -> None:
        place = first.place
        self.label, self.kind, self.is_indirect = label, place.kind, first.is_indirect
        self.has_epochs = place.epoch is not None
        has_steps = place.step is not None and place.kind != Kind.ORDER
        self.is_counted = not self.has_epochs and not has_steps
        self.points: list[Sighting] = []
        self.interrupted: list[Sighting] = []
        self.leading: Sighting | None = None
        self.clash: Clash | None = None
        self.has_overflowed = False
        self._positions: list[Position] = []
        self._index: dict[Position, int] = {}
        self._counts: Counter[str] = Counter()
        self._last_of_rank: dict[str, Sighting] = {}
        self._echoed: set[Position] = set()
        self._afterwords: dict[Position, Clash] = {}
        self._outranked: set[frozenset[str]] = set()
        self._is_resuming = False

    def begin_attempt(self) -> None:
        """The program runs again. Its next sighting shows where it has gone on from."""
        self._is_resuming = True

    def add(self, new: Sighting) -> None:
        if self.clash or new.extra in self._outranked:
            return
        if self._is_resuming:
            self._resume(new)
        if self.points and len({self.points[0].place.fold, new.place.fold} - {""}) > 1:
            self.clash = Clash(self.points[0], new, FOLDS)
            return
        position = self._position(new)
        if position in self._index:
            self._repeat(position, new)
        elif self._positions and position < self._positions[-1]:
            self._after_the_end(position, self.points[-1], new)
        elif self._afterwords:  # the training had not ended after all
            self.clash = next(iter(self._afterwords.values()))
        else:
            self._append(position, new)

    def at(self, position: Position) -> Sighting | None:
        return self.points[self._index[position]] if position in self._index else None

    def _position(self, new: Sighting) -> Position:
        place = new.place
        if not self.is_counted:
            return place.epoch or 0, place.step or 0
        last = self._last_of_rank.get(place.rank)
        self._last_of_rank[place.rank] = new
        if not last or not (last.place is place or _goes_on(last, new)):
            self._counts[place.rank] += 1
        return 0, self._counts[place.rank]

    def _append(self, position: Position, new: Sighting) -> None:
        if len(self.points) == 2 * MOST_POINTS:
            self.has_overflowed = True
            self._keep(slice(MOST_POINTS, None))
        self._index[position] = len(self.points)
        self._positions.append(position)
        self.points.append(new)

    def _repeat(self, position: Position, new: Sighting) -> None:
        index = self._index[position]
        old = self.points[index]
        if _goes_on(old, new):
            self.points[index] = new
        elif old.agrees_with(new):
            if (old.extra, old.place.kind) == (new.extra, new.place.kind):
                self._echoed.add(position)
        elif old.extra < new.extra:
            self._outranked.add(new.extra)
        elif new.extra < old.extra and (index == 0 or old.extra != self.points[0].extra):
            self._outranked.add(old.extra)
            self.points[index] = new
        else:
            self._after_the_end(position, old, new)

    def _after_the_end(self, position: Position, old: Sighting, new: Sighting) -> None:
        """Hold it as an afterword, if it can be one."""
        is_last = position == self._positions[-1]
        clash = Clash(old, new, TWICE if is_last or old.place.rank != new.place.rank else AGAIN)
        self._afterwords.setdefault(position, clash)
        has_ended = new.place.is_after_training and not old.place.is_after_training
        has_shown_its_layout = len(self.points) > 1 and not self.is_counted
        always_echoes = len(self._echoed) == len(self.points) - 1 and position not in self._echoed
        is_a_rank = old.place.rank != new.place.rank or (is_last and always_echoes)
        starts_early = min(self._afterwords) <= self._positions[:2][-1]
        if len(self._afterwords) > (1 if starts_early else 2):  # a second pass over the epochs
            self.clash = replace(self._afterwords[min(self._afterwords)], cause=AGAIN)
        elif not has_ended and (is_a_rank or not has_shown_its_layout):
            self.clash = clash

    def _resume(self, new: Sighting) -> None:
        self._is_resuming = False
        self._afterwords.clear()
        if not self.is_counted:
            start = self._position(new)
            self._keep(slice(sum(position < start for position in self._positions)))
            return
        earlier = [*self.interrupted, *self.points]
        self.interrupted = [] if earlier[0].agrees_with(new) else earlier
        self._counts.clear()
        self._last_of_rank.clear()
        self._keep(slice(0))

    def _keep(self, kept: slice) -> None:
        self.points, self._positions = self.points[kept], self._positions[kept]
        self._index = {position: index for index, position in enumerate(self._positions)}
        self._echoed &= self._index.keys()


def _goes_on(old: Sighting, new: Sighting) -> bool:
    """Whether the new one is a later state of the same pass over the data."""
    return old.place.is_partial and new.place.counter >= old.place.counter
