"""Sending all that a trial prints to its log: from Python, native code and child processes."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from papertune.runner.trial.failures import DEBUG_HINT
from papertune.runner.trial.masking import masking_pipe
from papertune.spec.secrets import Secrets
from papertune.store.logs import NEW_ATTEMPT

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_LIBC = ctypes.CDLL(None)
_NO_SECRETS = Secrets()


@contextmanager
def captured(log: Path | None, secrets: Secrets = _NO_SECRETS) -> Iterator[None]:
    """The trial also loses the terminal for input. Use it inside `isolated`, which restores `sys`.

    The log is written as the trial goes, so it is there after a crash too, and it never holds a
    secret.
    """
    if log is None:
        yield
        return
    log.parent.mkdir(parents=True, exist_ok=True)
    _flush(sys.stdout, sys.stderr)
    with ExitStack() as undo:
        with log.open("ab", buffering=0) as file, Path(os.devnull).open("rb") as nothing:
            if file.tell():
                file.write(NEW_ATTEMPT.encode())
            out = undo.enter_context(masking_pipe(file, secrets)) if secrets.spellings else file
            for descriptor, target in ((_STDIN, nothing), (_STDOUT, out), (_STDERR, out)):
                undo.enter_context(_redirected(descriptor, target.fileno()))
        sys.stdin = io.StringIO()
        sys.stdout, sys.stderr = streams = _text_stream(_STDOUT), _text_stream(_STDERR)
        sys.breakpointhook = _refuse_breakpoint
        undo.callback(lambda: _flush(sys.stdout, sys.stderr, *streams))
        yield


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _text_stream(descriptor: int) -> io.TextIOWrapper:
    """It is never closed: a logging handler may keep it, and write to later trials' logs."""
    raw = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, encoding="utf-8", errors="backslashreplace", line_buffering=True)


def _flush(*streams: Any) -> None:
    originals: tuple[Any, Any] = sys.__stdout__, sys.__stderr__
    for stream in (*streams, *originals):
        with suppress(Exception):  # the objective may have closed or replaced it
            stream.flush()
    _LIBC.fflush(None)


def _refuse_breakpoint(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError(f"the objective reached a breakpoint. {DEBUG_HINT}")
