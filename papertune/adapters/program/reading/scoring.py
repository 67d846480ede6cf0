"""A trial's epochs as its program's output arrives, and its result at the end."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from papertune.adapters.program.reading import epochs as numbering
from papertune.adapters.program.reading.choice import TwoReadingsError
from papertune.adapters.program.reading.curve import (
    Companions,
    Curve,
    epoch_before,
    epoch_saved,
    point_of,
)
from papertune.adapters.program.reading.entries import Ended, Entry
from papertune.adapters.program.reading.observer import Observer
from papertune.adapters.program.reading.places import Kind, Places
from papertune.adapters.program.reading.refusal import LONGEST_SHOWN, joined_refusal, refusal, shown
from papertune.adapters.program.reading.series import MOST_POINTS, Series
from papertune.adapters.program.reading.sightings import Name, Sighting
from papertune.adapters.program.reading.words import TEST, part_in, words_in
from papertune.spec.errors import DivergedError, TrialError
from papertune.spec.metrics import Metric
from papertune.spec.reading import Counting, Point, Reading
from papertune.spec.seeds import FIRST_LONG_SEED
from papertune.store.records import UNREADABLE


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What to read from a program.

    Attributes:
        metrics: the first selects.
        test_metrics: the names of those that only a trial which may see test data records.
        epochs: without them, the last value of each metric counts.
    """

    metrics: Sequence[Metric]
    test_metrics: Sequence[str] = ()
    patterns: Mapping[str, str] = field(default_factory=dict)
    epochs: int | None = None
    final_epochs: int | None = field(default=None, repr=False)

    def on_seed(self, seed: int) -> "Wanted":
        """With the epochs that such a trial is told to train for."""
        is_long = self.final_epochs and seed >= FIRST_LONG_SEED
        return replace(self, epochs=self.final_epochs) if is_long else self

    @property
    def last_words(self) -> list[str]:
        """A line that gives one of the metrics has one of these."""
        return [word for metric in self.metrics for word in words_in(metric.name)[-1:]]

    @property
    def signature(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:8]


class Scoring:
    """Raises TrialError, with the fault UNREADABLE, where the output has two readings.

    Args:
        example: the counting of a trial that has completed.

    Attributes:
        read_from: the latest line of each metric that has been reported.
    """

    def __init__(self, wanted: Wanted, *, may_test: bool, example: Counting | None = None) -> None:
        self._wanted, self._example = wanted, example
        self._selecting = wanted.metrics[0]
        names = {m.name: Name(m.name, wanted.patterns.get(m.name)) for m in wanted.metrics}
        places = Places(wanted.epochs, inherits=not example or example.unit != "evaluation")
        self.observer = Observer(names, wanted.test_metrics, places, has_epochs=bool(wanted.epochs))
        hidden = () if may_test else wanted.test_metrics
        self._others = [name for name in list(names)[1:] if name not in hidden]
        self._companions: dict[str, Companions] = {}
        self._followed: Series | None = None
        self._passed = 0
        self._state: tuple[object, ...] = ()
        self._last_reported = 0.0
        self._saved_at: float | None = None
        self.read_from: dict[str, str] = {}

    def add(self, entry: Entry) -> None:
        self.observer.add(entry)
        if isinstance(entry, Ended):
            self._saved_at = entry.saved_at

    def new_points(self) -> list[Point]:
        """The epochs that have become certain since the last call."""
        epochs, facts = self._wanted.epochs, self.observer.places.facts
        state = (self.observer.candidates[self._selecting.name].seen, facts.current)
        if state == self._state:
            return []
        self._state = state
        series = self._chosen(self._selecting.name, is_final=False)
        if not epochs or not series:
            return []
        self._check_length(series)
        if not (counting := numbering.counting_so_far(series, facts, epochs, self._example)):
            return []
        if series is not self._followed or self._passed > len(series.points):
            self._followed, self._passed = series, 0
        certain = numbering.certain_points(series, facts, self._passed)
        pairs = numbering.numbered(series.points, counting, self._passed, certain)
        found = self._found(is_final=False)
        self._passed, points = certain, []
        for rank, epoch, own in pairs:
            if epoch > self._last_reported and (epoch <= epochs or not series.is_counted):
                self._last_reported, self.read_from[self._selecting.name] = epoch, shown(own)
                others = self._beside(own, rank, len(series.points), found)
                points.append(point_of(self._selecting.name, epoch, own, others))
        return points

    def result(self) -> Reading | None:
        """None if the selecting metric never appeared.

        Raises:
            DivergedError: it is not finite, at the end or at any epoch.
        """
        name = self._selecting.name
        if not (series := self._chosen(name, is_final=True)):
            self._refuse_if_joined(name)
            return None
        for test_metric in self._wanted.test_metrics:  # so that a search trial shows its doubts
            self._chosen(test_metric, is_final=True)
        found = self._found(is_final=True)
        with self._refusing(name):
            if self._wanted.epochs:
                reading = self._best_epoch(series, found, self._wanted.epochs)
            else:
                reading = self._last_values(series, found)
        for point in reading.curve or [reading.metrics]:
            if not math.isfinite(point[name]):
                raise DivergedError(f"{name} is {point[name]}")
        return replace(reading, remarks=self._remarks(series, reading))

    def never_appeared(self, name: str) -> str:
        """The cause of a failure, in one line."""
        if pattern := self._wanted.patterns.get(name):
            return f"The program never printed {name}: nothing matched {pattern!r}."
        near = self.observer.near[name]
        others = f" Its lines have {', '.join(near)}." if near else ""
        return (
            f"The program never printed {name}, as {name}=0.5, {name}: 0.5 or JSON.{others} "
            "For another form, give --metric-pattern."
        )

    def _last_values(self, series: Series, found: Mapping[str, Series]) -> Reading:
        values = {self._selecting.name: numbering.last_value(series)}
        for name, other in found.items():
            with self._refusing(name):
                values[name] = numbering.last_value(other)
        return _reading_of(values)

    def _best_epoch(self, series: Series, found: Mapping[str, Series], epochs: int) -> Reading:
        self._check_length(series)
        name, facts = self._selecting.name, self.observer.places.facts
        counting, points = numbering.settled(series, facts, epochs, self._example)
        numbered = list(numbering.numbered(points, counting)) or [(len(points) - 1, 1, points[-1])]
        curve: Curve = [(epoch, own) for _, epoch, own in numbered]
        self._companions.clear()
        repeated = {n: each for n, each in found.items() if len(each.points) > 1 or len(curve) == 1}
        beside = [self._beside(own, rank, len(points), repeated) for rank, _, own in numbered]
        best = min(range(len(curve)), key=lambda at: self._selecting.cost(curve[at][1].value))
        best_epoch, own = curve[best]
        apart = {n: each.points[-1] for n, each in found.items() if n not in beside[best]}
        their_epochs = {n: epoch_before(curve, each) for n, each in apart.items()}
        return replace(
            _reading_of({name: own, **beside[best], **apart}),
            curve=[point_of(name, *pair, o) for pair, o in zip(curve, beside, strict=True)],
            best_epoch=best_epoch,
            other_epochs={n: epoch for n, epoch in their_epochs.items() if epoch != best_epoch},
            checkpoint_epoch=epoch_saved(curve, self._saved_at),
            counting=counting,
        )

    def _beside(
        self, own: Sighting, rank: int, among: int, found: Mapping[str, Series]
    ) -> dict[str, Sighting]:
        beside = {}
        for name, series in found.items():
            if name not in self._companions or self._companions[name].series is not series:
                self._companions[name] = Companions(series)
            if sighting := self._companions[name].beside(own, rank, among):
                beside[name] = sighting
        return beside

    def _found(self, *, is_final: bool) -> dict[str, Series]:
        """The series of the other metrics that this trial records."""
        chosen = {name: self._chosen(name, is_final=is_final) for name in self._others}
        return {name: series for name, series in chosen.items() if series}

    def _chosen(self, name: str, *, is_final: bool) -> Series | None:
        with self._refusing(name):
            return self.observer.candidates[name].chosen(is_final=is_final)

    @contextmanager
    def _refusing(self, name: str) -> Iterator[None]:
        try:
            yield
        except TwoReadingsError as error:
            message = refusal(self.observer.candidates[name].name, *self._flag_of(name), error)
            raise TrialError(message, fault=UNREADABLE) from None

    def _flag_of(self, name: str) -> tuple[str, str]:
        goal = next(metric.goal for metric in self._wanted.metrics if metric.name == name)
        return "--test-metric" if name in self._wanted.test_metrics else "--metric", goal

    def _refuse_if_joined(self, name: str) -> None:
        """As when `rmse` is asked for, and the program has train-rmse and valid-rmse."""
        own = words_in(name)
        near = self.observer.near[name].items()
        joined = {label: line for label, line in near if words_in(label)[-len(own) :] == own}
        if len(joined) > 1 and name not in self._wanted.patterns:
            flag, goal = self._flag_of(name)
            raise TrialError(joined_refusal(name, flag, goal, joined), fault=UNREADABLE)

    def _check_length(self, series: Series) -> None:
        if series.has_overflowed:
            raise TrialError(
                f"The program has given {self._selecting.name} over {2 * MOST_POINTS:,} times. "
                "Choose a metric that comes once for each evaluation.",
                fault="too many epochs",
            )

    def _remarks(self, series: Series, reading: Reading) -> list[str]:
        name, remarks = self._selecting.name, []
        headings = {part_in(each.place.heading) for each in (series.points[0], series.points[-1])}
        if TEST in series.label or (headings == {TEST} and TEST not in words_in(name)):
            remarks.append(
                f"The winner was selected on what the program calls a test score: it prints no "
                f"other {name}. Its test scores are therefore optimistic."
            )
        if (self._wanted.epochs or 0) > 1 == len(reading.curve):
            how = "only in a progress bar's last state" if series.kind == Kind.PROGRESS else "once"
            remarks.append(f"The program gives {name} {how}, so no trial can be stopped early.")
        missing = [other for other in self._others if other not in reading.metrics]
        return remarks + [self._missing(other) for other in missing]

    def _missing(self, name: str) -> str:
        lines = dict.fromkeys(self.observer.near[name].values())
        said = f"The program never printed {name}, so the report has no such score."
        if not lines:
            return said
        advice = " These lines come near; name one of them, and the trials are read again:"
        return "\n  ".join([said + advice, *(line[:LONGEST_SHOWN] for line in lines)])


def _reading_of(values: Mapping[str, Sighting]) -> Reading:
    return Reading(
        metrics={name: each.value for name, each in values.items()},
        read_from={name: shown(each) for name, each in values.items()},
    )
