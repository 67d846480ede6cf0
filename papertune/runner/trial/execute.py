"""Running one objective, and turning whatever it does into a record."""

import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from papertune.runner.trial.capture import captured
from papertune.runner.trial.devices import device_for
from papertune.runner.trial.ending import Ending, call_objective
from papertune.runner.trial.failures import describe_failure
from papertune.runner.trial.isolation import isolated, runs_users_code
from papertune.runner.trial.saves import SaveWatch
from papertune.runner.trial.scores import Curve, Scores, read_scores
from papertune.runner.trial.seeding import seeded
from papertune.runner.trial.usage import Usage
from papertune.search.task import Task
from papertune.spec.cache import WorkCache
from papertune.spec.errors import DivergedError
from papertune.spec.json_values import json_value, plain_text
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.space import Space
from papertune.spec.trial import Adapted, Metrics, Objective, Trial
from papertune.store.records import Record, Status


@dataclass(frozen=True)
class Work:
    """What all the trials of a command share."""

    objective: Objective
    data: Any
    space: Space
    metrics: Sequence[Metric]
    epochs: int | None
    gpus: float
    cache_mb: float

    @cached_property
    def cache(self) -> WorkCache:
        """This process's own."""
        return WorkCache(self.cache_mb)


@dataclass(frozen=True)
class Outcome:
    """An attempt that has ended.

    Attributes:
        spoils_process: what it left behind could disturb the next trial in the same process.
        checkpoint: a zip file, from a worker that cannot reach the run folder.
        log: what it printed, from such a worker.
        transcript: its program's, from such a worker.
    """

    record: Record
    attachments: Mapping[str, Any] = field(default_factory=dict)
    spoils_process: bool = False
    checkpoint: bytes = b""
    log: bytes = b""
    transcript: bytes = b""


class Attempt:
    """One run of a trial's objective.

    Args:
        on_epoch: gets, after each new epoch, the record that the trial has if it is stopped
            there; and says whether it is.
    """

    def __init__(self, work: Work, task: Task, on_epoch: Callable[[Record], bool]) -> None:
        self._work, self._task, self._on_epoch = work, task, on_epoch
        self._metric = selecting_metric(work.metrics, task.params)
        self._earlier = task.progress or task.record("stopped_early")
        self._curve = Curve(self._metric, self._earlier.curve)
        self._usage: Usage | None = None  # from the moment that the objective is called
        self._saves = SaveWatch(task.checkpoint_dir)
        self._attachments: dict[str, Any] = {}
        self._device = ""
        self._stopped: Record | None = None
        self.ending = Ending()
        self.error: BaseException | None = None

    def run(self) -> Outcome:
        """Anything that the objective raises fails the trial, and no more than that."""
        process, threads = os.getpid(), set(threading.enumerate())
        with isolated(), captured(self._task.log):
            try:
                record = self._completed(self._call())
            except BaseException as error:
                self.error = error
                record = self._stopped or self._ended_by(error)
            if os.getpid() != process:  # a child that the objective forked has returned here
                os._exit(0)
        left_running = runs_users_code(set(threading.enumerate()) - threads)
        may_have_broken_cuda = record.status == "failed" and self._device == "cuda"
        return Outcome(
            self._with_usage(record),
            json_value(self._attachments, otherwise=repr),
            spoils_process=left_running or may_have_broken_cuda,
        )

    def _call(self) -> Metrics | None:
        is_program = Adapted.of(self._work.objective).is_program
        with (
            device_for(self._work.gpus, is_program=is_program) as self._device,
            seeded(self._task.seed),
        ):
            trial = Trial(
                params=self._work.space.as_declared(self._task.params),
                seed=self._task.seed,
                data=self._work.data,
                device=self._device,
                epochs=self._work.epochs or 1,
                has_epochs=self._work.epochs is not None,
                metric=self._metric,
                on_saved=self._saves.declare,
                checkpoint_dir=self._task.checkpoint_dir,
                on_report=self._report,
                attachments=self._attachments,
                cache=self._work.cache,
            )
            self._usage = Usage(self._earlier)
            with self.ending.around_objective():
                return call_objective(self._work.objective, trial)  # type: ignore[no-any-return]

    def _report(self, epoch: int, metrics: Metrics) -> None:
        """Once a trial is stopped, nothing that it does later changes that."""
        if self._stopped:
            self.ending.raise_now()
        is_new = self._curve.add(epoch, metrics)
        self._saves.note_report(self._curve.last_epoch)
        if not is_new:
            return
        so_far = self._with_usage(self._record("stopped_early", self._curve.best()[1]))
        if self._on_epoch(so_far):
            self._stopped = so_far
            self.ending.raise_now()

    def _with_usage(self, record: Record) -> Record:
        return (self._usage or Usage(self._earlier)).added_to(record)

    def _completed(self, returned: Metrics | None) -> Record:
        if self._stopped:
            return self._stopped
        best_epoch = None
        if returned is None:
            best_epoch, scores = self._curve.best()
        else:
            scores = read_scores(returned, self._metric)
        self._attachments.update(scores.bulky | self._attachments)
        return replace(
            self._record("completed", scores),
            best_epoch=best_epoch,
            has_checkpoint=self._task.checkpoint_dir.exists(),
            checkpoint_epoch=self._saves.last_saved(),
        )

    def _ended_by(self, error: BaseException) -> Record:
        if isinstance(error, DivergedError):
            return replace(self._record("diverged", Scores()), error=plain_text(str(error)))
        text, fault = describe_failure(error)
        return replace(self._record("failed", Scores()), error=text, fault=fault)

    def _record(self, status: Status, scores: Scores) -> Record:
        return replace(
            self._task.record(status),
            metrics=scores.numbers,
            extras=scores.extras,
            curve=self._curve.points,
            node=socket.gethostname(),
            device=self._device,
        )
