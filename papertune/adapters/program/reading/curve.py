"""A whole curve as a trial's result: its best epoch, and the other metrics beside that."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from papertune.adapters.program.reading.places import Kind
from papertune.adapters.program.reading.series import Series
from papertune.adapters.program.reading.sightings import Sighting
from papertune.spec.reading import Point

Curve = Sequence[tuple[float, Sighting]]
"""The selecting metric's sightings, each with its epoch."""

_SECONDS_TO_TELL_APART = 0.5
"""Lines that arrive closer than this do not show which of them a file was written beside."""


class Companions:
    """Finds the value that another metric had at one of the selecting metric's evaluations."""

    def __init__(self, series: Series) -> None:
        self.series = series
        self._by_line: dict[int, Sighting] = {}
        self._by_epoch: dict[float, Sighting] = {}
        self._indexed = 0

    def beside(self, point: Sighting, rank: int, among: int) -> Sighting | None:
        """`point` is the `rank`th, from 0, of `among` that the selecting metric has."""
        series, place = self.series, point.place
        for each in series.points[max(0, self._indexed - 1) :]:
            self._by_line[each.place.number] = each
            if each.place.epoch is not None:
                self._by_epoch[each.place.epoch] = each
        self._indexed = len(series.points)
        if place.number in self._by_line:
            return self._by_line[place.number]
        if series.has_epochs and place.epoch is not None:
            return series.at((place.epoch, place.step or 0)) or self._by_epoch.get(place.epoch)
        if place.kind in (Kind.STEP, Kind.TAG) and not series.is_counted and not series.has_epochs:
            return series.at((0, place.step or 0))
        return series.points[rank] if len(series.points) == among else None


def point_of(name: str, epoch: float, own: Sighting, others: Mapping[str, Sighting]) -> Point:
    point = {name: own.value} | {other: each.value for other, each in others.items()}
    if own.place.kind in (Kind.STEP, Kind.TAG):
        point.setdefault("step", own.place.step or 0)
    return point | {"epoch": epoch}


def epoch_before(curve: Curve, sighting: Sighting) -> float:
    """The last that was printed before this sighting; 0 if none was."""
    after = bisect_right(curve, sighting.place.number, key=lambda pair: pair[1].place.number)
    return curve[after - 1][0] if after else 0


def epoch_saved(curve: Curve, saved_at: float | None) -> float | None:
    """The epoch whose line is nearest in time to the last write, if the times can tell."""
    if saved_at is None:
        return None
    by_distance = sorted(curve, key=lambda pair: abs(pair[1].place.time - saved_at))[:2]
    if saved_at > curve[-1][1].place.time:
        return curve[-1][0]
    gap = abs(by_distance[0][1].place.time - by_distance[-1][1].place.time)
    return by_distance[0][0] if gap > _SECONDS_TO_TELL_APART else None
