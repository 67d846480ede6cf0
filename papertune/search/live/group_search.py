"""One group's search while it runs: it asks the sampler, the scheduler and the selection rules."""

from collections.abc import Sequence

from papertune.search.configuration import Configuration, Records, are_settled, ranked
from papertune.search.group import Group
from papertune.search.live.deciding import next_decisions, resumed
from papertune.search.live.ledger import Ledger
from papertune.search.live.referee import Referee
from papertune.search.plan import plan_group
from papertune.search.selection.finalists import finalist_trials
from papertune.search.selection.pareto import front_of
from papertune.search.strategies import strategy_of
from papertune.search.strategies.protocol import Sampler
from papertune.spec.job import Job
from papertune.spec.scheduler import Scheduler
from papertune.spec.seeds import is_fresh
from papertune.store.decisions import Opened, Terms
from papertune.store.records import Record


class GroupSearch:
    """Each decision follows from what the folder holds, and from nothing else.

    So with one worker, a search that was interrupted takes the path of one that was not.

    Attributes:
        group: as it stood when its last stage began.
        leader: the best configuration so far.
        front: those that no other has beaten so far, under `--pareto`.
        unsuggested: the configurations that its sampler has yet to propose.
        expected: a guess at the trials that cannot be listed yet.
    """

    def __init__(self, job: Job, ledger: Ledger, group: Group, scheduler: Scheduler | None) -> None:
        self._job, self._ledger, self._manifest = job, ledger, ledger.manifest
        self._strategy = strategy_of(ledger.manifest)
        self._course = ledger.history.course(group.params)
        self._sampler: Sampler | None = None
        self.referee = Referee(scheduler, group, ledger)
        self.group = group
        self.leader: Configuration | None = None
        self.front: Sequence[Configuration] = ()
        self.unsuggested = self.expected = 0
        ledger.decide(*self._strategy.begin(self._manifest, group, self._course))

    def next_stage(self) -> Sequence[Configuration]:
        """Decide until the group has trials to run, or has ended; and give what it lists then."""
        while True:
            self._follow(group := self._planned(self._ledger.records))
            configs = group.in_running_order(self._manifest.search_seed)
            self.referee.enlist(configs)
            if group.unsuggested or not are_settled(configs):
                return configs
            if group.has_ended or not are_settled(group.finalists):
                return group.all_configs
            if config := self.resume():
                return [config]
            self._ledger.decide(*next_decisions(self._manifest, group, self._ledger.history))

    def suggest(self) -> Configuration:
        """The sampler's next. A grid in the same folder may have run it."""
        if not self._sampler:
            # Earlier failures run again last. Until then the sampler knows them as what they were.
            group = self._planned(self._ledger.failed_before | self._ledger.records)
            self._sampler = self._strategy.sampler(group, self._manifest, self._job)
        assert self._sampler
        proposal = self._sampler.suggest()
        self._ledger.decide(proposal)
        self.unsuggested -= 1
        self.expected -= self._manifest.seeds
        config = self._ledger.config_of(proposal.params)
        self.referee.enlist([config])
        self.take_in(config)
        return config

    def resume(self) -> Configuration | None:
        """One that was halted, if the scheduler wants it to go on."""
        if self._course.winner or self._course.finalists:
            return None
        if not (key := self.referee.to_resume(self.unsuggested)):
            return None
        record, reason = self._ledger.records[key], f"by {self.referee.rule}"
        self._ledger.decide(resumed(record, self._ledger.history, "search", reason))
        self.referee.note_start(key, [])
        return Configuration(record.params, record.stage, {record.seed: None})

    def expect(self, record: Record) -> None:
        """Before a record is written: a late result reopens a search that had gone past it."""
        if record.status == "failed" or is_fresh(record.seed):
            return
        if self._course.winner or (self._course.finalists and record.seed < self._manifest.seeds):
            terms, reason = Terms.of(self._manifest, self.group.params), "a trial has run again"
            self._ledger.decide(Opened(group=self.group.params, terms=terms, reason=reason))

    def take_in(self, config: Configuration) -> None:
        """One more result of this configuration."""
        if self._course.winner or config.missing_seeds:
            return
        ranking = ranked([self.leader, config] if self.leader else [config], self.group.metric)
        self.leader = ranking[0] if ranking else None
        self.front = front_of([*self.front, config], self.group.objectives)
        if self._sampler and self.unsuggested:
            self._sampler.tell(config)

    def _planned(self, records: Records) -> Group:
        return plan_group(self._manifest, self.group.name, self.group.params, records, self._course)

    def _follow(self, group: Group) -> None:
        self.group, self.front, self.unsuggested = group, group.front, group.unsuggested
        self.leader = group.ranking[0] if group.ranking else None
        self.expected = 0 if group.has_ended else self._manifest.confirm
        if not group.has_ended and not group.finalists:
            unlisted = self._strategy.unlisted(group) * self._manifest.seeds
            self.expected += unlisted + finalist_trials(self._manifest)
