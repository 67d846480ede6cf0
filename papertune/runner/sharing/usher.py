"""One session's trials and the GPUs: which may start now, with what share, and which run again."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from papertune.runner.progress import Progress
from papertune.runner.sharing.cards import Cards, Place, Seat
from papertune.runner.sharing.memory import larger_share
from papertune.runner.sharing.packer import Packer
from papertune.runner.sharing.timing import Stopwatch
from papertune.runner.trial.execute import Outcome
from papertune.search.live.queue import TrialQueue
from papertune.search.task import Task
from papertune.spec.flags.resources import (
    MOST_ON_A_CARD,
    Shares,
    countable,
    gpus_to_reserve,
    most_on_a_card,
    trials_at_once,
)
from papertune.spec.spaces.params import key_of
from papertune.store.folder import Folder
from papertune.store.records import OUT_OF_MEMORY, TIMEOUT, Record
from papertune.store.sharing import Limit, Packing, Stretch, read_packing, write_packing

_ROUNDS_TO_WAIT = 4
"""Clearing a card leaves it half idle. So a large trial waits this long for others of its kind."""


class Usher:
    """The session's lock must be held.

    Under `auto` on one card, every worker reserves the smallest share, and the count kept here is
    what holds trials back. So a running trial can be given company, and no worker is replaced. With
    more cards, only a reservation of the whole share makes Ray spread the trials over them.

    Args:
        method: in an experiment, the name of the session's.
    """

    def __init__(
        self,
        cards: Cards,
        shares: Shares,
        queue: TrialQueue,
        progress: Progress,
        folder: Folder,
        method: str,
    ) -> None:
        self._cards, self._shares, self._queue, self._progress = cards, shares, queue, progress
        self._file, self._method = folder.sharing.absolute(), method
        self._cell = "/".join(folder.path.parts[-2:]) if method else ""
        cards.trials = max(cards.trials, queue.remaining)
        self._most = most_on_a_card(cards.nodes, shares)
        self._seats: dict[str, Seat] = {}
        self._least: dict[str, float] = {}  # by configuration, the share that it is known to need
        self._reruns: Counter[str] = Counter()
        self._large: deque[Task] = deque()
        self._patience = 0  # how many more trials may pass the large ones
        self._packer: Packer | None = None
        if shares.is_auto and shares.gpus:
            self._packer = cards.packers[method] = cards.packers.get(method) or self._new_packer()

    @property
    def has_waiting(self) -> bool:
        return bool(self._large)

    def admit(self, take: Callable[[], Task | None], after: Task | None = None) -> Task | None:
        """The next trial, with its share; None if there is none, or no room for it.

        Args:
            take: gives the session's next.
            after: the trial whose worker it must suit.
        """
        if not self._shares.gpus:
            return take()
        if self._packer:
            self._queue.purse.workers = self._progress.concurrency = self._at_once
        if after and after.reserved_gpus != self._reserved():
            return None
        while not self._large or self._patience > 0:
            if not self._has_room():
                return None
            if task := take():
                if not self._is_large(task):
                    self._patience -= 1
                    return self._seated(task)
                self._line_up(task)
            elif after or not self._large:
                return None
            else:
                self._patience = 0
        if after or not self._cards.has_room(self._holds(self._large[0])):
            return None
        return self._seated(self._large.popleft())

    def note_place(self, task: Task, place: Place | None) -> None:
        """It begins there; or, with None, it waits."""
        if seat := self._seats.get(task.id):
            self._cards.move(seat, place)
            if place and self._packer:
                seat.stopwatch = Stopwatch(self._cell, task, is_cold=place.is_cold)

    def note_epoch(self, task: Task, record: Record) -> None:
        if (seat := self._seats.get(task.id)) and seat.stopwatch:
            self._cards.advance()
            self._take_in(record, seat, seat.stopwatch.lap(record.curve[-1]["epoch"], seat.now))

    def settle(self, task: Task, outcome: Outcome) -> Outcome | None:
        """What to record; None if sharing may be why the trial has failed, and it runs again."""
        seat, record = self._seats.get(task.id), outcome.record
        self.release(task)
        if not seat:
            return outcome
        if record.status == "failed" and self._runs_again(task, outcome, seat):
            return None
        if outcome.lacked_gpu_memory:
            cause = "It ran out of GPU memory, and not for sharing a card."
            record = replace(record, error=f"{record.error}\n{cause}")
        if self._packer and record.status == "failed":
            self._packer.needs.by_trial.pop(self._cell + task.id, None)
        elif seat.stopwatch and record.status != "diverged":
            self._take_in(record, seat, seat.stopwatch.stop(seat.now))
        if record.gpu:
            record = replace(record, gpu=replace(record.gpu, reruns=self._reruns[task.id]))
        return replace(outcome, record=record)

    def release(self, task: Task) -> None:
        if seat := self._seats.pop(task.id, None):
            self._cards.remove(seat)

    def conclude(self) -> None:
        """Once the trials have run."""
        if self._packer and self._packer.review():
            self._save(self._packer)

    @property
    def _share(self) -> float:
        return self._cards.share_for(self._shares, self._method)

    @property
    def _at_once(self) -> int:
        fitting = trials_at_once(self._cards.nodes, self._shares.cpus, self._share)
        return min(fitting, self._shares.concurrency)

    def _reserved(self) -> float:
        if self._packer and self._cards.count == 1:
            return countable(1 / self._most)
        shares = replace(self._shares, gpus=countable(self._share))
        return gpus_to_reserve(self._cards.nodes, shares, min(self._at_once, self._cards.trials))

    def _holds(self, task: Task) -> float:
        return max(self._share, self._least.get(key_of(task.params), 0))

    def _has_room(self) -> bool:
        """At a fixed share, trials may queue in Ray."""
        if self._cards.is_clearing:
            return False
        if not self._packer:
            return True
        return len(self._seats) < self._at_once and self._cards.has_room(self._share)

    def _is_large(self, task: Task) -> bool:
        least = self._least.get(key_of(task.params), 0)
        return least > self._share or least == 1

    def _line_up(self, task: Task) -> None:
        """Waiting could cost it its time under a budget, or an experiment its repeatability."""
        if not self._large:
            is_urgent = self._queue.manifest.budget or (self._method and self._queue.learns)
            self._patience = 0 if is_urgent else _ROUNDS_TO_WAIT * self._at_once
        self._large.append(task)

    def _seated(self, task: Task) -> Task:
        share, is_large, reserved = self._holds(task), self._is_large(task), self._reserved()
        # On one card a trial's part shrinks as others are let in. On several, Ray keeps it whole.
        holds = partial(self._holds, task) if self._cards.count == 1 else lambda: share
        self._seats[task.id] = seat = Seat(holds, is_large)
        self._cards.add(seat)
        reserved = max(reserved, countable(share)) if is_large else reserved
        return replace(task, gpus=share, reserved_gpus=reserved)

    def _runs_again(self, task: Task, outcome: Outcome, seat: Seat) -> bool:
        """A limit of time, or the machine's memory, is put down to company only if we chose it."""
        fault, had_our_company = outcome.record.fault, self._packer and seat.crowd > 1
        if min(task.gpus, task.reserved_gpus) >= 1:
            return False
        if outcome.lacked_gpu_memory or (had_our_company and fault == OUT_OF_MEMORY):
            lacked = "GPU memory" if outcome.lacked_gpu_memory else "memory"
            share = larger_share(task.gpus)
        elif had_our_company and fault == TIMEOUT:
            lacked, share = "time", 1
        else:
            return False
        key = key_of(task.params)
        self._least[key] = max(share, self._least.get(key, 0))
        self._reruns[task.id] += 1
        if self._reruns.total() == 1:
            self._progress.say(
                f"Trial {task.id} ran out of {lacked} while sharing a GPU. It will run again with "
                "a larger share, as will any other."
            )
        self._line_up(task)
        if self._packer:
            self._packer.needs.note_shortage(self._cell + task.id, task.gpus, share)
            self._review(self._packer)
        return True

    def _take_in(self, record: Record, seat: Seat, stretch: Stretch | None) -> None:
        assert self._packer
        if record.gpu:
            self._packer.needs.note_use(self._cell + record.trial_id, record.gpu, seat.crowd)
        if stretch and self._packer.take_in(stretch):
            self._review(self._packer)

    def _review(self, packer: Packer) -> None:
        before = packer.on_a_card
        if packer.review():
            self._save(packer)
        if packer.on_a_card != before:
            self._progress.say(f"Trials on a card: now {packer.on_a_card}.")

    def _new_packer(self) -> Packer:
        limit: Limit = "ceiling" if self._most == MOST_ON_A_CARD else "cpus"
        earlier = read_packing(self._file)
        return Packer(
            self._most,
            "concurrency" if self._shares.is_capped else limit,
            earlier if earlier and earlier.hardware == self._hardware else None,
        )

    @property
    def _hardware(self) -> str:
        return self._queue.manifest.invocations[-1].hardware

    def _save(self, packer: Packer) -> None:
        assert packer.verdict
        packing = Packing(
            hardware=self._hardware,
            verdict=packer.verdict,
            stretches=packer.timings.stretches,
            needs=packer.needs.by_trial,
        )
        write_packing(self._file, packing)
