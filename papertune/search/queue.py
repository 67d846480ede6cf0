"""Which trial comes next. It follows the plan as records arrive, and knows nothing of Ray."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from papertune.search.configuration import Configuration, Records, in_running_order, ranked
from papertune.search.group import Group
from papertune.search.plan import Plan, make_plan, plan_group, without_failures
from papertune.search.selection.pareto import front_of
from papertune.search.strategies import strategy_of
from papertune.search.strategies.protocol import Sampler
from papertune.search.task import Purpose, Task
from papertune.search.waiting import WaitingLine
from papertune.spec.seeds import is_fresh, search_seeds
from papertune.spec.spaces.space import contains
from papertune.store.manifest import Manifest
from papertune.store.records import Record


@dataclass
class Section:
    """A group, or a family of settings: trials that take about as long as each other.

    Attributes:
        open_ids: its trials that wait or run.
        unsuggested: the configurations that its sampler has yet to propose.
        expected: a guess at the trials that cannot be listed yet.
        finished: its trials that have ended in this command, which took `seconds` in all.
        durations: of its completed trials, those of earlier commands too.
    """

    name: str
    group: Group | None = None
    leader: Configuration | None = None
    front: Sequence[Configuration] = ()
    open_ids: set[str] = field(default_factory=set)
    unsuggested: int = 0
    expected: int = 0
    sampler: Sampler | None = None
    finished: int = 0
    seconds: float = 0
    durations: list[float] = field(default_factory=list)

    @property
    def remaining(self) -> int:
        return len(self.open_ids) + self.expected


class TrialQueue:
    """The trials that are missing or have failed. A trial that fails now is not tried again.

    Attributes:
        manifest: with the suggestions so far.
        failed_before: the ids of the trials that failed in an earlier command.
        reused: the trials of the plan that earlier commands ran.
        finished: those that have ended in this one.
    """

    def __init__(
        self,
        manifest: Manifest,
        records: Records,
        families: Collection[str],
        shares_work: Collection[str] = (),
    ) -> None:
        self.manifest = manifest
        self.strategy = strategy_of(manifest)
        self._records = without_failures(records)
        self.failed_before = records.keys() - self._records.keys()
        self._failures = {key: records[key] for key in self.failed_before}
        self._waiting = WaitingLine(shares_work)
        self._second_tries = WaitingLine(shares_work)
        self._sections_of: dict[str, list[Section]] = {}
        self.sections: list[Section] = []
        self.finished = 0
        self.plan_at_start = plan = self.plan()
        self.reused = sum(record is not None for _, record in plan.trials.values())
        for group in plan.groups:
            self._follow(self._add_section(group.name, group.all_configs), group)
        for name in families:
            self._enqueue(self._add_section(name, plan.families[name]), plan.families[name])

    @property
    def remaining(self) -> int:
        """The trials that wait or run, and a guess at those of the stages to come."""
        return len(self._sections_of) + sum(section.expected for section in self.sections)

    @property
    def is_done(self) -> bool:
        return not self._sections_of and not self.awaits_suggestions

    @property
    def awaits_suggestions(self) -> bool:
        return any(section.unsuggested for section in self.sections)

    def plan(self) -> Plan:
        return make_plan(self.manifest, self._records)

    def take(self) -> Task | None:
        """The next trial; None if there is none, or none until a running one finishes.

        Trials that failed in an earlier command come last, lest they end this one the same way.
        """
        while not self._waiting and self.awaits_suggestions:
            # Groups take turns, so that each suggestion can learn from more finished trials.
            self._suggest(max(self.sections, key=lambda section: section.unsuggested))
        line = self._waiting or self._second_tries
        return line.take() if line else None

    def take_relative(self, task: Task) -> Task | None:
        """A waiting trial that can use this one's cached work."""
        return self._waiting.take_relative(task)

    def finish(self, record: Record) -> None:
        self._records[record.trial_id] = record
        self.finished += 1
        for section in self._sections_of.pop(record.trial_id):
            section.open_ids.remove(record.trial_id)
            section.finished += 1
            section.seconds += record.seconds
            if record.status == "completed":
                section.durations.append(record.seconds)
            if section.group:
                self._advance(section, section.group, self._config_of(record))

    def peer_durations(self, task: Task) -> list[float]:
        """How long the completed trials of the task's group or family took."""
        sections = self._sections_of.get(task.id)
        return sections[0].durations if sections else []

    def may_win(self, record: Record) -> bool:
        """Whether a completed trial's configuration is its group's winner, or may become it."""
        leaders = [config for s in self.sections for config in (s.leader, *s.front) if config]
        if any(config.params == record.params for config in leaders):
            return True
        if is_fresh(record.seed):  # a setting's trials also confirm a winner that equals it
            return any(s.group and not s.group.winner and s.remaining for s in self.sections)
        return bool(self._config_of(record).missing_seeds)

    def _add_section(self, name: str, configs: Iterable[Configuration]) -> Section:
        records = [record for config in configs for record in config.finished]
        durations = [record.seconds for record in records if record.status == "completed"]
        self.sections.append(Section(name, durations=durations))
        return self.sections[-1]

    def _config_of(self, record: Record) -> Configuration:
        seeds = search_seeds(self.manifest.seeds)
        return Configuration.of(record.params, record.stage, seeds, self._records)

    def _advance(self, section: Section, group: Group, config: Configuration) -> None:
        """Take in one more result of `config`."""
        if not group.winner and not config.missing_seeds:
            contenders = [section.leader, config] if section.leader else [config]
            ranking = ranked(contenders, group.metric)
            section.leader = ranking[0] if ranking else None
            section.front = front_of([*section.front, config], group.objectives)
            if section.sampler and section.unsuggested:
                section.sampler.tell(config)
        if not section.open_ids and not section.unsuggested:
            self._follow(section, self._planned_again(group))

    def _planned_again(self, group: Group) -> Group:
        return plan_group(self.manifest, group.name, group.params, self._records)

    def _follow(self, section: Section, group: Group) -> None:
        section.group = group
        section.leader = group.ranking[0] if group.ranking else None
        section.front = group.front
        section.unsuggested, section.expected = group.unsuggested, group.expected
        configs = group.all_configs
        if not self.strategy.draws:
            configs = in_running_order(configs, self.manifest.search_seed)
        self._enqueue(section, configs)

    def _suggest(self, section: Section) -> None:
        assert section.group
        if not section.sampler:
            # Earlier failures run again last. Until then the sampler knows them as what they were.
            known = {**self._failures, **self._records}
            group = plan_group(self.manifest, section.group.name, section.group.params, known)
            first = [params for params in self.manifest.start_with if contains(group.space, params)]
            section.sampler = self.strategy.sampler(group, first, self.manifest)
        assert section.sampler
        params = section.sampler.suggest()
        self.manifest = replace(self.manifest, suggested=[*self.manifest.suggested, params])
        section.unsuggested -= 1
        section.expected -= self.manifest.seeds
        seeds = search_seeds(self.manifest.seeds)
        config = Configuration.of(params, "search", seeds, self._records)
        self.reused += len(config.finished)
        self._enqueue(section, [config])
        if not config.missing_seeds:  # a grid in the same folder has run it
            self._advance(section, section.group, config)

    def _enqueue(self, section: Section, configs: Iterable[Configuration]) -> None:
        for config in configs:
            for seed in config.missing_seeds:
                task = Task(config.params, seed, config.stage, _purpose_of(config))
                if task.id not in self._sections_of:
                    line = self._second_tries if task.id in self.failed_before else self._waiting
                    line.add(task)
                if task.id not in section.open_ids:
                    self._sections_of.setdefault(task.id, []).append(section)
                    section.open_ids.add(task.id)


def _purpose_of(config: Configuration) -> Purpose:
    if config.stage == "finalist" or config.stage == "confirm" or config.stage == "evaluate":
        return config.stage
    return "promote" if config.is_promoted else "search"
