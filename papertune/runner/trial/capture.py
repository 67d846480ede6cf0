"""Sending all that a trial prints to its log, and keeping secrets out of that and its files."""

import atexit
import ctypes
import io
import json
import os
import selectors
import socket
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from papertune.runner.trial.failures import DEBUG_HINT
from papertune.spec.secrets import Secrets
from papertune.store.files import write_whole
from papertune.store.logs import NEW_ATTEMPT

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_LIBC = ctypes.CDLL(None)
_FILTER = Path(__file__).with_name("log_filter.py")
_SECONDS_TO_CATCH_UP = 5
_LARGEST_FILE = 10_000_000


@contextmanager
def captured(log: Path | None, secrets: Secrets) -> Iterator[None]:
    """Python, native code and child processes write to the log as they go, so a crash loses none.

    The trial also loses the terminal for input. Use it inside `isolated`, which restores `sys`.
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


@contextmanager
def masking_pipe(log: BinaryIO, secrets: Secrets) -> Iterator[BinaryIO]:
    """A pipe that leads to the log. When the block ends, all that was written has arrived.

    Another process does the masking, since a thread would lose the last words of one that crashes.
    """
    end_mark = uuid.uuid4().hex
    settings = {"pattern": secrets.pattern.pattern, "names": secrets.spellings, "end": end_mark}
    (their_end, our_end), (caught_up, their_sign) = os.pipe(), os.pipe()
    with os.fdopen(our_end, "wb", buffering=0) as pipe, os.fdopen(caught_up, "rb") as sign:
        with os.fdopen(their_end, "rb"), os.fdopen(their_sign, "wb"):
            socket.send_fds(_filter(), [b"."], [their_end, log.fileno(), their_sign])
        pipe.write(json.dumps(settings).encode() + b"\n")
        try:
            yield pipe
        finally:
            with suppress(OSError), selectors.DefaultSelector() as selector:
                pipe.write(f"{end_mark}\n".encode())
                selector.register(sign, selectors.EVENT_READ)
                selector.select(_SECONDS_TO_CATCH_UP)


def mask_files(folder: Path, secrets: Secrets) -> None:
    """Programs save their arguments beside their model. A binary file cannot be changed safely."""
    if not (secrets := secrets.unmistakable()):
        return
    for path in [folder, *folder.rglob("*")]:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            continue
        with suppress(UnicodeDecodeError):
            text = path.read_bytes().decode()
            if "\0" not in text and (masked := secrets.mask_values(text)) != text:
                write_whole(path, masked)


@cache
def _filter() -> socket.socket:
    """It is started once, since starting Python takes longer than many a trial."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.run(
            [sys.executable, "-I", "-S", _FILTER],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            check=True,
        )
    atexit.register(ours.close)
    return ours
