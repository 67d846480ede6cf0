"""One trial of a program."""

import os
import shlex
import signal
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from papertune.adapters.program.lines import LAST_LINES, Line, LineReader
from papertune.adapters.program.printed import MetricFinder, names_in
from papertune.adapters.program.process import STDERR, STDOUT, Program, running
from papertune.adapters.program.scoring import Scoring
from papertune.adapters.program.template import filled
from papertune.spec.errors import TrialError
from papertune.spec.metrics import Metric
from papertune.spec.resources import thread_variables
from papertune.spec.trial import Adapted, Metrics, Trial
from papertune.store.logs import LAST_PRINTED
from papertune.store.mirrored import in_mirror

# No colours and no moving cursor, where the program asks; and no debugger of Ray's.
_PLAIN = {"PYTHONUNBUFFERED": "1", "TERM": "dumb", "NO_COLOR": "1", "PYTHONBREAKPOINT": ""}


@dataclass(frozen=True, kw_only=True)
class ProgramObjective:
    """Runs a command, passes its output on to the trial's log, and reads its metrics there.

    Attributes:
        command: with placeholders.
        constants: the values of placeholders that are the same in every trial.
        metrics: the first selects.
        test_metrics: recorded only in trials that may see test data.
        folder: the working directory.
    """

    command: Sequence[str]
    constants: Mapping[str, object]
    metrics: Sequence[Metric]
    test_metrics: Sequence[str]
    patterns: Mapping[str, str]
    uses_out: bool
    folder: str
    threads: int
    adapted: Adapted = Adapted(takes_epochs=True, is_program=True)  # noqa: RUF009

    def __call__(self, trial: Trial) -> Metrics:
        own = {"seed": trial.seed, "epochs": trial.epochs, "out": trial.checkpoint_dir}
        command = filled(self.command, {**self.constants, **own, **trial.params})
        if self.uses_out:
            trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
        scoring = Scoring(trial, self.metrics[0], () if trial.may_test else self.test_metrics)
        last_lines: deque[str] = deque(maxlen=LAST_LINES)
        environment = self._environment(trial)
        try:
            with running(
                in_mirror(command), environment, None, unbuffered=trial.has_epochs
            ) as program:
                self._read(program, scoring, last_lines)
                status = program.process.wait()
        except (FileNotFoundError, PermissionError) as error:
            cause = f"{command[0]} cannot be run: {error.strerror}."
            raise TrialError(cause, fault="not found") from None
        if status:
            raise _failure(command, last_lines, f"The program {_ending(status)}.", _ending(status))
        if (result := scoring.result()) is None:
            raise _failure(command, last_lines, self._never_printed(last_lines), "no metric")
        return result

    def _environment(self, trial: Trial) -> dict[str, str]:
        """Ray has already hidden the GPUs of other trials, but not from a trial that has none."""
        variables = {**os.environ, **_PLAIN, **thread_variables(self.threads)}
        if trial.device == "cpu":
            variables["CUDA_VISIBLE_DEVICES"] = ""
        return variables

    def _read(self, program: Program, scoring: Scoring, last_lines: deque[str]) -> None:
        finder = MetricFinder([metric.name for metric in self.metrics], self.patterns)
        readers = {STDOUT: LineReader(finder.words), STDERR: LineReader(finder.words)}

        def take(lines: Iterable[Line]) -> None:
            for line in lines:
                if line.text.strip():
                    last_lines.append(line.text)
                    if found := finder.find(line.text):
                        scoring.add(found, is_bar=line.was_redrawn)

        for stream, chunk in program.output():
            with suppress(OSError), open(stream, "wb", closefd=False) as log:
                log.write(chunk)
            take(readers[stream].feed(chunk))
        for reader in readers.values():
            take(reader.close())

    def _never_printed(self, last_lines: Iterable[str]) -> str:
        name = self.metrics[0].name
        if name in self.patterns:
            return f"The program never printed {name}: nothing matched {self.patterns[name]!r}."
        seen = list(dict.fromkeys(each for line in last_lines for each in names_in(line)))
        others = f" Its last lines have {', '.join(seen[:12])}." if seen else ""
        return (
            f"The program never printed {name}, as {name}=0.5, {name}: 0.5 or JSON.{others} "
            "For another form, give --metric-pattern."
        )


def _ending(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def _failure(command: list[str], last_lines: Iterable[str], cause: str, fault: str) -> TrialError:
    printed = [f"  {line[-300:]}" for line in last_lines] or ["  (nothing)"]
    return TrialError("\n".join([f"$ {shlex.join(command)}", LAST_PRINTED, *printed, cause]), fault)
