"""A run as it stood at one moment, which every report is made from."""

import re
from collections import Counter
from dataclasses import dataclass, field

from papertune.console import count_of
from papertune.search.configuration import Records
from papertune.search.group import Group
from papertune.search.plan import Plan
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import show_all, varying
from papertune.store.decisions import Halted
from papertune.store.folder import Folder
from papertune.store.labels import seed_noun
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_PARTS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test"}


@dataclass(frozen=True)
class Snapshot:
    """`problems` gathers, by name, why exhibits had to be left out."""

    folder: Folder
    manifest: Manifest
    records: Records
    plan: Plan
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def ended(self) -> list[Record]:
        """The records of the trials that the plan lists. Earlier commands may have left others."""
        return [record for _, record in self.plan.trials.values() if record]

    @property
    def is_unfinished(self) -> bool:
        """No trial need be waiting: a search may still have to choose its next ones."""
        return bool(self.plan.waiting) or not all(group.has_ended for group in self.plan.groups)

    def metric(self, name: str) -> Metric | None:
        return next((metric for metric in self.manifest.metrics if metric.name == name), None)

    def kin_of(self, name: str) -> Metric | None:
        """The declared metric, or one that is it on other data, as `val_loss` is to `test_loss`."""
        alike = (each for each in self.manifest.metrics if _measure(each.name) == _measure(name))
        return self.metric(name) or next(alike, None)

    def any_metric(self, name: str) -> Metric:
        """One that is not declared has the goal and the units of its kin, or is a plain number."""
        kin = self.kin_of(name)
        if not kin:
            return Metric(name, "max", percent=False)
        values = (record.metrics.get(name, 0) for record in self.records.values())
        return self.metric(name) or Metric(name, kin.goal, percent=kin.percent).fitted_to(values)

    def name_of(self, group: Group) -> str:
        """For a heading. "all" is left unsaid if it is alone, and explained if it is not."""
        if group.name != "all":
            return group.name
        apart = varying(each.params for each in self.plan.groups)
        own = show_all({name: value for name, value in group.params.items() if name in apart})
        return own and f"all ({own})"

    def titled(self, title: str, group: Group) -> str:
        return f"{title}: {name}" if (name := self.name_of(group)) else title

    def said_of(self, group: Group, remark: str) -> str:
        return f"{name}: {remark}" if (name := self.name_of(group)) else remark

    def halt(self, trial_id: str) -> str:
        """When and why the trial was stopped, paused or dropped; empty if it is none of these."""
        if dropped := self.plan.drops.get(trial_id):
            return f"dropped with its configuration after {dropped.folds} folds: {dropped.reason}"
        last = self.plan.history.latest.get(trial_id)
        if not isinstance(last, Halted):
            return ""
        return f"{last.kind} after epoch {last.epoch}: {last.reason}"

    def nodes(self) -> dict[str, int]:
        """How many trials each node ran, if there were several."""
        counts = Counter(record.node for record in self.records.values() if record.node)
        return dict(sorted(counts.items())) if len(counts) > 1 else {}

    def seeds(self, count: int, kind: str) -> str:
        """Such as "3 fresh seeds"; for a program that takes no seed, "3 fresh runs"."""
        return count_of(count, f"{kind} {seed_noun(self.manifest)}")

    @property
    def folds_note(self) -> str:
        """Empty without folds."""
        folds, noun = self.manifest.folds, seed_noun(self.manifest)
        return f"A {noun}'s score is its mean over {folds} folds." if folds else ""


def _measure(name: str) -> list[str]:
    """A metric's words, without those that name a part of the data."""
    return [word for word in re.split(r"[\W_]+", name.lower()) if word not in _PARTS]
