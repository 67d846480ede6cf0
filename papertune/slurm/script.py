"""The batch script that repeats this process's command."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from papertune.slurm.client import OWN_PROGRAM
from papertune.spec.errors import InputError
from papertune.spec.secrets import known_secrets, masked_arguments


@dataclass(frozen=True)
class Script:
    """SLURM keeps a script for its administrators to read, so secrets are in `variables`.

    So is any text with a line break, since sbatch reads a script's lines for directives.
    """

    text: str
    variables: dict[str, str]

    @classmethod
    def of_this_process(cls, folder: Path) -> "Script":
        """`folder` is for the job's own files."""
        start = str(_start_folder())
        words = [*OWN_PROGRAM, "supervise", str(folder), sys.executable, *sys.orig_argv[1:]]
        secrets = known_secrets()
        variables: dict[str, str] = {}

        def quoted(word: str, masked: str) -> str:
            if word == masked == secrets.mask(word) and word.isprintable():
                return shlex.quote(word)
            variables[name := f"PAPERTUNE_WORD_{len(variables) + 1}"] = word
            return f'"${name}"'

        lines = [
            "#!/bin/sh",
            "trap '' USR1",  # until the supervisor handles it
            f"cd {quoted(start, start)} || exit",
            f"set -- {' '.join(map(quoted, words, masked_arguments(words)))}",
            *([f"unset {' '.join(variables)}"] if variables else []),
            'exec "$@"',
        ]
        return cls("\n".join(lines) + "\n", variables)


def _start_folder() -> Path:
    """Where the command was typed, though the script may have changed its directory since."""
    script = Path(getattr(sys.modules["__main__"], "__file__", ""))
    if hasattr(sys, "ps1") or not script.is_file():
        raise InputError(
            "--slurm submits the command that started this Python, so it needs a script. It "
            "cannot be used from a notebook or a prompt"
        )
    for folder in (Path.cwd(), Path(os.environ.get("PWD", ""))):
        if (folder / sys.argv[0]).resolve() == script.resolve():
            return folder
    raise InputError(
        f"--slurm cannot repeat this command, since {script.name} has changed its directory or "
        "its sys.argv. Start it by its absolute path"
    )
