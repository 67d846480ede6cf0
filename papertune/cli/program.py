"""A job as a program: its flags, its messages and its exit status."""

import errno
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from typing import Any, TextIO, TypeVar

import tyro

from papertune.launch import run
from papertune.runner.signals import interruptible
from papertune.slurm import is_submitted
from papertune.spec.errors import InputError
from papertune.spec.flags.options import Options
from papertune.spec.job import Job
from papertune.spec.secrets import Secrets, known_secrets, note_secrets

_O = TypeVar("_O", bound=Options)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(
    job: Job | Callable[[_O], Job],
    options: type[_O] = Options,  # type: ignore[assignment]
    arguments: Sequence[str] | None = None,
    *,
    program: str | None = None,
) -> int:
    """Parse the command line and run the job; return the exit status, for `sys.exit`.

    Args:
        job: the job; or a function that reads the data that the flags name and returns it, whose
            docstring heads the help.
        options: `Options`, or a subclass with more flags.
        arguments: by default the process's own.
        program: the command's name in the help.

    Example:
        >>> from papertune import Metric, Real, Space
        >>> job = Job(
        ...     name="bowl",
        ...     space=Space({"x": Real([0, 1, 2])}),
        ...     objective=lambda trial: {"loss": (trial.params["x"] - 1) ** 2},
        ...     metrics=[Metric("loss", "min", percent=False)],
        ... )
        >>> main(job, arguments=["--set", "x=1,5", "--dry-run"])  # doctest: +ELLIPSIS
        bowl
        2 trials in the grid, 1 seed each
          x: 1, 5
        ...
        0
    """

    def command() -> int:
        about = job.title or job.name if isinstance(job, Job) else job.__doc__
        flags = parse_flags(
            options, sys.argv[1:] if arguments is None else arguments, program, about
        )
        if isinstance(job, Job) and (flags.data or flags.vectors or flags.limit):
            raise InputError(
                f"{job.name} has its data, so it takes no --data, --vectors or --limit"
            )
        with interruptible():
            return run_to_status(job if isinstance(job, Job) else job(flags), flags)

    note_secrets(arguments or [])
    return exit_status(command)


def parse_flags(
    options: type[_O], arguments: Sequence[str], program: str | None, about: str | None
) -> _O:
    """What follows --slurm is its value, though that looks like a flag.

    >>> parse_flags(Options, ["--slurm", "--time=10", "--dry-run"], None, None).slurm
    '--time=10'
    """
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--slurm"]:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return tyro.cli(options, args=joined, prog=program, description=about)


def run_to_status(job: Job, options: Options) -> int:
    finished = run(job, options)
    if finished and not finished.succeeded:
        _complain("error: no trial succeeded")
        return 1
    return 0


def exit_status(command: Callable[[], int | None]) -> int:
    """Call `command`, and turn a user's mistake or Ctrl-C into a message and an exit status.

    Example:
        >>> def command():
        ...     raise InputError("corpus.txt, line 3: has no tag")
        >>> exit_status(command)  # the message goes to stderr
        2
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks ± must not end a run
        sys.stdout.reconfigure(errors="replace")
    try:
        with _masked_terminal():
            return command() or 0
    except InputError as error:
        _complain(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        if not is_submitted():  # the job's log says what follows
            _complain("Interrupted. Run the same command to continue.")
        return 130
    except BrokenPipeError:
        return 141
    except OSError as error:
        message = f"error: {str(error).removesuffix('.')}."
        if error.errno in _NO_ROOM:
            message += " Make room, and run the same command to continue."
        _complain(message)
        return 1


def _complain(message: str) -> None:
    with suppress(OSError):  # after SIGHUP the terminal is gone
        print(known_secrets().mask(message), file=sys.stderr)


@contextmanager
def _masked_terminal() -> Iterator[None]:
    """Whatever Python prints has no secret: a job's own prints too, and its last traceback."""
    secrets, streams = known_secrets(), (sys.stdout, sys.stderr)
    if not secrets:
        yield
        return
    sys.stdout, sys.stderr = (_MaskedStream(stream, secrets) for stream in streams)
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError | OSError):
            sys.excepthook = partial(_show_uncaught, sys.excepthook, sys.stderr)
        raise
    finally:
        sys.stdout, sys.stderr = streams


def _show_uncaught(hook: Callable[..., object], stream: Any, *error: Any) -> None:
    with redirect_stderr(stream):
        hook(*error)


class _MaskedStream:
    def __init__(self, stream: TextIO, secrets: Secrets) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        self._stream.write(self._secrets.mask_values(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
