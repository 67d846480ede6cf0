"""`--budget`: whether a search can afford one more trial, and still confirm whichever wins."""

import math
import statistics
import time
from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime

from papertune.search.live.ledger import Ledger
from papertune.search.live.tally import Tally
from papertune.search.selection.finalists import finalist_trials
from papertune.spec.errors import InputError
from papertune.spec.spaces.space import groups_of
from papertune.store.manifest import Manifest
from papertune.store.records import Record

_SECONDS_TO_REPORT = 9
_SECONDS_TO_REPORT_A_TRIAL = 0.003
_SECONDS_BETWEEN_TRIALS = 0.1
_LEEWAY = 1.05
"""A trial is cut off only when it is this much over its time."""


class Purse:
    """This one has no limit.

    Attributes:
        tallies: each group's, by name, as they stand.
        workers: how many trials run at once, which may change.
    """

    def __init__(self, ledger: Ledger, workers: int = 1) -> None:
        self._ledger, self._manifest = ledger, ledger.manifest
        self.tallies: dict[str, Tally] = {}
        self.workers = workers

    def affords(self, tally: Tally, halted: Record | None = None) -> bool:
        """A new configuration; or, for one that was halted, the rest of its training."""
        return self.trainings_left(tally) >= self._share_to_train(halted)

    def trainings_left(self, tally: Tally) -> float:
        """How many more configurations the group's search could train to their end."""
        return math.inf

    def longest_wait(self) -> float:
        """The seconds that the rest of the run can take, however many trials are waiting."""
        return math.inf

    def seconds_allowed(self, since: float) -> float:
        """For a search's trial that starts then, on the monotonic clock."""
        return math.inf

    def too_small(self, seconds: float) -> InputError:
        """For a first trial that needs at least so long, and is not allowed it."""
        raise NotImplementedError

    def _share_to_train(self, halted: Record | None) -> float:
        done = self._ledger.history.goes_on_from(halted) if halted else 0
        return 1 - done / (self._manifest.epochs * self._manifest.trials_each)


class EpochPurse(Purse):
    """What is left after the job's own settings is shared evenly among the groups."""

    def trainings_left(self, tally: Tally) -> float:
        manifest = self._manifest
        assert manifest.budget
        share = (manifest.budget.trainings - _evaluating(manifest)) / len(self.tallies)
        # One more trial may add a finalist. While the search is open, a stopped rival may too.
        rivals = _may_finish_a_rival(manifest) and not tally.is_closed
        finalists = len(tally.leaders) + len(tally.promised) + 1 + rivals
        kept_back = _after_the_search(manifest, finalists, len(tally.front))
        left = share - kept_back - sum(tally.epochs.values()) / manifest.epochs
        return round(left / manifest.trials_each - rivals, 9)

    def longest_wait(self) -> float:
        manifest, records = self._manifest, self._ledger.latest
        assert manifest.budget
        if not records:
            return math.inf
        epochs = sum(self._ledger.epochs_spent(key, record) for key, record in records.items())
        spent = epochs / manifest.epochs
        seconds_each = sum(record.seconds for record in records.values()) / spent
        return max(0, manifest.budget.trainings - spent) * seconds_each / self.workers


class TimePurse(Purse):
    """Each trial is given only the time that leaves enough to confirm it, or else the leader.

    Its length is not known beforehand, and it may win.

    Args:
        began: when this command did, on the monotonic clock.
    """

    def __init__(self, ledger: Ledger, began: float, workers: int) -> None:
        super().__init__(ledger, workers)
        assert self._manifest.budget
        self._whole = self._manifest.budget.seconds
        self._end = began + self._whole - seconds_spent(self._manifest, ledger.latest.values())

    def trainings_left(self, tally: Tally) -> float:
        if not tally.leaders:
            return self.workers + 1
        length, each = self._leaders_length(), len(self.tallies) * self._manifest.trials_each
        searching = self._seconds_left(time.monotonic()) - self._rounds() * length
        return searching / length * self.workers / each

    def affords(self, tally: Tally, halted: Record | None = None) -> bool:
        now, each = time.monotonic(), self._manifest.trials_each
        if not tally.leaders:
            return now < self._end or not tally.epochs
        if not halted:
            return tally.shortest + _SECONDS_BETWEEN_TRIALS <= self._allowance(now, each)
        whole = halted.seconds * self._manifest.epochs / halted.curve[-1]["epoch"]
        confirming = self._rounds() * max(whole, self._leaders_length())
        training = whole * self._share_to_train(halted) * self._own_rounds(each)
        return training + confirming <= self._seconds_left(now)

    def longest_wait(self) -> float:
        return max(0, self._end - time.monotonic())

    def seconds_allowed(self, since: float) -> float:
        return _LEEWAY * self._allowance(since, 1)

    def too_small(self, seconds: float) -> InputError:
        assert self._manifest.budget
        spent = self._whole - self._end + time.monotonic()
        least = math.ceil((spent + seconds * (self._own_rounds(1) - 1 + self._rounds())) / 60)
        return InputError(
            f"--budget {self._manifest.budget.text} is too small to confirm a winner: a trial "
            f"takes over {seconds:.0f} s, so it needs {least}m or more. Raise it and run the "
            "command again, or lower --confirm or --epochs"
        )

    def _allowance(self, since: float, trials: int) -> float:
        left, rounds, own = self._seconds_left(since), self._rounds(), self._own_rounds(trials)
        return min(left / (own + rounds), (left - rounds * self._leaders_length()) / own)

    def _seconds_left(self, since: float) -> float:
        """For trials. Long ones end in steps, so the end may fall on either side of the budget."""
        reporting = _SECONDS_TO_REPORT + _SECONDS_TO_REPORT_A_TRIAL * len(self._ledger.latest)
        slack = min(0.015 * self._whole, self._leaders_length() / 4)
        return self._end - since - min(reporting, 0.1 * self._whole) + slack

    def _leaders_length(self) -> float:
        """The seconds of each group's slowest contender, on average."""
        lengths = [
            max(record.seconds for config in (*t.leaders, *t.front) for record in config.finished)
            for t in self.tallies.values()
            if t.leaders
        ]
        return statistics.fmean(lengths or [0]) + _SECONDS_BETWEEN_TRIALS

    def _own_rounds(self, trials: int) -> int:
        """How many trainings' time so many trials take, with those that are promised and wait."""
        promised = sum(len(tally.promised) for tally in self.tallies.values())
        return math.ceil((max(0, promised - self.workers) + trials) / self.workers)

    def _rounds(self) -> float:
        """How many trainings' time the stages after the search take, on all the workers."""
        manifest, groups = self._manifest, len(self.tallies)
        winners = sum(max(1, len(tally.front)) for tally in self.tallies.values())
        settings = sum(key not in self._ledger.records for key in self._ledger.evaluated)
        confirming = winners * manifest.trials_for(manifest.confirm)
        stages = (groups * finalist_trials(manifest), confirming + settings)
        return _longer(manifest) * sum(math.ceil(trials / self.workers) for trials in stages)


def purse_for(ledger: Ledger, began: float, workers: int) -> Purse:
    if not (budget := ledger.manifest.budget):
        return Purse(ledger)
    return TimePurse(ledger, began, workers) if budget.seconds else EpochPurse(ledger, workers)


def check_budget(manifest: Manifest) -> None:
    """One of trainings must allow one configuration in each group, and all that follows."""
    if not manifest.budget or not manifest.budget.trainings:
        return
    searching = manifest.trials_each * (1 + _may_finish_a_rival(manifest))
    each = searching + _after_the_search(manifest, manifest.finalists, 1)
    least = len(groups_of(manifest.space)) * each + _evaluating(manifest)
    if manifest.budget.trainings < least:
        raise InputError(
            f"--budget {manifest.budget.text} is too small to confirm a winner: one configuration "
            f"and all that follows the search take {least:g}x. Raise it, or lower --confirm"
        )


def seconds_spent(manifest: Manifest, records: Iterable[Record]) -> float:
    """By the folder's commands so far, each from its start until its last trial ended."""
    starts = sorted(datetime.fromisoformat(i.started).timestamp() for i in manifest.invocations)
    spent = [0.0] * len(starts)
    for record in records:
        if (place := bisect_right(starts, record.started) - 1) >= 0:
            spent[place] = max(spent[place], record.started + record.seconds - starts[place])
    return sum(spent)


def _after_the_search(manifest: Manifest, finalists: int, front: int) -> float:
    """In trainings, for one group that has at most so many finalists."""
    choosing = finalist_trials(manifest) * min(1, finalists / (manifest.finalists or 1))
    return _longer(manifest) * (choosing + manifest.trials_for(manifest.confirm) * max(1, front))


def _may_finish_a_rival(manifest: Manifest) -> bool:
    return bool(manifest.finalists and manifest.schedule and manifest.schedule.stops_early)


def _evaluating(manifest: Manifest) -> float:
    settings = (setting for family in manifest.evaluate.values() for setting in family)
    return _longer(manifest) * sum(manifest.trials_for(setting.seeds or 0) for setting in settings)


def _longer(manifest: Manifest) -> float:
    """A training after the search, in those of the search."""
    return (manifest.final_epochs or manifest.epochs) / manifest.epochs
