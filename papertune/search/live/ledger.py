"""The records and decisions of a run, as they stand while it runs."""

from collections.abc import Callable, Iterable, Sequence

from papertune.search.configuration import Configuration
from papertune.search.plan import Plan, fresh_slots, make_plan, search_slots
from papertune.search.task import Task
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params, key_of, trial_id
from papertune.store.decisions import Decision, Halted, Resumed
from papertune.store.folder import Contents
from papertune.store.history import History
from papertune.store.records import Record


class Ledger:
    """A trial that failed in an earlier command runs again, so here it has not run.

    Args:
        write: puts decisions on the disk. By default nothing is written.
        interrupted: the records so far of the trials that have a checkpoint to go on from.

    Attributes:
        records: those that count, by id.
        latest: each trial's last record, whether it counts or not, in the order of their writing.
        failed_before: the records of the trials that failed in an earlier command.
        evaluated: the ids of the trials of the job's own settings.
        resumptions: how many records have ceased to count in this one.
        newly_stopped: trials that were paused, and now will not go on. The runner empties it.
    """

    def __init__(
        self,
        contents: Contents,
        write: Callable[[Sequence[Decision]], None] = lambda _: None,
        interrupted: Iterable[Record] = (),
    ) -> None:
        self.manifest, self._write = contents.manifest, write
        self.history = History(contents.decisions)
        self.latest = dict(contents.records)
        ended = self.history.counting(self.latest)
        self.failed_before = {key: r for key, r in ended.items() if r.status == "failed"}
        self.records = {key: r for key, r in ended.items() if r.status != "failed"}
        self.interrupted = {r.trial_id: r for r in interrupted if r.trial_id not in ended}
        settings = (setting for family in self.manifest.evaluate.values() for setting in family)
        self.evaluated = {
            trial_id(s.params, *slot)
            for s in settings
            for slot in fresh_slots(self.manifest, s.seeds)
        }
        self.resumptions = 0
        self.newly_stopped: list[Record] = []

    def plan(self) -> Plan:
        return make_plan(self.manifest, self.records, self.history.decisions)

    def decide(self, *decisions: Decision) -> None:
        """They are on the disk before anything acts on them."""
        if decisions:
            self._write(decisions)
        for decision in decisions:
            if isinstance(decision, Resumed):
                del self.records[decision.trial_id]
                self.resumptions += 1
            elif isinstance(decision, Halted) and self.history.is_paused(decision.trial_id):
                self.newly_stopped.append(self.records[decision.trial_id])
            self.history.add(decision)

    def add(self, key: str, record: Record) -> None:
        self.latest.pop(key, None)
        self.records[key] = self.latest[key] = record

    def epochs_spent(self, key: str, record: Record) -> float:
        """A trial that reported no epoch counts as a whole training, unless it went wrong."""
        whole = self.manifest.epochs_of(record.seed)
        reached = record.curve[-1]["epoch"] if record.curve else 0
        trained = min(whole, reached or (whole if record.status == "completed" else 1))
        return (trained if self.manifest.schedule else 1) + self.history.repeated[key]

    def config_of(self, params: Params) -> Configuration:
        """On the search's seeds."""
        group = {
            name: value for name, value in params.items() if name in self.manifest.space.group_by
        }
        dropped = self.history.course(group).dropped.get(key_of(params))
        slots = search_slots(self.manifest)
        return Configuration.of(params, "search", slots, self.records, dropped)

    def task_for(self, config: Configuration, slot: Slot) -> Task:
        params, stage = config.params, config.stage
        if stage == "finalist" or stage == "confirm" or stage == "evaluate":
            return Task(params, slot, stage, stage)
        latest = self.history.latest.get(trial_id(params, *slot))
        purpose = latest.purpose if isinstance(latest, Resumed) else "search"
        return Task(params, slot, "finalist" if purpose == "finalist" else stage, purpose)

    def may_go_on(self, record: Record) -> bool:
        """Whether a trial that was halted has a use for its checkpoint."""
        latest = self.history.latest.get(record.trial_id)
        if record.status != "stopped_early" or latest is None:
            return False
        return latest.kind == "paused" or (latest.kind == "resumed" and latest.epoch > 0)
