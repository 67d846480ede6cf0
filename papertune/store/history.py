"""Where the decisions so far leave each group and each trial. No rule is applied here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from papertune.spec.spaces.params import Params, key_of
from papertune.spec.spaces.space import groups_of
from papertune.store.decisions import (
    Closed,
    Decision,
    Dropped,
    Finalists,
    GridProposed,
    Halted,
    Opened,
    Proposed,
    Resumed,
    Terms,
    Winner,
)
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_EXTENDING = {"trials", "finalists", "budget", "target", "patience", "drops"}
"""A change of these terms leaves what has been proposed."""


@dataclass
class Course:
    """The decisions that stand in one group's search.

    Attributes:
        proposals: by the key of their parameters.
        ever_proposed: those too that have been withdrawn.
        dropped: by the key of their parameters.
    """

    terms: Terms | None = None
    grids: list[GridProposed] = field(default_factory=list)
    proposals: dict[str, Proposed] = field(default_factory=dict)
    ever_proposed: dict[str, Proposed] = field(default_factory=dict)
    dropped: dict[str, Dropped] = field(default_factory=dict)
    closed: Closed | None = None
    finalists: Finalists | None = None
    winner: Winner | None = None


class History:
    """The log of decisions, folded.

    Attributes:
        latest: the last decision about each trial that has been halted, by id.
        halted_at: the epoch after which each of them last was.
        repeated: the epochs that each trial has lost by starting again.
    """

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.decisions: list[Decision] = []
        self.latest: dict[str, Halted | Resumed] = {}
        self.halted_at: dict[str, float] = {}
        self.repeated: dict[str, float] = defaultdict(float)
        self._courses: dict[str, Course] = defaultdict(Course)
        for decision in decisions:
            self.add(decision)

    def course(self, group: Params) -> Course:
        return self._courses[key_of(group)]

    def add(self, decision: Decision) -> None:
        self.decisions.append(decision)
        if isinstance(decision, Halted | Resumed):
            self.latest[decision.trial_id] = decision
            if isinstance(decision, Halted):
                self.halted_at[decision.trial_id] = decision.epoch
            else:
                self.repeated[decision.trial_id] += (
                    self.halted_at[decision.trial_id] - decision.epoch
                )
            return
        course = self.course(decision.group)
        match decision:
            case Opened():
                course.terms = decision.terms
                course.closed = course.finalists = course.winner = None
                if decision.withdraws:
                    course.grids, course.proposals = [], {}
                if decision.withdraws or not decision.terms.drops:
                    course.dropped = {}
            case GridProposed():
                course.grids.append(decision)
            case Proposed():
                key = key_of(decision.params)
                course.proposals[key] = decision
                course.ever_proposed.setdefault(key, decision)
            case Dropped():
                course.dropped[key_of(decision.params)] = decision
            case Closed():
                course.closed = decision
            case Finalists():
                course.finalists = decision
            case Winner():
                course.winner = decision

    def is_paused(self, trial_id: str) -> bool:
        return trial_id in self.latest and self.latest[trial_id].kind == "paused"

    def goes_on_from(self, halted: Record) -> float:
        """The epoch of its checkpoint, if it is paused with one; and otherwise 0."""
        has_checkpoint = self.is_paused(halted.trial_id) and halted.has_checkpoint
        return self.halted_at[halted.trial_id] if has_checkpoint else 0

    def counting(self, records: Mapping[str, Record]) -> dict[str, Record]:
        """Less those of trials that ended short of their epochs, and are to go on."""
        return {
            key: record
            for key, record in records.items()
            if record.status != "stopped_early" or isinstance(self.latest.get(key), Halted)
        }


def openings(manifest: Manifest, history: History, *, has_new_scores: bool) -> list[Opened]:
    """For each group that this manifest asks something new of, or whose scores have changed."""
    opened = []
    for group in groups_of(manifest.space) if manifest.search else []:
        old, new = history.course(group).terms, Terms.of(manifest, group)
        if old is None:
            opened.append(Opened(group=group, terms=new, reason="the search begins"))
        elif old != new or has_new_scores:
            changed = [name for name, value in vars(new).items() if vars(old)[name] != value]
            is_extension = {*changed} <= _EXTENDING and new.trials >= old.trials
            reason = f"changed: {', '.join(changed) or 'how the trials are read'}"
            withdraws = has_new_scores or not is_extension
            opened.append(Opened(group=group, terms=new, withdraws=withdraws, reason=reason))
    return opened
