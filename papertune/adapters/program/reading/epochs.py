"""A series' evaluations as epochs, by the program's own numbers where it gives them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from papertune.adapters.program.reading.choice import SEVERAL, TwoReadingsError
from papertune.adapters.program.reading.places import EpochFacts, Kind
from papertune.adapters.program.reading.series import Series
from papertune.adapters.program.reading.sightings import Sighting
from papertune.spec.reading import Counting, whole_if_it_is

_AS_GIVEN = Counting("epoch")
_IN_ORDER = Counting("evaluation")


def counting_so_far(
    series: Series, facts: EpochFacts, epochs: int, example: Counting | None
) -> Counting | None:
    """While the program runs. None if only its end can tell, so nothing is reported until then."""
    first = series.points[0]
    if series.leading and not example:
        return None
    if series.has_epochs:
        if series.kind == Kind.CALLBACK or facts.has_fractions or 0 not in facts.seen:
            return _AS_GIVEN
        if example and example.unit == "epoch":
            return example
        is_from_zero = 0 in facts.trained_in or facts.total == epochs - 1
        return Counting("epoch", offset=1) if is_from_zero else None
    if series.interrupted or (example and example.unit == "epoch"):
        return None
    if example and example.unit in (
        ("evaluation",) if series.is_counted else ("evaluation", "step")
    ):
        return example
    if not series.is_counted:
        is_sure = first.place.step == 1 or (first.place.is_round and first.place.step == 0)
        return Counting("step", offset=int(first.place.step == 0)) if is_sure else None
    if len(series.points) < 2:  # it may be from before the training
        return None
    second = series.points[1]
    return None if second.agrees_with(first) or second.place.step else _IN_ORDER


def settled(
    series: Series, facts: EpochFacts, epochs: int, example: Counting | None
) -> tuple[Counting, list[Sighting]]:
    """Once the program has ended: its counting, and the points that this applies to."""
    points = series.points
    if series.leading and (facts.current or 0) > (points[-1].place.epoch or 0):
        return _IN_ORDER, [series.leading, *points]  # each epoch is named after its score
    if series.has_epochs:
        offset = 0 if series.kind == Kind.CALLBACK else _offset(points, facts, epochs, example)
        return Counting("epoch", offset=offset), points
    if not series.is_counted:
        is_known = example and example.unit != "epoch"
        return (example if example and is_known else _by_steps(points, epochs)), points
    points = [*series.interrupted[: max(0, epochs - len(points))], *points]
    return (_IN_ORDER, points) if len(points) <= epochs else _explain_surplus(points, epochs)


def certain_points(series: Series, facts: EpochFacts, passed: int) -> int:
    """How many of a running program's points no later line should change. `passed` were before.

    A point waits for the next epoch if its own may have more evaluations, if it is a state of a
    progress bar, or if it is the first and a line with a plainer label may follow.
    """
    points, last = series.points, series.points[-1]
    epoch = last.place.epoch
    if series.kind != Kind.CALLBACK and epoch is not None and (facts.current or 0) > epoch:
        return len(points)
    is_tentative = series.kind in (Kind.PROGRESS, Kind.TAG)
    is_qualified = len(points) == 1 and bool(series.label or last.extra or series.is_indirect)
    earlier = [each.place.epoch for each in points[-3:-1]]
    is_once_an_epoch = bool(earlier) and len({*earlier, epoch}) == len(earlier) + 1
    may_have_more = epoch is not None and last.place.step is not None and not is_once_an_epoch
    if not (is_tentative or is_qualified or may_have_more):
        return len(points)
    if epoch is None:
        return max(passed, len(points) - 1)
    return bisect_left(points, epoch, lo=passed, key=lambda each: each.place.epoch or 0)


def numbered(
    points: Sequence[Sighting], counting: Counting, start: int = 0, end: int | None = None
) -> Iterator[tuple[int, float, Sighting]]:
    """Each of `points[start:end]`, with its index and epoch, less those from before training."""
    indices = range(len(points))[start:end]
    count = _within_epochs if counting.unit == "epoch" else _by_number
    for index, epoch in count(points, counting, indices):
        if round(epoch, 4) > 0:
            yield index, whole_if_it_is(epoch), points[index]


def last_value(series: Series) -> Sighting:
    """For a trial without epochs. Its last two lines must be of one sort, or agree."""
    *_, before, last = series.points[0], *series.points[-2:]
    headings = {before.place.heading, last.place.heading} - {()}
    is_other_sort = _sort_of(before) != _sort_of(last) or len(headings) > 1
    if series.kind == Kind.ORDER and is_other_sort and not before.agrees_with(last):
        raise TwoReadingsError([before, last], SEVERAL)
    return last


def _within_epochs(
    points: Sequence[Sighting], counting: Counting, indices: range
) -> Iterator[tuple[int, float]]:
    """Several evaluations in one epoch are spread evenly over it."""
    if 0 in indices and _is_before_training(points):
        indices = indices[1:]
    for epoch, group in groupby(indices, key=lambda index: points[index].place.epoch or 0):
        within = list(group)
        reached = (points[within[0] - 1].place.epoch or 0) if within[0] else epoch
        begin = max(reached if reached < epoch else -1, epoch - 1, -counting.offset)
        for count, index in enumerate(within, 1):
            yield index, counting.offset + begin + (epoch - begin) * count / len(within)


def _by_number(
    points: Sequence[Sighting], counting: Counting, indices: range
) -> Iterator[tuple[int, float]]:
    for index in indices:
        number = (points[index].place.step or 0) if counting.unit == "step" else index + 1
        if number % counting.copies == 0:
            yield index, (number // counting.copies + counting.offset) * counting.scale


def _offset(
    points: Sequence[Sighting], facts: EpochFacts, epochs: int, example: Counting | None
) -> int:
    """1 if the program's epoch 0 is its first, and 0 if that comes before the training."""
    if facts.has_fractions or 0 not in facts.seen:
        return 0
    highest = max(facts.seen)
    if highest == epochs - 1 or any(p.place.epoch == 0 and _has_own_step(p) for p in points):
        return 1
    if highest in (epochs, facts.total) or facts.trained_in == {1}:
        return 0
    return example.offset if example and example.unit == "epoch" else 1


def _by_steps(points: Sequence[Sighting], epochs: int) -> Counting:
    """--epochs counts the steps if they stay within it, and otherwise the evaluations."""
    steps = [each.place.step or 0 for each in points]
    is_each_step = steps[:2] in ([0, 1], [0]) and steps[-1] != epochs
    is_from_zero = steps[0] == 0 and (points[0].place.is_round or is_each_step)
    if steps[-1] + is_from_zero <= epochs:
        return Counting("step", offset=int(is_from_zero))
    before_training = int(steps[0] == 0 and not is_from_zero)
    scale = min(1, epochs / (len(steps) - before_training))
    return Counting("evaluation", scale=scale, offset=-before_training)


def _explain_surplus(points: list[Sighting], epochs: int) -> tuple[Counting, list[Sighting]]:
    """There are more lines than epochs, and none gives its epoch or step."""
    copies, odd = divmod(len(points), epochs)
    if not odd and all(p.agrees_with(points[at - at % copies]) for at, p in enumerate(points)):
        return Counting("evaluation", copies=copies), points
    if len(points) <= epochs + 2:  # a line of another sort before the first epoch or after the last
        for first in (0, 1):
            inner, outer = points[first : first + epochs], points[:first] + points[first + epochs :]
            sorts = set(map(_sort_of, inner))
            is_recap = not first and all(any(map(p.agrees_with, inner)) for p in outer)
            if is_recap or (
                epochs > 1 and len(sorts) == 1 and sorts.isdisjoint(map(_sort_of, outer))
            ):
                return Counting("evaluation", offset=-first), points[: first + epochs]
    if by_steps := _between_steps(points, epochs):
        return by_steps
    sorts_of_line = {(_sort_of(each), each.place.heading): each for each in reversed(points)}
    readings = list(reversed(sorts_of_line.values()))[:4] if len(sorts_of_line) > 1 else points[-2:]
    cause = f"comes {len(points)} times, with no epoch or step, and --epochs is {epochs}"
    raise TwoReadingsError(readings, cause, epochs=len(points))


def _between_steps(points: list[Sighting], epochs: int) -> tuple[Counting, list[Sighting]] | None:
    """Other lines have given the steps, so these are evaluations, less one at either end."""
    first = int(points[0].place.step is None)
    end = len(points) - (points[-1].place.step == points[-2].place.step)
    steps = [each.place.step or 0 for each in points[first:end]]
    if len(steps) < 2 or any(a >= b for a, b in pairwise(steps)):
        return None
    return Counting("evaluation", scale=min(1, epochs / len(steps)), offset=-first), points[:end]


def _is_before_training(points: Sequence[Sighting]) -> bool:
    return points[0].place.kind == Kind.STEP and points[0].place.step == 0


def _has_own_step(sighting: Sighting) -> bool:
    return sighting.place.kind == Kind.STEP and bool(sighting.place.step)


def _sort_of(sighting: Sighting) -> frozenset[str]:
    return frozenset(sighting.context) - {"final", sighting.place.rank}
