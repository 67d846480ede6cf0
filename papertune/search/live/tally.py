"""What one group's search has found and spent so far, kept up to date trial by trial."""

import math
from collections.abc import Iterable, Sequence

from papertune.search.configuration import Configuration, ranked
from papertune.search.group import Group
from papertune.search.live.ledger import Ledger
from papertune.search.plan import search_slots
from papertune.search.selection.pareto import front_of
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params, key_of, matches, trial_id
from papertune.store.records import Record


class Tally:
    """Made afresh from the ledger at each stage, so a crash loses none of it.

    Attributes:
        leaders: the best configurations, as many as there are to be finalists, or else one.
        front: those that no other has beaten, under `--pareto`.
        since_gain: the keys of the configurations that have ended since the leader, or since the
            front last changed.
        epochs: by id, what each of the group's trials has trained, or may still train.
        promised: the ids of the trials that have not ended, of configurations that have begun.
        is_closed: no new configuration will start.
        shortest: the seconds of the quickest trial that completed.
    """

    def __init__(self, group: Group, ledger: Ledger) -> None:
        self._group, self._ledger, self._manifest = group, ledger, ledger.manifest
        self.leaders: Sequence[Configuration] = ()
        self.front: Sequence[Configuration] = ()
        self.since_gain: set[str] = set()
        self.epochs: dict[str, float] = {}
        self.promised: set[str] = set()
        self.shortest, self.is_closed = math.inf, bool(group.closed_because)
        configs = {trial_id(c.params, *slot): c for c in group.configs for slot in c.records}
        ended: dict[int, Configuration] = {}
        for key, record in ledger.latest.items():  # in the order in which they ended
            if matches(record.params, group.params) and key not in ledger.evaluated:
                self._spend(key, record)
            if config := configs.get(key):
                ended[id(config)] = ended.pop(id(config), config)
        for config in ended.values():
            self.take_in(config)
            if config.missing and config.finished and not self.is_closed:
                self.promise(config)
        self.leaders, self.front = group.ranking[: self._count], group.front

    @property
    def _count(self) -> int:
        return max(1, self._manifest.finalists)

    def promise(self, config: Configuration) -> None:
        """Its missing trials will run, whatever the limits say by then."""
        for key in (trial_id(config.params, *slot) for slot in config.missing):
            self.epochs[key] = self._manifest.epochs + self._ledger.history.repeated[key]
            self.promised.add(key)

    def note_end(self, key: str, record: Record) -> None:
        self.promised.discard(key)
        self._spend(key, record)
        if record.status == "stopped_early":  # so its other trials never run
            self.release(record.params, search_slots(self._manifest)[1:])

    def release(self, params: Params, slots: Iterable[Slot]) -> None:
        """From the promise to run these."""
        for key in (trial_id(params, *slot) for slot in slots):
            self.promised.discard(key)
            self.epochs.pop(key, None)

    def take_in(self, config: Configuration) -> None:
        if config.missing:
            return
        others = [each for each in self.leaders if each.params != config.params]
        self.leaders = ranked([*others, config], self._group.metric)[: self._count]
        self.front = front_of([*self.front, config], self._group.objectives)
        if any(each is config for each in (*self.leaders[:1], *self.front)):
            self.since_gain = set()
        else:
            self.since_gain.add(key_of(config.params))

    def _spend(self, key: str, record: Record) -> None:
        self.epochs[key] = self._ledger.epochs_spent(key, record)
        if record.status == "completed":
            self.shortest = min(self.shortest, record.seconds)
