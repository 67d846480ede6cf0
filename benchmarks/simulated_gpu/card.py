"""Simulated cards on a simulated clock. They stand where Ray does, before the real session.

Pace. A trial alone keeps its card busy for a part of its time. Where the trials on a card ask for
more than it has, all are slowed in proportion; and each beyond the first costs the card a little.

Memory. A trial takes its memory after its start-up. It dies if that is over its cap, which a
program does not have, or if the card is then full. Each also has a CUDA context.

Workers. As in Tune, a worker goes on to a trial with the same reservation, and is otherwise ended.
A new one takes seconds to start, on the fullest card that has room for its reservation.
"""

import contextlib
import io
import math
import tempfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from papertune import Job, Metric, Options
from papertune.launch import Command
from papertune.runner.backend import Backend
from papertune.runner.sharing.cards import Place
from papertune.runner.trial.execute import Outcome
from papertune.spec.flags.resources import Node, share_out
from papertune.store.records import GpuUse

SECONDS_TO_START_A_WORKER = 6
SECONDS_TO_WARM_UP = 3
CONTEXT = 0.02


@dataclass(frozen=True, kw_only=True)
class Machine:
    """Cards of one kind, on one node.

    Attributes:
        switching: what each further trial costs a card.
        foreign: the part of its memory that someone else holds.
        tells_memory: whether its use of memory can be read.
    """

    cards: int = 1
    cpus: int = 16
    switching: float = 0.01
    foreign: float = 0
    tells_memory: bool = True


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Spreads and noise are standard deviations of logarithms.

    Attributes:
        epochs: None for trials that report nothing until their end.
        seconds: that a middling trial trains for, alone.
        start_up: the seconds before that, on the CPU.
        busy: the part of its training in which it keeps the card busy.
        spread: of the trials' lengths. Half of its variance follows from a parameter.
        noise: of each epoch's length.
        memory: of a middling trial, as a part of a card.
        large: the part of the trials that need `large_memory` instead.
    """

    trials: int = 192
    epochs: int | None = 10
    seconds: float = 100
    start_up: float = 2
    busy: float
    spread: float = 0.5
    noise: float = 0.05
    memory: float = 0.02
    large: float = 0
    large_memory: float = 0.4
    is_program: bool = False

    def job(self):
        return Job(
            name="simulated",
            version="1",
            space={"width": range(4), "other": range(self.trials // 4)},
            objective=lambda trial: None,
            metrics=[Metric("cost", "min", percent=False)],
            epochs=self.epochs,
            scheduler="none" if self.epochs else None,
            confirm=0,
        )

    def trial(self, task, seed):
        """Its memory, its score, and (seconds, busy) for its start-up and for each epoch."""
        random = np.random.default_rng(
            [seed, zlib.crc32(repr(sorted(task.params.items())).encode())]
        )
        size = ((task.params["width"] - 1.5) / 1.118 + random.normal()) / math.sqrt(2)
        is_large = random.random() < self.large
        memory = self.large_memory if is_large else self.memory * math.exp(0.1 * size)
        busy = min(1, self.busy * math.exp(0.2 * size))
        epochs = self.epochs or 1
        lengths = np.exp(self.spread * size + self.noise * random.normal(size=epochs))
        phases = [(self.start_up, 0), *((self.seconds / epochs * each, busy) for each in lengths)]
        return memory, random.random() - is_large, phases


@dataclass(eq=False)
class _Worker:
    card: int
    reserved: float
    phases: list = field(default_factory=lambda: [(SECONDS_TO_START_A_WORKER, 0)])
    session: object = None
    task: object = None
    has_begun: bool = False
    is_cold: bool = True
    need: float = 0
    held: float = 0
    cost: float = 0
    epoch: int = 0
    use: GpuUse = None


class SimulatedBackend(Backend):
    """It is interrupted once `stop_after` attempts have ended.

    Attributes:
        attempts: the task of each, as it began.
        most_together: the most trials that ran at once on each card.
    """

    def __init__(self, machine, workload, seed=0, stop_after=math.inf):
        self._machine, self._workload, self._seed = machine, workload, seed
        self._workers, self._pending, self._attempts_left = [], [], stop_after
        self.now, self.attempts, self.most_together = 0.0, [], [0] * machine.cards

    def clock(self):
        return self.now

    def run(self, agenda):
        self._agenda = agenda
        while not agenda.is_over:
            while len(self._pending) < agenda.most_at_once and (taken := agenda.take(self._busy())):
                self._pending.append(taken)
            if agenda.is_over:
                return
            self._place()
            worker = self._advance()
            if not worker.has_begun:
                self._begin(worker)
            elif not worker.held:
                self._allocate(worker)
            else:
                self._end_epoch(worker)

    def _busy(self):
        running = [worker.session for worker in self._workers if worker.task]
        return [*running, *(session for session, _ in self._pending)]

    def _place(self):
        for worker in [each for each in self._workers if not each.task]:
            suited = [each for each in self._pending if each[1].reserved_gpus == worker.reserved]
            if suited:
                self._pending.remove(suited[0])
                worker.session, worker.task = suited[0]
                self._begin(worker)
            else:
                self._workers.remove(worker)
        for session, task in list(self._pending):
            free = [1 - sum(w.reserved for w in self._on(c)) for c in range(self._machine.cards)]
            fitting = [
                (room, c) for c, room in enumerate(free) if room + 1e-9 >= task.reserved_gpus
            ]
            if fitting and len(self._workers) < self._machine.cpus:
                self._pending.remove((session, task))
                card = min(fitting)[1]
                self._workers.append(_Worker(card, task.reserved_gpus, session=session, task=task))

    def _on(self, card):
        return [worker for worker in self._workers if worker.card == card]

    def _advance(self):
        """To the end of the next phase; and give the worker whose it is."""
        slowing = []
        for card in range(self._machine.cards):
            asked = [busy for worker in self._on(card) if (busy := worker.phases[0][1])]
            slowing.append(max(1, sum(asked) * (1 + self._machine.switching * (len(asked) - 1))))

        def factor(worker):
            return slowing[worker.card] if worker.phases[0][1] else 1

        first = min(self._workers, key=lambda worker: worker.phases[0][0] * factor(worker))
        seconds = first.phases[0][0] * factor(first)
        self.now += seconds
        for worker in self._workers:
            left, busy = worker.phases[0]
            worker.phases[0] = (max(0, left - seconds / factor(worker)), busy)
        del first.phases[0]
        return first

    def _in_use(self, card):
        return self._machine.foreign + sum(worker.held for worker in self._on(card))

    def _begin(self, worker):
        task, card = worker.task, worker.card
        worker.need, worker.cost, worker.phases = self._workload.trial(task, self._seed)
        if worker.is_cold and not self._workload.is_program:
            worker.phases[0] = (self._workload.start_up + SECONDS_TO_WARM_UP, 0)
        worker.has_begun, worker.epoch = True, 0
        before = self._in_use(card)
        worker.use = GpuUse(share=task.gpus, card_before=before, card_peak=before)
        worker.session.note_start(task, place=Place(lambda: str(card), is_cold=worker.is_cold))
        self.attempts.append(task)
        together = sum(each.has_begun for each in self._on(card))
        self.most_together[card] = max(self.most_together[card], together)

    def _allocate(self, worker):
        is_capped = not self._workload.is_program and worker.need > worker.task.gpus
        if is_capped or self._in_use(worker.card) + worker.need + CONTEXT > 1:
            record = worker.task.record("failed", "CUDA out of memory", "OutOfMemoryError")
            self._workers.remove(worker)
            self._end(worker, Outcome(replace(record, gpu=worker.use), lacked_gpu_memory=True))
            return
        worker.held = worker.need + CONTEXT
        worker.use = replace(worker.use, own=0 if self._workload.is_program else worker.need)
        for each in self._on(worker.card):
            if each.has_begun:
                peak = max(each.use.card_peak, self._in_use(worker.card))
                each.use = replace(each.use, card_peak=peak)

    def _end_epoch(self, worker):
        worker.epoch += 1
        use = worker.use if self._machine.tells_memory else GpuUse(share=worker.use.share)
        scored = {"metrics": {"cost": worker.cost}, "gpu": use}
        if self._workload.epochs:
            point = {"epoch": worker.epoch, "cost": worker.cost}
            so_far = replace(worker.task.record("stopped_early"), curve=[point], **scored)
            worker.session.note_epoch(so_far)
        if not worker.phases:
            self._end(worker, Outcome(replace(worker.task.record("completed"), **scored)))

    def _end(self, worker, outcome):
        worker.task, worker.held, worker.has_begun, worker.is_cold = None, 0, False, False
        worker.session.finish(outcome)
        self._attempts_left -= 1
        if not self._attempts_left:
            self._agenda.interrupt()


def simulate(machine, workload, share, folder, *, seed=0, stop_after=math.inf, **flags):
    """Run the workload into the folder, short of its report; and give the backend.

    The files that serve TensorBoard and a continued trial take most of the time, and are left out.
    """
    backend = SimulatedBackend(machine, workload, seed, stop_after)
    nodes = [Node(machine.cpus, machine.cards)]
    shares = share_out(nodes, 1, share, 0).at_most(flags.get("concurrency"))
    with (
        tempfile.TemporaryDirectory() as empty,
        contextlib.chdir(empty),  # the runner takes a snapshot of the folder that it starts in
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.suppress(KeyboardInterrupt),
        patch("os.fsync", lambda _: None),
        patch("papertune.runner.recorder.Recorder.write_epoch", lambda *_: None),
        patch("papertune.store.events.Events.write_trial", lambda *_: None),
        patch("papertune.store.events.Events.begin", lambda *_: None),
    ):
        command = Command(workload.job(), Options(out=Path(folder), search_seed=seed, **flags))
        with command.folder.locked():
            command.run_trials(backend, nodes, shares)
    return backend
