"""Which trial comes next, of all the groups and families. It knows nothing of Ray."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from papertune.search.configuration import Configuration
from papertune.search.live.budget import Purse
from papertune.search.live.group_search import GroupSearch
from papertune.search.live.held import HeldFolds
from papertune.search.live.ledger import Ledger
from papertune.search.live.waiting import WaitingLine
from papertune.search.task import Task
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.reading import Point
from papertune.spec.scheduler import Scheduler
from papertune.spec.seeds import Slot, is_fresh
from papertune.spec.spaces.params import Params, trial_id
from papertune.store.decisions import Halted
from papertune.store.records import Record


@dataclass
class Section:
    """A group, or a family of settings: trials that take about as long as each other.

    Attributes:
        search: a group's.
        open_ids: its trials that wait or run.
        finished: its trials that have ended in this command, which took `seconds` in all.
        durations: of its completed trials, those of earlier commands too.
    """

    name: str
    search: GroupSearch | None = None
    open_ids: set[str] = field(default_factory=set)
    finished: int = 0
    seconds: float = 0
    durations: list[float] = field(default_factory=list)

    @property
    def expected(self) -> int:
        return self.search.expected if self.search else 0

    @property
    def remaining(self) -> int:
        return len(self.open_ids) + self.expected


class TrialQueue:
    """The trials that are missing or have failed. A trial that fails now is not tried again.

    Args:
        to_finish: the ids of stopped trials that are to train to their end.

    Attributes:
        reused: the trials of the plan that earlier commands ran.
        finished: those that have ended in this one.
    """

    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        scheduler: Scheduler | None = None,
        purse: Purse | None = None,
        to_finish: Collection[str] = (),
    ) -> None:
        self.purse = purse = purse or Purse(ledger)
        self.ledger, self.manifest, self._has_scheduler = ledger, ledger.manifest, bool(scheduler)
        manifest = self.manifest
        self._has_limits = bool(manifest.budget or manifest.patience) or manifest.target is not None
        self._under_way: deque[Task] = deque()
        self._waiting = WaitingLine(job.shares_work)
        self._second_tries = WaitingLine(job.shares_work)
        self._held = HeldFolds(manifest.drops)
        self._sections_of: dict[str, list[Section]] = {}
        self._halts: dict[str, Halted] = {}
        self.sections: list[Section] = []
        plan = ledger.plan()
        self.searches = [GroupSearch(job, ledger, group, scheduler, purse) for group in plan.groups]
        for search in self.searches:
            search.finish_stopped(to_finish)
            self._add(Section(search.group.name, search), search.next_stage())
        for name in job.evaluate:
            self._add(Section(name), plan.families[name])
        for section in self.sections:
            self._go_on(section)
        if self.manifest.budget:  # or the first group could spend it all
            self._waiting.deal(lambda task: self._sections_of[task.id][0].name)
        self.plan_at_start = ledger.plan()
        self.reused = sum(record is not None for _, record in self.plan_at_start.trials.values())
        self.finished = ledger.resumptions = 0

    @property
    def done(self) -> int:
        return self.reused + self.finished - self.ledger.resumptions

    @property
    def remaining(self) -> int:
        """The trials that wait or run, and a guess at those of the stages to come."""
        return len(self._sections_of) + sum(search.expected for search in self.searches)

    @property
    def is_done(self) -> bool:
        return not self._sections_of and not self._awaits_suggestions

    @property
    def learns(self) -> bool:
        """Whether the next trial depends on the results so far, so should be taken late."""
        may_stop = self._has_scheduler or self.manifest.drops
        return may_stop or self._awaits_suggestions or self._has_limits

    def take(self) -> Task | None:
        """The next trial; None if there is none, or none until a running one finishes.

        Trials that have begun come first. Those that failed in an earlier command come last, lest
        they end this one the same way. Rather than leave a worker idle, a fold runs unjudged.
        """
        while not self._has_one_under_way():
            refusing = self._refusing()
            for section in self.sections if refusing else ():
                self._go_on(section)  # the clock alone may have ended its search
            if self._under_way:
                break
            admits = partial(self._admits, refusing)
            if task := self._waiting.take(admits):
                return self._begun(task)
            if not self._suggest(refusing):
                if task := self._second_tries.take(admits):
                    return self._begun(task)
                if not self._run_ahead():
                    return None
        return self._under_way.popleft()

    def take_relative(self, task: Task) -> Task | None:
        """A waiting trial that can use this one's cached work."""
        if self._has_one_under_way():
            return None
        return self._begun(
            self._waiting.take_relative(task, partial(self._admits, self._refusing()))
        )

    def note_start(self, task: Task) -> None:
        for search in self._searches_of(task.id):
            search.referee.note_start(task.id, task.progress.curve if task.progress else [])

    def seconds_allowed(self, task: Task, since: float) -> float:
        """By the budget, for a trial that starts then. One that was resumed was known to fit."""
        is_new = task.purpose == "search" and task.id not in self.ledger.history.latest
        return self.purse.seconds_allowed(since) if is_new else math.inf

    def has_leader(self, task: Task) -> bool:
        return all(search.tally.leaders for search in self._searches_of(task.id))

    def foresee_too_small(self, task: Task, record: Record) -> InputError | None:
        """What the budget will lack, if a group's first trial keeps its pace so far."""
        if record.epochs < 2 or self.has_leader(task):
            return None
        pace = (record.seconds - (record.first_epoch_seconds or 0)) / (record.epochs - 1)
        whole = record.seconds + pace * (self.manifest.epochs - record.epochs)
        allowed = self.seconds_allowed(task, time.monotonic() - record.seconds)
        return self.purse.too_small(whole) if whole > 1.5 * allowed else None

    def give_up(self, task: Task) -> None:
        """The trial has had its time. It gets no record, and goes on if the budget is raised.

        Its configuration can have no score until then, so none of its other trials starts.
        """
        config = self.ledger.config_of(task.params)
        own = {trial_id(config.params, *slot) for slot in config.missing}
        cleared = [each.id for each in self._under_way if each.id in own]
        self._under_way = deque(each for each in self._under_way if each.id not in own)
        self._withdraw([*cleared, *self._waiting.drop(own), *self._held.ids_of(config)])
        for section in self._sections_of.pop(task.id):
            section.open_ids.remove(task.id)
            if section.search:
                section.search.was_cut = True
                section.search.tally.promised &= section.open_ids
                self._go_on(section)

    def halts(self, task: Task, points: Sequence[Point]) -> bool:
        """Take a running trial's newest points, and say whether it is paused or stopped there."""
        for search in self._searches_of(task.id) if task.purpose == "search" else ():
            if halted := search.referee.judge(task.id, points):
                self._halts[task.id] = halted
        return task.id in self._halts

    def is_pausing(self, task: Task) -> bool:
        return task.id in self._halts and self._halts[task.id].kind == "paused"

    def expect(self, record: Record) -> None:
        """Call it before the record is written, and `finish` after."""
        for search in self._searches_of(record.trial_id):
            search.expect(record)

    def finish(self, record: Record) -> None:
        key = record.trial_id
        self.ledger.add(key, record)
        if (halted := self._halts.pop(key, None)) and record.status == "stopped_early":
            self.ledger.decide(halted)
        self.finished += 1
        for section in self._sections_of.pop(key):
            section.open_ids.remove(key)
            section.finished += 1
            section.seconds += record.seconds
            if record.status == "completed":
                section.durations.append(record.seconds)
            if search := section.search:
                search.referee.note_end(key)
                search.tally.note_end(key, record)
                search.take_in(config := self.ledger.config_of(record.params))
                if self._has_scheduler and record.slot.is_first and config.missing:
                    self._enqueue(section, [search.listed(record.params)])
                self._judge(section, record.params)
                self._go_on(section)

    def peer_durations(self, task: Task) -> list[float]:
        """How long the completed trials of the task's group or family took."""
        sections = self._sections_of.get(task.id)
        return sections[0].durations if sections else []

    def may_win(self, record: Record) -> bool:
        """Whether a completed trial's configuration is its group's winner, or may become it."""
        leaders = [
            config for s in self.searches for config in (*s.tally.leaders[:1], *s.tally.front)
        ]
        if any(config.params == record.params for config in leaders):
            return True
        if is_fresh(record.seed):  # a setting's trials also confirm a winner that equals it
            return any(not search.group.has_ended for search in self.searches)
        return bool(self.ledger.config_of(record.params).missing)

    @property
    def _awaits_suggestions(self) -> bool:
        return any(search.unsuggested for search in self.searches)

    def _searches_of(self, trial_id: str) -> list[GroupSearch]:
        return [each.search for each in self._sections_of.get(trial_id, ()) if each.search]

    def _add(self, section: Section, configs: Sequence[Configuration]) -> None:
        records = [record for config in configs for record in config.finished]
        section.durations = [record.seconds for record in records if record.status == "completed"]
        self.sections.append(section)
        self._enqueue(section, configs)

    def _go_on(self, section: Section) -> None:
        """End the group's search if a limit says so, and list its next stage if one has ended."""
        search, open_ids = section.search, section.open_ids
        if not search:
            return
        may_close = self._has_limits and not search.tally.promised
        if may_close and search.close(has_waiting=bool(open_ids)):
            for line in (self._waiting, self._second_tries):
                line.drop(open_ids)
            self._withdraw(list(open_ids))
        elif open_ids or search.unsuggested or search.is_over:
            return
        self._enqueue(section, search.go_on())

    def _refusing(self) -> list[GroupSearch]:
        """The searches in which no new configuration may start now."""
        return [search for search in self.searches if self._has_limits and search.refusal()]

    def _admits(self, refusing: Sequence[GroupSearch], task: Task) -> bool:
        return all(
            search not in refusing or task.id in search.tally.promised
            for search in self._searches_of(task.id)
            if task.purpose == "search"
        )

    def _begun(self, task: Task | None) -> Task | None:
        if task and task.seed < self.manifest.seeds:
            for search in self._searches_of(task.id):
                search.tally.promise(self.ledger.config_of(task.params))
        return task

    def _has_one_under_way(self) -> bool:
        """Whether a trial that has begun waits to go on, if only because the scheduler says so."""
        for section in self.sections:
            if not self._under_way and section.search and (config := section.search.resume()):
                self._enqueue(section, [config])
        return bool(self._under_way)

    def _suggest(self, refusing: Sequence[GroupSearch]) -> bool:
        """Groups take turns, so that each suggestion can learn from more finished trials."""
        drawing = [each for each in self.searches if each.unsuggested and each not in refusing]
        if not drawing:
            return False
        search = max(drawing, key=lambda each: each.unsuggested)
        section = self.sections[self.searches.index(search)]
        config = search.suggest()
        self.reused += len(config.finished)
        self._enqueue(section, [config])
        self._go_on(section)
        return True

    def _enqueue(self, section: Section, configs: Sequence[Configuration]) -> None:
        ledger = self.ledger
        tasks = [
            ledger.task_for(config, slot) for config in configs for slot in self._slots(config)
        ]
        for task in self._waiting.relatives_together(tasks):
            if task.id in ledger.records or task.id in section.open_ids:
                continue
            self._sections_of.setdefault(task.id, []).append(section)
            section.open_ids.add(task.id)
            if len(self._sections_of[task.id]) == 1:
                self._line_up(task)
        for config in configs:  # an earlier command may have left it at a verdict
            self._judge(section, config.params)

    def _slots(self, config: Configuration) -> Iterable[Slot]:
        """The scheduler judges a configuration by its first trial, so the others wait for that."""
        first = [slot for slot in config.missing if slot.is_first]
        return first if self._has_scheduler and first else config.records

    def _line_up(self, task: Task) -> None:
        last = self.ledger.latest.get(task.id)
        has_begun = last or task.id in self.ledger.interrupted
        if last and last.status == "failed":
            self._second_tries.add(task)
        elif not has_begun and self._held.awaits_verdict(task):
            self._held.add(task)
        elif has_begun or self._is_promised(task):
            self._under_way.append(task)
            self._begun(task)
        else:
            self._waiting.add(task)

    def _is_promised(self, task: Task) -> bool:
        """A further trial of a configuration whose first has passed the scheduler."""
        return self._has_scheduler and not task.slot.is_first and task.seed < self.manifest.seeds

    def _judge(self, section: Section, params: Params) -> None:
        """Once all that a configuration lacks is held, drop it, or let its next fold run."""
        if not self._held or not section.search:
            return
        config = self.ledger.config_of(params)
        held = self._held.ids_of(config)
        if not held or len(held) < len(config.missing):
            return
        if section.search.drops(config):
            self._withdraw(held)
            self._go_on(section)
        else:
            self._release(config)

    def _run_ahead(self) -> bool:
        """Let one more fold run, of a configuration that has begun; False if none has one."""
        task = self._held.first_among([search.tally.promised for search in self.searches])
        if task:
            self._release(self.ledger.config_of(task.params))
        return task is not None

    def _release(self, config: Configuration) -> None:
        for task in self._held.release_next(config):
            self._under_way.append(task)
            self._begun(task)

    def _withdraw(self, trial_ids: Iterable[str]) -> None:
        """They are in no line, and will not run."""
        for key in trial_ids:
            self._held.discard(key)
            for section in self._sections_of.pop(key):
                section.open_ids.remove(key)
