"""What one group's search shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from papertune.report.findings.confirmation import confirmed, held_out, mixed_epochs, shortfall
from papertune.report.findings.example_scores import interval_over_examples
from papertune.report.findings.noise import Noise, noise_in
from papertune.report.findings.parameters import Effects, Importance, effects_in, importance_in
from papertune.report.findings.progress import edge_finding, next_step
from papertune.report.findings.stopping import (
    Doubt,
    Outcome,
    Savings,
    doubts_in,
    replays_of,
    savings_in,
)
from papertune.report.snapshot import Snapshot
from papertune.report.wording import show_interval
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import file_name, key_of, show_all, varying
from papertune.stats.intervals import mean_of
from papertune.store.models import origin_of


@dataclass(frozen=True)
class GroupFindings:
    """The fields are what several outputs say; the properties are for a written report alone.

    A sentence is empty where there is nothing to say.

    Attributes:
        tests: the test scores, which only the confirming trials gave.
        over_seeds: the 95% interval of the first of them, as it is printed.
        over_examples: that of each, by its name, where its examples were attached.
        read_from: the line or the tag that a program's selecting metric came from.
        next_step: whether to go on or to widen a range; then the sentences that support it.
        doubts: the stopped trials that were likeliest to win.
        replays: made at the first call, since only the tables need them.
    """

    snapshot: Snapshot
    group: Group
    tests: list[Metric]
    over_seeds: str
    over_examples: dict[str, str]
    shortfall: str
    mixed_epochs: str
    read_from: str
    noise: Noise
    edge: str
    next_step: list[str]
    outdated_model: str
    savings: Savings
    doubts: list[Doubt]
    replays: Callable[[], dict[int, list[Outcome]]]

    @classmethod
    def of(cls, snapshot: Snapshot, group: Group) -> "GroupFindings":
        tests, config = held_out(snapshot, group), confirmed(group)
        leading = group.ranking[0].finished if group.ranking else []
        return cls(
            snapshot,
            group,
            tests,
            over_seeds=_over_seeds(config, tests[0]) if config and tests else "",
            over_examples={m.name: interval_over_examples(snapshot, config, m) for m in tests},
            shortfall=shortfall(snapshot, group, [*tests, group.metric][0]),
            mixed_epochs=mixed_epochs(snapshot, group),
            read_from=leading[0].read_from.get(group.metric.name, "") if leading else "",
            noise=noise_in(snapshot, group),
            edge=edge_finding(group),
            next_step=next_step(snapshot, group),
            outdated_model=_outdated_model(snapshot, group),
            savings=savings_in(group, snapshot.manifest.epochs, snapshot.plan.history.repeated),
            doubts=doubts_in(group),
            replays=cache(lambda: replays_of(snapshot.manifest, group)),
        )

    @cached_property
    def varied(self) -> list[str]:
        return varying(config.params for config in self.group.configs)

    @cached_property
    def importance(self) -> Importance | None:
        return importance_in(self.snapshot, self.group)

    @cached_property
    def effects(self) -> Effects | None:
        return effects_in(self.group)

    def labels(self, kind: str, title: str, notes: Sequence[str]) -> tuple[str, str, list[str]]:
        """The file's name, the title and the notes of one of the group's tables or figures."""
        name, notes = f"{kind}-{self.group.name}", [*notes, *self.snapshot.manifest.notes]
        return file_name(name), self.snapshot.titled(title, self.group), list(filter(None, notes))


def _over_seeds(config: Configuration, metric: Metric) -> str:
    scores = list(config.by_seed(metric.name).values())
    interval = scores and mean_of(scores).interval
    return show_interval(interval, metric) if interval else ""


def _outdated_model(snapshot: Snapshot, group: Group) -> str:
    """Empty unless best/ holds the model of another configuration than the group's leader.

    A command that extends a run, and ends before its new winner is saved, leaves it so.
    """
    trial_id = origin_of(snapshot.folder, group.name).get("trial_id")
    saved = next((r.params for r in snapshot.records.values() if r.trial_id == trial_id), None)
    if not group.ranking or saved is None or key_of(saved) == key_of(group.ranking[0].params):
        return ""
    leader = group.searched_in(group.ranking[0])
    earlier = {name: value for name, value in saved.items() if name in leader} or saved
    # A folder's name that is made from a path would give that path away.
    place = group.name if file_name(group.name) == group.name else ""
    return (
        f"best/{place} holds the model of an earlier winner, {show_all(earlier)}, and not that of "
        f"{show_all(leader)}, which leads now. Run the command again to finish the search and "
        "save its winner."
    )
