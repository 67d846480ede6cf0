"""A program as an objective, and one run of it from its start to its metrics."""

import math
import os
import re
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from papertune.adapters.program.listening import Listening
from papertune.adapters.program.logged import CallbackLog
from papertune.adapters.program.process import Program, running
from papertune.adapters.program.reading.entries import Ended, Entry, Resumed
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.adapters.program.rereading import read_again
from papertune.adapters.program.template import Spellings, filled
from papertune.adapters.program.transcript import TranscriptWriter, read_transcript
from papertune.spec.errors import TrialError
from papertune.spec.flags.resources import thread_variables
from papertune.spec.secrets import Secrets, known_secrets, masked_arguments, masked_command
from papertune.spec.trial import Adapted, Metrics, Trial
from papertune.store.changes.mirrored import in_mirror, without_mirror
from papertune.store.files import remove_folder
from papertune.store.logs import LAST_PRINTED
from papertune.store.records import NO_METRIC, UNREADABLE

# No colours and no moving cursor, where the program asks; and no debugger of Ray's.
_PLAIN = {"PYTHONUNBUFFERED": "1", "TERM": "dumb", "NO_COLOR": "1", "PYTHONBREAKPOINT": ""}
_SECONDS_BEFORE_WARNING = 3
"""Of two readings. A program that ends sooner is refused at once, and needs no warning."""


@dataclass(frozen=True, kw_only=True)
class ProgramObjective:
    """Runs a command, passes its output on to the trial's log, and reads its metrics there.

    Attributes:
        command: with placeholders.
        constants: the values of placeholders that are the same in every trial.
        spellings: for each parameter, how its listed values were typed.
        conditional: the parameters that some trials lack.
        appended: the parameters that were added to the command, for want of a placeholder.
        uses_wandb: whether the program's files call Weights & Biases.
    """

    command: Sequence[str]
    constants: Mapping[str, object] = field(repr=False)
    spellings: Spellings
    conditional: Sequence[str]
    appended: Sequence[str]
    wanted: Wanted
    uses_out: bool
    uses_wandb: bool
    threads: int
    secrets: Secrets = field(default_factory=known_secrets)

    @property
    def adapted(self) -> Adapted:
        reread = partial(read_again, self.wanted)
        return Adapted(takes_epochs=True, is_program=True, read_again=reread)

    @property
    def masked_parameters(self) -> dict[str, str]:
        """The constants that are secrets, as a run folder may hold them."""
        texts = {name: f"{name}={value}" for name, value in self.constants.items()}
        masked = {name: masked_arguments([text])[0] for name, text in texts.items()}
        return {n: text.removeprefix(f"{n}=") for n, text in masked.items() if text != texts[n]}

    def __call__(self, trial: Trial) -> Metrics:
        """After an interruption the program finds {out} as it was, and may go on from there.

        One that refuses to, as Hugging Face's examples do, starts again with an empty folder.
        """
        out, trial.program.read_as = trial.checkpoint_dir, self.wanted.signature
        if self.uses_out and out.is_dir() and any(out.iterdir()):
            earlier = read_transcript(trial.program.transcript, self.wanted.last_words)
            if earlier is not None and not any(isinstance(entry, Ended) for entry in earlier):
                run = _Run(self, trial)
                try:
                    return run.scored(earlier)
                except TrialError:
                    if run.has_trained:
                        raise
        remove_folder(out)
        if self.uses_out:
            out.mkdir(parents=True)
        return _Run(self, trial).scored()


class _Run:
    """It `has_trained` once the program has given the selecting metric, or ended well."""

    def __init__(self, objective: ProgramObjective, trial: Trial) -> None:
        self._objective, self._trial, self._channel = objective, trial, trial.program
        own = {"seed": trial.seed, "epochs": trial.epochs, "out": trial.checkpoint_dir}
        folds = {"fold": trial.fold, "folds": trial.folds} if trial.folds > 1 else {}
        values = {**objective.constants, **own, **folds, **trial.params}
        inactive = set(objective.conditional) - set(trial.params)
        self._command = filled(objective.command, values, objective.spellings, inactive)
        self._wanted = wanted = objective.wanted
        self._scoring = Scoring(
            wanted.on_seed(trial.seed), may_test=trial.may_test, example=self._channel.counting
        )
        self._channel.read_from = self._scoring.read_from
        self._doubt, self._warn_at = "", math.inf
        self.has_trained = False

    def scored(self, earlier: Sequence[Entry] | None = None) -> Metrics:
        """`earlier` is the output of the interrupted attempt that this one goes on from."""
        writer = TranscriptWriter(
            self._channel.transcript, self._wanted.last_words, goes_on=earlier is not None
        )
        with closing(writer), CallbackLog.opened() as callback:
            if earlier is not None:
                writer.write([Resumed()])
                for entry in (*earlier, Resumed()):
                    self._scoring.add(entry)
            listening = Listening(
                self._command, self._trial.checkpoint_dir, callback, self._cleaned
            )
            if status := self._run(listening, writer, callback.variables):
                cause = f"The program {_ending(status)}.{self._hint(listening.last_lines)}"
                raise self._failure(listening, cause, _ending(status))
            self.has_trained = True
            self._scoring.add(end := Ended(_last_write(self._trial.checkpoint_dir)))
            writer.write([end])
        if (reading := self._scoring.result()) is None:
            cause = self._scoring.never_appeared(name := self._wanted.metrics[0].name)
            if self._objective.uses_wandb:
                cause += (
                    " What it gives to wandb.log is not read, so print it there too: "
                    f'print("{name}:", value).'
                )
            raise self._failure(listening, cause, NO_METRIC)
        self._channel.reading = reading
        return reading.metrics

    def _run(self, listening: Listening, writer: TranscriptWriter, more: Mapping[str, str]) -> int:
        environment = {**os.environ, **_PLAIN, **thread_variables(self._objective.threads), **more}
        try:
            with running(
                in_mirror(self._command),
                environment,
                self._channel,
                unbuffered=self._trial.has_epochs,
            ) as program:
                self._follow(program, listening, writer)
                return program.wait()
        except (FileNotFoundError, PermissionError) as error:
            cause = f"{self._command[0]} cannot be run: {error.strerror}."
            raise TrialError(cause, fault="not found") from None

    def _follow(self, program: Program, listening: Listening, writer: TranscriptWriter) -> None:
        observer = self._scoring.observer
        selecting = observer.candidates[self._wanted.metrics[0].name]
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
            self._trial.report(epoch, point)

    def _cleaned(self, line: str) -> str:
        return self._objective.secrets.mask(without_mirror(line))

    def _hint(self, last_lines: Sequence[str]) -> str:
        text = "\n".join(last_lines)
        if switch := re.search(r"argument \S*?(--[\w-]+): ignored explicit argument", text):
            name = next((n for n in self._trial.params if _is_spelt(switch[1], n)), "NAME")
            return f" {switch[1]} takes no value: put '{{{name}?{switch[1]}}}' in the command."
        if listed := re.search(r"argument \S*?(--[\w-]+): invalid \w+ value: '\[", text):
            name = next((n for n in self._trial.params if _is_spelt(listed[1], n)), "NAME")
            return (
                f" For a list as several arguments, put {listed[1]} '{{{name}*}}' in the command."
            )
        refused = [name for name in self._objective.appended if f"--{name}=" in text]
        if not refused or "unrecognized arguments" not in text:
            return ""
        if "[overrides ...]" in text:
            overrides = " ".join(f"{name}={{{name}}}" for name in self._objective.appended)
            return f" Hydra takes no --{refused[0]}=: add {overrides} to the command."
        return (
            f" It takes no --{refused[0]}=: put {{{refused[0]}}} where it belongs in the command."
        )

    def _failure(self, listening: Listening, cause: str, fault: str) -> TrialError:
        self._channel.last_output = listening.last_output
        printed = [f"  {line[-300:]}" for line in listening.last_lines] or ["  (nothing)"]
        command = f"$ {masked_command(self._command)}"
        return TrialError("\n".join([command, LAST_PRINTED, *printed, cause]), fault)


def _is_spelt(flag: str, name: str) -> bool:
    return flag.lstrip("-").replace("-", "_") == name.replace("-", "_")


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
