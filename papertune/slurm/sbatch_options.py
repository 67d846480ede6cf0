"""The value of `--slurm`. sbatch judges it; here only what would break the job is refused."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise

from papertune.spec.errors import InputError

_UNUSABLE = {
    ("--array", "-a"): "every task would run the same search in the same folder",
    ("--wrap", None): "the job's command is this one",
    ("--wait", "-W"): "papertune returns once the job is submitted",
    ("--quiet", "-Q"): "papertune needs the job's number",
    ("--test-only", None): "give papertune --dry-run",
}
_RESTRICTED = {
    "--signal": (r"B:(SIG)?USR1@\d+", "B:USR1@SECONDS, on which the job stops and requeues"),
    "--export": (r"ALL(,.*)?", "ALL, since the job needs this shell's environment"),
}


@dataclass(frozen=True)
class SbatchOptions:
    """The user's options, split as a shell would split them. No shell reads them.

    >>> options = SbatchOptions.of("-t 10 --comment 'a b' -Mnorth")
    >>> options.value("--comment"), options.value("--array", "-a"), options.cluster
    ('a b', None, ['--clusters=north'])
    """

    words: list[str]

    @classmethod
    def of(cls, text: str) -> "SbatchOptions":
        try:
            options = cls(shlex.split(text))
        except ValueError as error:
            raise InputError(f"--slurm: {str(error).lower()}") from None
        for before, word in pairwise(["", *options.words]):
            is_value = re.fullmatch(r"--[\w-]+|-\w", before)
            if word == "--" or not (word.startswith("-") or is_value):  # sbatch would run it
                raise InputError(
                    f"--slurm: {word!r} is not an option. It takes sbatch's, in one pair of "
                    'quotes, as in --slurm "--time=4:00:00 --cpus-per-task=8"'
                )
        for (name, letter), reason in _UNUSABLE.items():
            if options.value(name, letter) is not None:
                raise InputError(f"--slurm takes no {name}: {reason}")
        for name, (legal, wanted) in _RESTRICTED.items():
            if (value := options.value(name)) is not None and not re.fullmatch(legal, value):
                raise InputError(f"--slurm: {name} must be {wanted}")
        return options

    def value(self, name: str, letter: str | None = None) -> str | None:
        """Of the last such option, which may be abbreviated; None if there is none."""
        found = None
        for word, following in pairwise([*self.words, ""]):
            start, equals, value = word.partition("=")
            if len(start) > len("--x") and name.startswith(start):
                found = value if equals else following
            elif letter and word.startswith(letter):
                found = word.removeprefix(letter) or following
        return found

    @property
    def cluster(self) -> list[str]:
        """What SLURM's other commands need to find the job."""
        name = self.value("--clusters", "-M")
        return [f"--clusters={name}"] if name else []
