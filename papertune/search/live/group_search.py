"""One group's search while it runs: it asks the sampler, the scheduler and the selection rules."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from papertune.search.configuration import Configuration, Records, are_settled
from papertune.search.group import Group
from papertune.search.live.budget import Purse
from papertune.search.live.deciding import next_decisions, resumed
from papertune.search.live.ledger import Ledger
from papertune.search.live.referee import Referee
from papertune.search.live.tally import Tally
from papertune.search.plan import plan_group, wanted_in
from papertune.search.schedulers.folds import Race
from papertune.search.selection.finalists import finalist_trials
from papertune.search.strategies import strategy_of
from papertune.search.strategies.protocol import Sampler
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.scheduler import Scheduler
from papertune.spec.seeds import is_fresh
from papertune.spec.spaces.params import Params
from papertune.store.decisions import Closed, Decision, Opened, Terms, Winner
from papertune.store.records import Record

_TRAININGS_TO_LOOK_BACK = 2
"""With no more of the budget left, the scheduler is told that no trial waits."""


class GroupSearch:
    """Each decision follows from what the folder holds, and under a budget of time from the clock.

    So with one worker, a search that was interrupted takes the path of one that was not.

    Attributes:
        group: as it stood when its last stage began.
        unsuggested: the configurations that its sampler may yet propose.
        was_cut: a trial has been given up for lack of time.
    """

    def __init__(
        self, job: Job, ledger: Ledger, group: Group, scheduler: Scheduler | None, purse: Purse
    ) -> None:
        self._job, self._ledger, self._manifest, self._purse = job, ledger, ledger.manifest, purse
        self._strategy = strategy_of(ledger.manifest)
        self._course = ledger.history.course(group.params)
        self._sampler: Sampler | None = None
        self._is_listed = False
        self.referee = Referee(scheduler, group, ledger, self._may_start)
        self.group, self.unsuggested, self.was_cut = group, 0, False
        ledger.decide(*self._strategy.begin(self._manifest, group, self._course))
        self._follow()

    @property
    def is_searching(self) -> bool:
        return not (self._course.closed or self._course.finalists or self._course.winner)

    @property
    def is_over(self) -> bool:
        """Its winner stands, and the last of its trials have been listed."""
        return self._is_listed and self._course.winner is not None

    @property
    def expected(self) -> int:
        """A guess at the trials that cannot be listed yet."""
        manifest, unlisted = self._manifest, 0.0
        confirming = manifest.trials_for(manifest.confirm)
        if self._course.winner or self._course.finalists:
            return 0 if self._course.winner else confirming
        if self.is_searching:
            unlisted = self.unsuggested or self._strategy.unlisted(self.group)
            unlisted = min(unlisted, max(0, self._purse.trainings_left(self.tally)))
        return int(unlisted) * manifest.trials_each + finalist_trials(manifest) + confirming

    def next_stage(self) -> Sequence[Configuration]:
        """Decide until the group has trials to run, or has ended; and give what it lists then."""
        while True:
            group = self.group
            due = group.without_skipped(group.in_running_order(self._manifest.search_seed))
            if self.unsuggested or not are_settled(due):
                return due
            if group.has_ended or not are_settled(group.finalists):
                self._is_listed = group.has_ended
                return group.all_configs
            if config := self.resume():
                return [config]
            history = self._ledger.history
            decisions = next_decisions(self._manifest, group, history, self._affords)
            self._ledger.decide(*map(self._with_chances, decisions))
            self._follow()

    def go_on(self) -> Sequence[Configuration]:
        """As `next_stage`, once the last one's trials have run."""
        self._follow()
        return self.next_stage()

    def refusal(self) -> str:
        """Why no new configuration may start now; empty if one may."""
        manifest = self._manifest
        if not self.is_searching:
            return ""
        if self._has_reached_target():
            return f"it reached the target, {self.group.metric.name} {manifest.target:g}"
        if manifest.patience and len(self.tally.since_gain) >= manifest.patience:
            return f"{manifest.patience} configurations in a row brought no gain"
        if manifest.budget and not self._purse.affords(self.tally):
            return f"its share of the budget, {manifest.budget.text}, was spent"
        return ""

    def close(self, *, has_waiting: bool) -> bool:
        """Start no more configurations, if any were to come and a limit says so."""
        has_more = has_waiting or self.unsuggested or self._strategy.unlisted(self.group)
        reason = self.refusal() if has_more else ""
        if self.was_cut and self.is_searching and not has_waiting and not self.unsuggested:
            reason = reason or "the budget left no time for its longer trials"
        if reason:
            self._ledger.decide(Closed(group=self.group.params, reason=reason))
            self.referee.note_news()
        return bool(reason)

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
        config = self._ledger.config_of(proposal.params)
        self.referee.enlist([config])
        self.take_in(config)
        return config

    def resume(self) -> Configuration | None:
        """One that was halted, if the scheduler wants it to go on."""
        if self._course.winner or self._course.finalists or self._has_reached_target():
            return None
        key = self.referee.to_resume()
        if not key or not self._affords(record := self._ledger.records[key]):
            return None
        reason = f"by {self.referee.rule}"
        self._ledger.decide(resumed(record, self._ledger.history, "search", reason))
        self.referee.note_start(key, [])
        return self.listed(record.params)

    def listed(self, params: Params) -> Configuration:
        """As it stands now, with the stage of the grid that first listed it."""
        config = self._ledger.config_of(params)
        in_grids = (each for grid in self.group.grids for each in grid.configs)
        return replace(
            config, stage=next((c for c in in_grids if c.params == params), config).stage
        )

    def finish_stopped(self, trial_ids: Collection[str]) -> None:
        """Train those of the trials to their end that are this group's, and were stopped."""
        stopped = [c.finished[0] for c in self.group.configs if c.status == "stopped_early"]
        if chosen := [record for record in stopped if record.trial_id in trial_ids]:
            history, reason = self._ledger.history, "asked for with --finish"
            promoted = [resumed(record, history, "promote", reason) for record in chosen]
            self._ledger.decide(*self._reopening(reason), *promoted)
            self._follow()

    def expect(self, record: Record) -> None:
        """Before a record is written: a late result reopens a search that had gone past it."""
        if record.status == "failed" or is_fresh(record.seed):
            return
        if self._course.winner or (self._course.finalists and record.seed < self._manifest.seeds):
            self._ledger.decide(*self._reopening("a trial has run again"))

    def take_in(self, config: Configuration) -> None:
        """One more result of this configuration."""
        if self._course.winner or self._course.finalists or config.missing:
            return
        self.tally.take_in(config)
        self._race.take_in(config)
        if self._sampler and self.unsuggested:
            self._sampler.tell(config)

    def drops(self, config: Configuration) -> bool:
        """Whether it is to run no more folds. None of its trials may be running."""
        if dropped := self._race.verdict(config):
            self._ledger.decide(dropped)
            self.tally.release(config.params, config.missing)
            self.take_in(self._ledger.config_of(config.params))
        return dropped is not None

    def _with_chances(self, decision: Decision) -> Decision:
        if isinstance(decision, Winner) and decision.podium:
            return replace(decision, chances=self.referee.chances())
        return decision

    def _reopening(self, reason: str) -> list[Decision]:
        """Its winner is to be chosen again. A limit that ended the search still holds."""
        params, closed = self.group.params, self._course.closed
        opened = Opened(group=params, terms=Terms.of(self._manifest, params), reason=reason)
        return [opened, closed] if closed else [opened]

    def _affords(self, halted: Record) -> bool:
        """A search with no leader has nothing to lose."""
        return not self.tally.leaders or self._purse.affords(self.tally, halted)

    def _may_start(self, listed: int) -> int:
        """How many configurations are still to start, given those that are listed and have not."""
        is_ending = self._purse.trainings_left(self.tally) < _TRAININGS_TO_LOOK_BACK
        return (
            0 if is_ending or self.refusal() or self._course.closed else listed + self.unsuggested
        )

    def _has_reached_target(self) -> bool:
        target, metric = self._manifest.target, self.group.metric
        stat = self.tally.leaders[0].stat(metric.name) if self.tally.leaders else None
        if target is None or stat is None:
            return False
        if metric.percent and abs(stat.mean) <= 1 < abs(target):
            raise InputError(
                f"--target {target:g} is in the units that the objective gives, and its "
                f"{metric.name} is a fraction, {stat.mean:.3g} so far. For {target:g}%, give "
                f"--target {target / 100:g}"
            )
        return metric.cost(stat.mean) <= metric.cost(target)

    def _planned(self, records: Records) -> Group:
        group = self.group
        return plan_group(self._manifest, group.name, group.params, records, self._ledger.history)

    def _follow(self) -> None:
        self.group = group = self._planned(self._ledger.records)
        self.tally = self._purse.tallies[group.name] = Tally(group, self._ledger)
        self._race = Race(group, self._manifest)
        self.referee.enlist(group.in_running_order(self._manifest.search_seed))
        wanted = wanted_in(self._manifest, group.space) if self._manifest.draws else 0
        self.unsuggested = max(0, wanted - len(group.configs)) if self.is_searching else 0
