"""One run of a program, from its start to its metrics."""

import math
import os
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from papertune.adapters.program.listening import Listening
from papertune.adapters.program.logged import CallbackLog
from papertune.adapters.program.process import Program, running
from papertune.adapters.program.reading.entries import Ended, Entry, Resumed
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.adapters.program.transcript import TranscriptWriter
from papertune.spec.errors import TrialError
from papertune.spec.secrets import Secrets, masked_command
from papertune.spec.trial import Metrics, Trial
from papertune.store.changes.mirrored import in_mirror, without_mirror
from papertune.store.logs import LAST_PRINTED
from papertune.store.records import NO_METRIC, UNREADABLE

_SECONDS_BEFORE_WARNING = 3
"""Of two readings. A program that ends sooner is refused at once, and needs no warning."""


@dataclass(kw_only=True)
class ProgramRun:
    """The attributes follow `ProgramObjective`'s.

    Attributes:
        variables: for the program's environment, beside this process's own.
        has_trained: it has given the selecting metric, or ended well.
    """

    command: Sequence[str]
    variables: Mapping[str, str]
    trial: Trial
    wanted: Wanted
    appended: Sequence[str]
    secrets: Secrets
    has_trained: bool = False

    def __post_init__(self) -> None:
        self._channel = self.trial.program
        self._scoring = Scoring(
            self.wanted, may_test=self.trial.may_test, example=self._channel.counting
        )
        self._channel.read_from = self._scoring.read_from
        self._doubt, self._warn_at = "", math.inf

    def scored(self, earlier: Sequence[Entry] | None = None) -> Metrics:
        """`earlier` is the output of the interrupted attempt that this one goes on from."""
        writer = TranscriptWriter(
            self._channel.transcript, self.wanted.last_words, goes_on=earlier is not None
        )
        with closing(writer), CallbackLog.opened() as callback:
            if earlier is not None:
                writer.write([Resumed()])
                for entry in (*earlier, Resumed()):
                    self._scoring.add(entry)
            listening = Listening(self.command, self.trial.checkpoint_dir, callback, self._cleaned)
            if status := self._run(listening, writer, callback.variables):
                cause = f"The program {_ending(status)}.{self._hint(listening.last_lines)}"
                raise self._failure(listening.last_lines, cause, _ending(status))
            self.has_trained = True
            self._scoring.add(end := Ended(_last_write(self.trial.checkpoint_dir)))
            writer.write([end])
        if (reading := self._scoring.result()) is None:
            cause = self._scoring.never_appeared(self.wanted.metrics[0].name)
            raise self._failure(listening.last_lines, cause, NO_METRIC)
        self._channel.reading = reading
        return reading.metrics

    def _run(self, listening: Listening, writer: TranscriptWriter, more: Mapping[str, str]) -> int:
        environment = {**os.environ, **self.variables, **more}
        try:
            with running(
                in_mirror(self.command),
                environment,
                self._channel,
                unbuffered=self.trial.has_epochs,
            ) as program:
                self._follow(program, listening, writer)
                return program.wait()
        except (FileNotFoundError, PermissionError) as error:
            cause = f"{self.command[0]} cannot be run: {error.strerror}."
            raise TrialError(cause, fault="not found") from None

    def _follow(self, program: Program, listening: Listening, writer: TranscriptWriter) -> None:
        observer = self._scoring.observer
        selecting = observer.candidates[self.wanted.metrics[0].name]
        seen_earlier = selecting.seen
        for entries in listening.entries(
            program, lambda: None if writer.is_whole else observer.sieve
        ):
            writer.write(entries)
            for entry in entries:
                self._scoring.add(entry)
                self.has_trained = selecting.seen > seen_earlier
                if self.has_trained:
                    self._report_new_epochs()
            if self._doubt and time.monotonic() > self._warn_at:
                self._warn_at = math.inf
                self._channel.warn(self._doubt)

    def _report_new_epochs(self) -> None:
        """A program whose output is in doubt trains on, so that it can be read again."""
        try:
            points = self._scoring.new_points()
        except TrialError as error:
            if error.fault != UNREADABLE:
                raise
            if not self._doubt:
                self._warn_at = time.monotonic() + _SECONDS_BEFORE_WARNING
            self._doubt = str(error)
            return
        if points:
            self._doubt = ""
        for point in points:
            epoch: int = point.pop("epoch")  # type: ignore[assignment]  # it may be a fraction
            self.trial.report(epoch, point)

    def _cleaned(self, line: str) -> str:
        return self.secrets.mask(without_mirror(line))

    def _hint(self, last_lines: Sequence[str]) -> str:
        text = "\n".join(last_lines)
        refused = [name for name in self.appended if f"--{name}=" in text]
        if not refused or "unrecognized arguments" not in text:
            return ""
        if "[overrides ...]" in text:
            overrides = " ".join(f"{name}={{{name}}}" for name in self.appended)
            return f" Hydra takes no --{refused[0]}=: add {overrides} to the command."
        return (
            f" It takes no --{refused[0]}=: put {{{refused[0]}}} where it belongs in the command."
        )

    def _failure(self, last_lines: Sequence[str], cause: str, fault: str) -> TrialError:
        printed = [f"  {line[-300:]}" for line in last_lines] or ["  (nothing)"]
        command = f"$ {masked_command(self.command)}"
        return TrialError("\n".join([command, LAST_PRINTED, *printed, cause]), fault)


def _ending(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def _last_write(out: Path) -> float | None:
    """When its largest file was written, or another of nearly that size: a model, not a log."""
    with suppress(OSError):
        files = [path.stat() for path in out.rglob("*") if path.is_file()]
        largest = max((file.st_size for file in files), default=0)
        return max((file.st_mtime for file in files if 2 * file.st_size >= largest), default=None)
    return None
