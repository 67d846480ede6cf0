"""How an experiment's cells stand against what its folder holds, and making the folder theirs."""

import time
from dataclasses import dataclass
from pathlib import Path

from papertune.console import count_of
from papertune.experiment.design import write_design
from papertune.experiment.planned import Paper, Planned
from papertune.runner.winners import winners_to_retrain
from papertune.search.live.budget import purse_for
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.plan import make_plan
from papertune.spec.errors import InputError
from papertune.spec.flags.resources import Node, Shares
from papertune.spec.spaces.params import Params
from papertune.store.changes.set_aside import set_aside
from papertune.store.manifest import Invocation, as_stored
from papertune.store.provenance import describe_invocation


@dataclass(frozen=True)
class Allowance:
    """A cell with a budget of time ends when it has used up either."""

    seconds: float
    trials: float


@dataclass(frozen=True)
class Count:
    """A cell's trials. Those that wait are a guess, where later stages depend on the results."""

    done: int
    waiting: int
    is_settled: bool
    allowance: Allowance | None = None


class Standing:
    """Nothing is written until `begin`.

    Attributes:
        seconds: that the recorded trials took.

    Raises:
        InputError: a cell's folder cannot be continued.
    """

    def __init__(self, paper: Paper, folder: Path) -> None:
        self.paper, self._folder, self.began = paper, folder, time.monotonic()
        self.counts: dict[Planned, Count] = {}
        self._winners: dict[Planned, Params] = {}
        self._resources: dict[tuple[object, ...], tuple[list[Node], Shares]] = {}
        self._invocations: dict[tuple[str, Shares], Invocation] = {}
        self.seconds = 0.0
        for planned in paper.planned:
            if planned.after in self._winners:
                planned.follow(self._winners[planned.after])
            self.counts[planned] = self._count(planned)
            self.seconds += sum(record.seconds for record in planned.start.records.values())
        self.changed = [planned for planned in paper.planned if planned.start.changes]
        methods = dict.fromkeys(planned.cell.method for planned in self.changed)
        if len(methods) > 1 and not paper.options.rerun:
            changes = dict.fromkeys(each for p in self.changed for each in p.start.changes)
            raise InputError(
                f"{folder} holds trials from before a change: {'; '.join(list(changes)[:3])}. That "
                f"reaches {count_of(len(self.changed), 'cell')} of {', '.join(methods)}. Add "
                "--rerun to set those aside and run them again, or --keep-trials if the change "
                "does not affect them"
            )

    def to_run(self) -> list[Planned]:
        """Each method's cells stand together, so that a worker seldom needs other code."""
        order = {name: place for place, name in enumerate(self.paper.design.methods)}
        unsettled = [planned for planned, count in self.counts.items() if not count.is_settled]
        return sorted(unsettled, key=lambda planned: order[planned.cell.method])

    def shares(self, planned: Planned) -> Shares:
        return self._resources_of(planned)[1]

    def begin(self) -> None:
        """The folder's lock must be held. Old trials go at once, so that no table mixes them in."""
        write_design(self._folder, self.paper.design)
        for planned in self.paper.planned:
            if not planned.after:
                self._begin(planned)
            elif target := planned.start.set_aside:
                with planned.command.folder.locked():
                    set_aside(planned.command.folder, target)

    def begin_following(self, planned: Planned, winner: Params) -> bool:
        """Say whether the cell has trials to run."""
        planned.follow(winner)
        self.counts[planned] = self._count(planned)
        self._begin(planned)
        return not self.counts[planned].is_settled

    def _begin(self, planned: Planned) -> None:
        """A folder to which this command adds nothing is left alone, and keeps its report."""
        command, start = planned.command, planned.start
        if self.counts[planned].is_settled and command.folder.manifest.exists():
            is_same = command.folder.read_manifest() == as_stored(start.manifest)
            if is_same and not (start.read_again or start.drops_unfinished):
                return
        nodes, shares = self._resources_of(planned)
        if (key := (planned.cell.method, shares)) not in self._invocations:
            self._invocations[key] = describe_invocation(command.job.objective, nodes, shares)
        with command.folder.locked():
            planned.start = command.begin(start, self._invocations[key])
        if self.counts[planned].is_settled and start.observed:
            start.observed.end()

    def _count(self, planned: Planned) -> Count:
        contents, command = planned.start.contents, planned.command
        if planned.after:
            each = contents.manifest.trials_for(contents.manifest.confirm)
            return Count(0, len(planned.cell.changes) * each, is_settled=False)
        plan = make_plan(contents.manifest, contents.records, contents.decisions)
        records = [record for _, record in plan.trials.values() if record]
        is_settled = (
            not plan.waiting
            and all(group.has_ended for group in plan.groups)
            and not any(record.status == "failed" for record in records)
            and not winners_to_retrain(command.folder, plan)
        )
        if not is_settled:
            ledger = Ledger(contents)
            queue = TrialQueue(command.job, ledger, purse=purse_for(ledger, time.monotonic(), 1))
            allowance = None
            if planned.is_timed:
                without_budget = TrialQueue(command.job, Ledger(contents))
                allowance = Allowance(queue.purse.longest_wait(), without_budget.remaining)
            return Count(queue.reused, queue.remaining, is_settled=False, allowance=allowance)
        if plan.groups and (winner := plan.groups[0].winner):
            self._winners[planned] = winner.params
        return Count(len(records), 0, is_settled=True)

    def _resources_of(self, planned: Planned) -> tuple[list[Node], Shares]:
        """Asking the machine takes a while, so cells that want the same ask once."""
        command, options = planned.command, planned.command.options
        gpus = options.gpus_per_trial, command.job.gpus_per_trial
        key = (options.cpus_per_trial, *gpus, command.controls.concurrency)
        if key not in self._resources:
            try:
                self._resources[key] = command.resources()
            except InputError as error:
                raise InputError(f"{planned.cell.method}: {error}") from None
        return self._resources[key]
