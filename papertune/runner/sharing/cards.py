"""The trials that hold a share of a GPU, of all the sessions that use one backend."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from papertune.runner.sharing.packer import Packer
from papertune.runner.sharing.timing import Moment, Stopwatch
from papertune.spec.flags.resources import Node, Shares


@dataclass(frozen=True)
class Place:
    """Where a trial begins.

    Attributes:
        card: gives a name for it; an empty one until that is known.
        is_cold: it is its worker's first trial.
    """

    card: Callable[[], str] = lambda: "0"
    is_cold: bool = False


@dataclass(eq=False)
class Seat:
    """One trial's, from when it is handed out.

    Attributes:
        holds: the part of a card that is counted as its own.
        is_large: it needs more than the others, who could keep it waiting for ever.
        place: None while it does not run.
        stopwatch: under `auto`, while it does.
        crowd: the most trials that its card has had meanwhile, itself included.
    """

    holds: Callable[[], float]
    is_large: bool
    place: Place | None = None
    stopwatch: Stopwatch | None = None
    card: str = ""
    now: Moment = field(default_factory=Moment)
    crowd: int = 1


class Cards:
    """Ray places the trials. This keeps count, and may be called from any thread.

    Attributes:
        trials: about how many there were to run at the start.
        packers: under `auto`. In an experiment a method's cells have one, by the method's name.
    """

    def __init__(self, nodes: Sequence[Node], clock: Callable[[], float]) -> None:
        self.nodes, self.count = nodes, sum(node.gpus for node in nodes)
        self._clock, self._time = clock, clock()
        self.trials = 0
        self.packers: dict[str, Packer] = {}
        self._seats: list[Seat] = []
        self._lock = threading.RLock()

    def share_for(self, shares: Shares, method: str) -> float:
        """Of a trial that needs no more than the others."""
        if not (shares.is_auto and shares.gpus):
            return shares.gpus
        return 1 / self.packers[method].on_a_card if method in self.packers else 1

    def has_room(self, share: float) -> bool:
        with self._lock:
            held = sum(seat.holds() for seat in self._seats)
        return held + share <= self.count + 1e-6

    @property
    def is_clearing(self) -> bool:
        """Whether a large trial waits for others to leave a card."""
        with self._lock:
            return any(seat.is_large and not seat.place for seat in self._seats)

    def add(self, seat: Seat) -> None:
        with self._lock:
            self._seats.append(seat)

    def move(self, seat: Seat, place: Place | None) -> None:
        """Its trial begins there, and its time from nothing; or it waits."""
        with self._lock:
            self.advance()
            seat.place, seat.now, seat.stopwatch = place, Moment(), None

    def remove(self, seat: Seat) -> None:
        with self._lock:
            self.advance()
            self._seats.remove(seat)

    def advance(self) -> None:
        """Bring each seat's `now` up to the present."""
        with self._lock:
            before, self._time = self._time, self._clock()
            seconds = self._time - before
            running = [seat for seat in self._seats if seat.place]
            for seat in running:
                if seat.place and not seat.card:
                    seat.card = seat.place.card()
            on_card = Counter(seat.card for seat in running)
            for seat in running:
                company = on_card[seat.card] if seat.card else 1
                seat.now = Moment(seat.now.seconds + seconds, seat.now.load + company * seconds)
                seat.crowd = max(seat.crowd, company)
