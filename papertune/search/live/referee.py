"""Showing one group's trials to the scheduler, and turning its answers into decisions."""

from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from typing import get_args

from papertune.search.configuration import Configuration
from papertune.search.costs import costs_of
from papertune.search.group import Group
from papertune.search.live.ledger import Ledger
from papertune.search.schedulers.forecast import likely_winners
from papertune.spec.errors import InputError
from papertune.spec.reading import Point, whole_if_it_is
from papertune.spec.scheduler import Scheduler, SearchView, TrialView, Verdict
from papertune.spec.spaces.params import trial_id as id_of
from papertune.store.decisions import Halted


class Referee:
    """It passes over trials that were never enlisted; without a scheduler, none is.

    Args:
        may_start: how many configurations are still to start, given the listed ones that have not.
    """

    def __init__(
        self,
        scheduler: Scheduler | None,
        group: Group,
        ledger: Ledger,
        may_start: Callable[[int], int],
    ) -> None:
        self._may_start = may_start
        self._scheduler, self._ledger, self._history = scheduler, ledger, ledger.history
        self._space, self._metric, manifest = group.space, group.metric, ledger.manifest
        self.rule = manifest.schedule.rule if manifest.schedule else ""
        self._views: dict[str, TrialView] = {}
        self._places: dict[TrialView, int] = {}
        self._unstarted: set[TrialView] = set()
        self._started: list[TrialView] = []
        self._search = SearchView(trials=self._started, space=group.space, epochs=manifest.epochs)
        self._has_news = True

    def enlist(self, configs: Iterable[Configuration]) -> None:
        """Take in the search's configurations, in order, with all that is known of them."""
        for config in configs if self._scheduler else ():
            if (key := id_of(config.params, 0)) in self._views:
                continue
            view = TrialView(trial_id=key, params=self._space.as_declared(config.params))
            self._views[key], self._places[view] = view, len(self._places)
            self._unstarted.add(view)
            if key in self._ledger.records or key in self._ledger.failed_before:
                self.note_end(key)
            elif key in self._history.latest or key in self._ledger.interrupted:
                if record := self._ledger.latest.get(key):
                    view.costs = costs_of(record, self._metric)
                progress = self._ledger.interrupted.get(key)
                self.note_start(key, progress.curve if progress else [])

    def note_start(self, trial_id: str, curve: Sequence[Point]) -> None:
        """`curve` is what an earlier attempt has left."""
        if view := self._started_view(trial_id):
            settled = self._history.halted_at.get(trial_id, 0)
            view.state, view.has_checkpoint = "running", False
            view.costs = {epoch: cost for epoch, cost in view.costs.items() if epoch <= settled}
            self._extend(view, curve)

    def note_news(self) -> None:
        """The scheduler is to be asked again, though no trial has changed."""
        self._has_news = True

    def note_end(self, trial_id: str) -> None:
        if view := self._started_view(trial_id):
            record, is_paused = self._ledger.latest[trial_id], self._history.is_paused(trial_id)
            view.costs = costs_of(record, self._metric)
            view.has_checkpoint = is_paused and bool(record.has_checkpoint)
            if record.status == "stopped_early":
                view.state = "paused" if is_paused else "stopped"
            else:
                view.state = record.status

    def judge(self, trial_id: str, points: Sequence[Point]) -> Halted | None:
        """Take a running trial's newest points, and say if it ends there."""
        if not self._scheduler or not (view := self._views.get(trial_id)):
            return None
        self._extend(view, points)
        if not self._history.halted_at.get(trial_id, 0) < view.epoch < self._search.epochs:
            return None
        self._search.waiting = self._may_start(len(self._unstarted))
        verdict = self._scheduler.decide(view, self._search)
        if verdict not in get_args(Verdict):
            raise InputError(
                f'{self.rule}.decide must return "continue", "pause" or "stop", not {verdict!r}'
            )
        return None if verdict == "continue" else self._halted(view, verdict)

    def to_resume(self) -> str | None:
        """The trial that the scheduler wants to go on. It is asked after each change."""
        if not self._scheduler or not self._has_news:
            return None
        self._search.waiting, self._has_news = self._may_start(len(self._unstarted)), False
        chosen = self._scheduler.resume(self._search)
        if chosen is None:
            return None
        if chosen not in self._started or chosen.state not in ("paused", "stopped"):
            what = f"one that is {chosen.state}" if chosen in self._started else repr(chosen)
            raise InputError(
                f"{self.rule}.resume must return None, or one of search.trials that is paused or "
                f"stopped, not {what:.200}"
            )
        halt = self._history.latest[chosen.trial_id]
        return None if isinstance(halt, Halted) and halt.is_final else chosen.trial_id

    def chances(self) -> dict[str, float]:
        """Of the halted trials that were likeliest to beat the best completed one, by id."""
        return {view.trial_id: round(chance, 4) for view, chance in likely_winners(self._search)}

    def _halted(self, view: TrialView, verdict: Verdict) -> Halted:
        metric, epoch = self._metric, whole_if_it_is(view.epoch)
        best = min(other.best_at(epoch) for other in self._search.reached(epoch))
        own, leading = (metric.show(metric.cost(cost)) for cost in (view.best, best))
        return Halted(
            kind="paused" if verdict == "pause" else "stopped",
            trial_id=view.trial_id,
            epoch=epoch,
            reason=f"by {self.rule}, with {metric.heading} {own} where the best had {leading}",
        )

    def _started_view(self, trial_id: str) -> TrialView | None:
        view, self._has_news = self._views.get(trial_id), True
        if view in self._unstarted:
            self._unstarted.remove(view)
            insort(self._started, view, key=self._places.__getitem__)
        return view

    def _extend(self, view: TrialView, points: Sequence[Point]) -> None:
        """Epochs that a trial repeats on its way back to where it was halted are no news."""
        settled = self._history.halted_at.get(view.trial_id, 0)
        for point in points:
            while view.epoch > settled and view.epoch >= point["epoch"]:
                view.costs.popitem()
            if point["epoch"] > settled:
                view.costs[point["epoch"]] = self._metric.cost(point[self._metric.name])
