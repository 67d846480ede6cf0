"""A program as an objective."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from papertune.adapters.program.reading.entries import Ended
from papertune.adapters.program.reading.scoring import Wanted
from papertune.adapters.program.rereading import read_again
from papertune.adapters.program.run import ProgramRun
from papertune.adapters.program.template import filled
from papertune.adapters.program.transcript import read_transcript
from papertune.spec.errors import TrialError
from papertune.spec.flags.resources import thread_variables
from papertune.spec.secrets import Secrets, known_secrets
from papertune.spec.trial import Adapted, Metrics, Trial
from papertune.store.files import remove_folder

# No colours and no moving cursor, where the program asks; and no debugger of Ray's.
_PLAIN = {"PYTHONUNBUFFERED": "1", "TERM": "dumb", "NO_COLOR": "1", "PYTHONBREAKPOINT": ""}


@dataclass(frozen=True, kw_only=True)
class ProgramObjective:
    """Runs a command, passes its output on to the trial's log, and reads its metrics there.

    Attributes:
        command: with placeholders.
        constants: the values of placeholders that are the same in every trial.
        spellings: for each parameter, how its listed numbers were typed.
        appended: the parameters that were added to the command, for want of a placeholder.
    """

    command: Sequence[str]
    constants: Mapping[str, object] = field(repr=False)
    spellings: Mapping[str, Mapping[object, str]]
    appended: Sequence[str]
    wanted: Wanted
    uses_out: bool
    threads: int
    secrets: Secrets = field(default_factory=known_secrets)

    @property
    def adapted(self) -> Adapted:
        reread = partial(read_again, self.wanted)
        return Adapted(takes_epochs=True, is_program=True, read_again=reread)

    def __call__(self, trial: Trial) -> Metrics:
        """After an interruption the program finds {out} as it was, and may go on from there.

        One that refuses to, as Hugging Face's examples do, starts again with an empty folder.
        """
        out, trial.program.read_as = trial.checkpoint_dir, self.wanted.signature
        if self.uses_out and out.is_dir() and any(out.iterdir()):
            earlier = read_transcript(trial.program.transcript, self.wanted.last_words)
            if earlier is not None and not any(isinstance(entry, Ended) for entry in earlier):
                run = self._run(trial)
                try:
                    return run.scored(earlier)
                except TrialError:
                    if run.has_trained:
                        raise
        remove_folder(out)
        if self.uses_out:
            out.mkdir(parents=True)
        return self._run(trial).scored()

    def _run(self, trial: Trial) -> ProgramRun:
        own = {"seed": trial.seed, "epochs": trial.epochs, "out": trial.checkpoint_dir}
        typed = {
            name: self.spellings.get(name, {}).get(value, value)
            for name, value in trial.params.items()
        }
        return ProgramRun(
            command=filled(self.command, {**self.constants, **own, **typed}),
            variables={**_PLAIN, **thread_variables(self.threads)},
            trial=trial,
            wanted=self.wanted,
            appended=self.appended,
            secrets=self.secrets,
        )
