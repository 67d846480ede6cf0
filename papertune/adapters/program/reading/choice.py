"""Which of the series that a name matches it means."""

from collections import Counter
from collections.abc import Sequence

from papertune.adapters.program.reading import words
from papertune.adapters.program.reading.places import Kind
from papertune.adapters.program.reading.series import TWICE, Series
from papertune.adapters.program.reading.sightings import Name, Sighting
from papertune.adapters.program.reading.words import RECALLED, TEST, TRAIN, VALIDATION, part_in

MOST_SERIES = 200
SEVERAL = "has more than one reading"


class TwoReadingsError(Exception):
    """The output does not settle a metric.

    Attributes:
        readings: a sighting of each.
        cause: what is wrong with the metric, as the end of a sentence.
        epochs: the value of --epochs under which all of them would be epochs, if there is one.
    """

    def __init__(self, readings: Sequence[Sighting], cause: str, epochs: int = 0) -> None:
        super().__init__(cause)
        self.readings, self.cause, self.epochs = readings, cause, epochs


class Candidates:
    """All that one name has matched.

    Args:
        has_epochs: the trial has them. If not, the last value counts.

    Attributes:
        seen: the number of sightings.
    """

    def __init__(self, name: Name, *, has_epochs: bool) -> None:
        self.name, self._has_epochs = name, has_epochs
        self._series: dict[tuple[object, ...], Series] = {}
        self._lines_at: Counter[float | None] = Counter()
        self.seen = 0

    def begin_attempt(self) -> None:
        self._lines_at.clear()
        for series in self._series.values():
            series.begin_attempt()

    def add(self, new: Sighting) -> None:
        place = new.place
        self.seen += 1
        if self.name.ordinal:
            if place.is_partial:
                return
            self._lines_at[at := place.step if place.epoch is None else place.epoch] += 1
            if self._lines_at[at] != self.name.ordinal:
                return
        label = self._label_of(new)
        key = (label, place.kind, new.is_indirect, place.epoch is None)
        if key not in self._series:
            if len(self._series) == MOST_SERIES:
                return
            self._series[key] = Series(label, new)
            unplaced = self._series.get((label, Kind.ORDER, new.is_indirect, True))
            if place.kind == Kind.UNDER_EPOCH and unplaced and len(unplaced.points) == 1:
                self._series[key].leading = unplaced.points[0]
        self._series[key].add(new)

    def chosen(self, *, is_final: bool) -> Series | None:
        """None while there is none.

        Raises:
            TwoReadingsError: also before the end, when later lines may yet settle it.
        """
        candidates = self._worth_considering(is_final)
        if not candidates:
            return None
        by_label: dict[frozenset[str], list[Series]] = {}
        for series in sorted(candidates, key=lambda each: (each.is_indirect, each.kind)):
            by_label.setdefault(series.label, []).append(series)
        rivals = [self._of_best_kind(kinds, is_final) for kinds in by_label.values()]
        series = _least_qualified(rivals, self.name, is_final)
        if clash := series.clash:
            averages = [each for each in candidates if words.AVERAGES & each.points[-1].extra]
            others = [each.points[-1] for each in averages if each is not series]
            raise TwoReadingsError([clash.first, clash.second, *others], clash.cause)
        if is_final:
            self._check_other_kinds(series, by_label[series.label])
        return series

    def _label_of(self, new: Sighting) -> frozenset[str]:
        """Other words tell scores apart only where no epoch or step can show that they differ."""
        label = new.label
        if new.place.kind == Kind.ORDER:
            label |= new.extra if self._has_epochs else new.extra - {"final"}
        heading = new.place.heading
        firsts = [series.points[0] for series in self._series.values() if series.label == label]
        if heading and any(_sets_apart(heading, first.place.heading) for first in firsts):
            if part_in(heading) == TEST != self.name.part:
                return label | {TEST}
            if "best" in heading and "best" not in self.name.words:
                return label | {RECALLED}
        return label

    def _worth_considering(self, is_final: bool) -> list[Series]:
        found = list(self._series.values())
        found = [series for series in found if series.kind == Kind.CALLBACK] or found
        present = [series for series in found if RECALLED not in series.label]
        found = present or (found if is_final else [])
        lines = [series for series in found if series.kind != Kind.PROGRESS]
        settling = [series for series in lines if not series.label & {TRAIN, TEST}]
        if any(len(series.points) > 1 for series in settling) or not self._has_epochs:
            return lines if settling else found
        return found

    def _of_best_kind(self, kinds: list[Series], is_final: bool) -> Series:
        """A kind with a single line gives way to one that has a curve."""
        best = kinds[0]
        if len(best.points) > 1 or best.clash:
            return best
        enough = 2 if is_final else 3
        longer = [each for each in kinds[1:] if len(each.points) >= enough]
        if not is_final:
            longer = [each for each in longer if not each.has_epochs or _span(each) >= enough]
        elif best.kind == Kind.EPOCH:  # the summary of a training's one epoch
            longer = [each for each in longer if not each.has_epochs or _span(each) > 1]
        return longer[0] if longer else best

    def _check_other_kinds(self, chosen: Series, kinds: list[Series]) -> None:
        """Lines without an epoch or step of their own may be a second curve, or the result."""
        for other in kinds:
            if other is chosen or other.kind not in (Kind.UNDER_EPOCH, Kind.ORDER):
                continue
            last = other.points[-1]
            if chosen.kind > Kind.ORDER or other.is_indirect != chosen.is_indirect:
                continue
            if last.extra - {"final"} or any(last.agrees_with(each) for each in chosen.points):
                continue
            is_curve = len(other.points) >= (2 if other.has_epochs else 3)
            is_last = last.place.number > chosen.points[-1].place.number
            names_part = bool(self.name.part or chosen.label)
            if is_curve or (is_last and not self._has_epochs and not names_part):
                raise TwoReadingsError([chosen.points[-1], last], TWICE if is_curve else SEVERAL)


def _least_qualified(rivals: list[Series], name: Name, is_final: bool) -> Series:
    """A name means the series that it spells out whole, if that cannot be a slip.

    It can beside a validation score or an average, and beside both a training and a test score.
    """
    first = min(rivals, key=lambda series: len(series.label))
    others = [each for each in rivals if each is not first and not _is_copy(each, first, is_final)]
    added = {word for each in others for word in each.label - first.label}
    may_be_slip = VALIDATION in added or {TRAIN, TEST} <= added or words.AVERAGES & added
    is_headed = part_in(first.points[0].place.heading) == VALIDATION and not name.part
    if (
        may_be_slip
        or (is_headed and TEST in added)
        or not all(first.label < each.label for each in others)
    ):
        readings = sorted((each.points[0] for each in (first, *others)), key=_order_in_output)
        raise TwoReadingsError(readings, SEVERAL)
    return first


def _sets_apart(heading: tuple[str, ...], earlier: tuple[str, ...]) -> bool:
    """A heading qualifies only a label that has also come outside such a heading."""
    return (part_in(heading), "best" in heading) != (part_in(earlier), "best" in earlier)


def _is_copy(one: Series, other: Series, is_final: bool) -> bool:
    """The same scores under two labels. Training and test scores are equal only by chance."""
    if (one.label ^ other.label) & {TRAIN, TEST}:
        return False
    if not is_final:
        return one.points[0].agrees_with(other.points[0])
    pairs = zip(one.points, other.points, strict=False)
    return len(one.points) == len(other.points) and all(a.agrees_with(b) for a, b in pairs)


def _span(series: Series) -> float:
    """In epochs."""
    return (series.points[-1].place.epoch or 0) - (series.points[0].place.epoch or 0) + 1


def _order_in_output(sighting: Sighting) -> tuple[int, int]:
    return sighting.place.number, sighting.start
