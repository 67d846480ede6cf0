"""Taking a program's output, entry by entry, to the candidates of each metric."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from papertune.adapters.program.lines import Sieve
from papertune.adapters.program.reading.choice import Candidates
from papertune.adapters.program.reading.columns import Columns
from papertune.adapters.program.reading.entries import Entry, Logged, Printed, Resumed
from papertune.adapters.program.reading.fields import Field, Parsed, parse
from papertune.adapters.program.reading.places import Kind, Place, Places
from papertune.adapters.program.reading.sightings import Name
from papertune.adapters.program.reading.words import PLACING, TEST, part_in, words_in

_ALSO_MATTERS = r"\d/\d+\W*$|\bep|²"  # a counter alone; "ep 3"; R²
_MOST_NEAR = 6


class Observer:
    """Follows one trial's output.

    Attributes:
        candidates: by the metric's name.
        near: for each metric, lines with a label that comes near its name, by that label.
    """

    def __init__(
        self,
        names: Mapping[str, Name],
        test_metrics: Collection[str],
        places: Places,
        *,
        has_epochs: bool,
    ) -> None:
        self.candidates = {
            key: Candidates(name, has_epochs=has_epochs) for key, name in names.items()
        }
        self.near: dict[str, dict[str, str]] = {key: {} for key in names}
        self.places = places
        self._unseen = set(names)
        self._test_metrics = test_metrics
        named = {word for name in names.values() for word in name.words}
        self._columns = Columns(named)
        self._patterns = [name.pattern for name in names.values() if name.pattern]
        self._sieve = Sieve(sorted({word[:3] for word in named}), PLACING)
        words = map(re.escape, [*self._sieve.scoring, *PLACING])
        self._matters = re.compile("|".join([_ALSO_MATTERS, *words]), re.IGNORECASE)
        self._entries = 0

    @property
    def sieve(self) -> Sieve | None:
        """None if no words tell which lines matter."""
        return None if self._patterns or self._columns.has_header else self._sieve

    def add(self, entry: Entry) -> None:
        self._entries += 1
        if isinstance(entry, Resumed):
            self.places.begin_attempt()
            for candidates in self.candidates.values():
                candidates.begin_attempt()
        elif isinstance(entry, Logged):
            self._add_logged(entry)
        elif isinstance(entry, Printed) and self._may_matter(entry.text):
            line = self._columns.row(entry.text) or parse(entry.text)
            place = self.places.place(line, is_bar=entry.is_bar)
            self._match(line, replace(place, number=self._entries, time=entry.time))

    def _may_matter(self, text: str) -> bool:
        patterns = (self._matters, *self._patterns)
        return self._columns.has_header or any(pattern.search(text) for pattern in patterns)

    def _add_logged(self, entry: Logged) -> None:
        """Each scalar is a line of its own, whose label is its whole name."""
        is_callback = entry.kind == "callback"
        origin = words_in(entry.origin)
        part = part_in(origin[-1:]) if not is_callback or entry.origin == TEST else ""
        for name, value in entry.values.items():
            if is_callback:
                text = f"{name}={value:.6g}, as Lightning logged it in {entry.origin}"
            else:
                text = (
                    f"TensorBoard's tag {name} in {entry.origin}: {value:.6g} at step {entry.step}"
                )
            place = Place(
                text=text,
                kind=Kind.CALLBACK if is_callback else Kind.TAG,
                number=self._entries,
                time=entry.time,
                epoch=entry.epoch,
                step=entry.step,
            )
            tokens = tuple(name.split())
            field = Field(tokens=tokens, number=repr(value), context=origin, part=part)
            self._match(Parsed(text, [field]), place)

    def _match(self, line: Parsed, place: Place) -> None:
        found = {
            key: candidates.name.sightings(line, place)
            for key, candidates in self.candidates.items()
            if not candidates.name.pattern or Kind.CALLBACK < place.kind != Kind.TAG
        }
        tested = {each.start for key in self._test_metrics for each in found.get(key, ())}
        for key, sightings in found.items():
            for each in sightings:
                is_anothers = TEST in each.label and each.start in tested
                if key in self._test_metrics or not is_anothers:
                    self.candidates[key].add(each)
                    self._unseen.discard(key)
        for key in self._unseen:
            self._note_near(key, line, place)

    def _note_near(self, key: str, line: Parsed, place: Place) -> None:
        near, name = self.near[key], self.candidates[key].name
        for each in line.fields:
            label = " ".join(each.tokens[-2:])
            if (label in near or len(near) < _MOST_NEAR) and name.is_near(each):
                near[label] = place.shown
