"""Running one objective, and turning whatever it does into a record."""

import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from papertune.runner.trial.capture import captured, mask_files
from papertune.runner.trial.devices import cuda_is_broken, device_for
from papertune.runner.trial.ending import Ending, call_objective
from papertune.runner.trial.failures import describe_failure
from papertune.runner.trial.folds import WatchedTrial
from papertune.runner.trial.gpu_memory import Gauge, gauged, tells_of_shortage
from papertune.runner.trial.isolation import isolated, runs_users_code, seeded
from papertune.runner.trial.saves import SaveWatch
from papertune.runner.trial.scores import Curve, Scores, read_scores
from papertune.runner.trial.usage import Usage
from papertune.runner.trial.watching import Watcher
from papertune.runner.workspace import Workspace
from papertune.search.task import Task
from papertune.spec.cache import WorkCache
from papertune.spec.errors import DivergedError
from papertune.spec.json_values import json_value, plain_text
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.reading import Point, ProgramChannel
from papertune.spec.secrets import Secrets, known_secrets
from papertune.spec.spaces.space import Space
from papertune.spec.trial import Adapted, Metrics, Objective, Trial
from papertune.store.libraries import program_libraries
from papertune.store.records import NO_METRIC, UNREADABLE, Record, Status, with_reading


@dataclass(frozen=True)
class Work:
    """What all the trials of a run share.

    Attributes:
        has_own_saver: the job's `save_model` reads the checkpoint, so that must keep its form.
        code: names the user's Python that it loads into a worker, where several runs are served.
            A worker that has loaded one is not given another.
        firsts: names for what it may have to download, beside its parameters' texts.
    """

    objective: Objective
    data: Any
    space: Space
    metrics: Sequence[Metric]
    has_epochs: bool
    cache_mb: float
    threads: int = 1
    has_own_saver: bool = False
    code: str = ""
    firsts: Mapping[str, str] = field(default_factory=dict)
    secrets: Secrets = field(default_factory=known_secrets)
    workspace: Workspace = field(default_factory=Workspace)

    @cached_property
    def cache(self) -> WorkCache:
        """This process's own."""
        return WorkCache(self.cache_mb)

    @cached_property
    def watcher(self) -> Watcher:
        """This process's own."""
        return Watcher(is_program=Adapted.of(self.objective).is_program)


@dataclass(frozen=True)
class Outcome:
    """An attempt that has ended.

    Attributes:
        spoils_process: what it left behind could disturb the next trial in the same process.
        lacked_gpu_memory: it failed, and that seems to be why.
        checkpoint: a zip file, from a worker that cannot reach the run folder.
        log: what it printed, from such a worker.
        transcript: its program's, from such a worker.
        journal: what it read.
    """

    record: Record
    attachments: Mapping[str, Any] = field(default_factory=dict)
    spoils_process: bool = False
    lacked_gpu_memory: bool = False
    checkpoint: bytes = b""
    log: bytes = b""
    transcript: bytes = b""
    journal: bytes = b""


class Attempt:
    """One run of a trial's objective.

    Args:
        on_epoch: gets, after each new epoch, the record that the trial has if it is stopped
            there, with only the last point of its curve; and says whether it is. A record with a
            fault is instead a warning of how the trial will end.
    """

    def __init__(self, work: Work, task: Task, on_epoch: Callable[[Record], bool]) -> None:
        self._work, self._task, self._on_epoch = work, task, on_epoch
        self._is_program = Adapted.of(work.objective).is_program
        self._metric = selecting_metric(work.metrics, task.params)
        self._earlier = task.progress or task.record("stopped_early")
        self._curve = Curve(self._metric, self._earlier.curve, has_fractions=self._is_program)
        self._program = ProgramChannel(
            transcript=task.transcript, counting=task.counting, warn=self._warn
        )
        self._usage: Usage | None = None  # from the moment that the objective is called
        self._saves = SaveWatch(task.checkpoint_dir)
        self._attachments: dict[str, Any] = {}
        self._device = ""
        self._gauge: Gauge | None = None
        self._has_looked = False
        self._stopped: Record | None = None
        self.ending = Ending()
        self.error: BaseException | None = None

    def run(self) -> Outcome:
        """Anything that the objective raises fails the trial, and no more than that."""
        threads, secrets = set(threading.enumerate()), self._work.secrets
        watcher = self._work.watcher
        workspace = self._work.workspace
        with workspace.entered(has_own_saver=self._work.has_own_saver) as self._visit:
            with (
                isolated(),
                captured(self._task.log, secrets),
                watcher.watching(self._task.journal, self._visit),
            ):
                record = self._run_objective()
            record = self._visit.end(record, self._task.checkpoint_dir)
        if self._is_program:
            record = replace(record, libraries=program_libraries(watcher.journal))
        mask_files(self._task.checkpoint_dir, secrets)
        left_running = runs_users_code(set(threading.enumerate()) - threads)
        has_failed, said = record.status == "failed", record.error + self._program.last_output
        may_have_broken_cuda = self._device == "cuda" and (has_failed or cuda_is_broken())
        return Outcome(
            record,
            secrets.mask_within(json_value(self._attachments, otherwise=repr)),
            spoils_process=left_running or may_have_broken_cuda,
            lacked_gpu_memory=has_failed and bool(record.gpu) and tells_of_shortage(said),
            journal=watcher.journal,
        )

    def _run_objective(self) -> Record:
        process = os.getpid()
        try:
            record = self._completed(self._call())
        except BaseException as error:
            self.error = error
            record = self._stopped or self._ended_by(error)
        if os.getpid() != process:  # a child that the objective forked has returned here
            os._exit(0)
        return (self._usage or self._new_usage()).added_to(record)

    def _call(self) -> Metrics | None:
        params = self._work.space.as_declared(self._task.params)
        gpus, is_program = self._task.gpus, self._is_program
        with (
            device_for(gpus, is_program=is_program) as self._device,
            gauged(gpus, is_program=is_program) as self._gauge,
            seeded(self._task.seed),
        ):
            trial = (WatchedTrial if self._task.folds else Trial)(
                params=self._work.secrets.reveal_within(params),
                seed=self._task.seed,
                fold=self._task.slot.fold or 0,
                folds=self._task.folds or 1,
                data=self._work.data,
                device=self._device,
                epochs=self._task.epochs,
                has_epochs=self._work.has_epochs,
                metric=self._metric,
                on_saved=self._saves.declare,
                checkpoint_dir=self._task.checkpoint_dir,
                on_report=self._report,
                attachments=self._attachments,
                cache=self._work.cache,
                has_relatives=self._task.has_relatives,
                program=self._program,
            )
            self._usage = self._new_usage()
            with self.ending.around_objective():
                returned: Metrics | None = call_objective(self._work.objective, trial)
        if isinstance(trial, WatchedTrial):
            trial.check_fold_was_read()
        return returned

    def _new_usage(self) -> Usage:
        return Usage(self._earlier, self._program if self._is_program else None, self._gauge)

    def _report(self, epoch: float, metrics: Metrics) -> None:
        """Once a trial is stopped, nothing that it does later changes that."""
        if self._stopped:
            self.ending.raise_now()
        is_new = self._curve.add(epoch, metrics)
        if not self._is_program:  # which runs ahead of its reports, and so keeps its own watch
            self._saves.note_report(self._curve.last_epoch)
        if not is_new:
            return
        assert self._usage
        self._usage.note_epoch()
        if self._task.journal and not self._has_looked:  # in case it is interrupted
            self._has_looked = True
            self._work.watcher.look(self._visit)
        so_far = self._record("stopped_early", self._curve.best()[1], [self._curve.last_point])
        if self._on_epoch(self._usage.added_to(so_far)):
            self._stopped = replace(so_far, curve=self._curve.points)
            self.ending.raise_now()

    def _warn(self, message: str) -> None:
        self._on_epoch(self._task.record("failed", message, fault=UNREADABLE))

    def _completed(self, returned: Metrics | None) -> Record:
        if self._stopped:
            return self._stopped
        best_epoch = None
        if returned is None:
            self._curve.check_one_reading()
            best_epoch, scores = self._curve.best()
        else:
            scores = read_scores(returned, self._metric)
        self._attachments.update(scores.bulky | self._attachments)
        record = replace(
            self._record("completed", scores, self._curve.points),
            best_epoch=best_epoch,
            has_checkpoint=self._task.checkpoint_dir.exists(),
            checkpoint_epoch=self._saves.last_saved(),
        )
        return with_reading(record, self._program.reading) if self._program.reading else record

    def _ended_by(self, error: BaseException) -> Record:
        mask, curve = self._work.secrets.mask, self._curve.points
        if isinstance(error, DivergedError):
            cause = mask(plain_text(str(error)))
            return replace(self._record("diverged", Scores(), curve), error=cause)
        text, fault = describe_failure(error)
        record = replace(self._record("failed", Scores(), curve), error=mask(text), fault=fault)
        if fault in (UNREADABLE, NO_METRIC):
            return replace(record, has_checkpoint=self._task.checkpoint_dir.exists())
        return record

    def _record(self, status: Status, scores: Scores, curve: list[Point]) -> Record:
        return replace(
            self._task.record(status),
            metrics=scores.numbers,
            extras=self._work.secrets.mask_within(scores.extras),
            curve=curve,
            read_as=self._program.read_as,
            read_from=dict(self._program.read_from),
            node=socket.gethostname(),
            device=self._device,
        )
