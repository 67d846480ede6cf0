"""Running a program so that neither it nor its children outlive the trial.

They run in the process group of a small guardian, which holds a pipe from this process. When
that pipe closes, for whatever reason, `kill -9` included, the guardian ends them all.
"""

import os
import pty
import selectors
import signal
import subprocess
import sys
import termios
import tty
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

STDOUT, STDERR = 1, 2
_MARKER = "PAPERTUNE_PROGRAM"
_CHUNK = 65_536
_SECONDS_BETWEEN_LOOKS = 0.05
_CHUNKS_AFTER_EXIT = 64  # more than a pipe holds; a child that goes on printing is not waited for

# Children that have left the group are known by a variable in their environment.
_END_STRAYS = f"""
import contextlib, sys, psutil
doomed = []
for process in psutil.process_iter():
    with contextlib.suppress(psutil.Error):
        if process.environ().get("{_MARKER}") == sys.argv[1]:
            doomed += [process, *process.children(recursive=True)]
for process in doomed:
    with contextlib.suppress(psutil.Error):
        process.kill()
"""
# It watches from a subshell, since a worker on its way out kills its direct children.
_GUARDIAN = 'trap "" HUP INT TERM; (read line; "$0" -E -P -c "$1" "$2"; kill -KILL 0); exit'


@dataclass(frozen=True)
class Program:
    """A program that is running. `streams` tells which of its streams each descriptor reads."""

    process: subprocess.Popen[bytes]
    streams: Mapping[int, int]

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Each chunk, with STDOUT or STDERR, until the program has exited."""
        chunks_left = _CHUNKS_AFTER_EXIT
        with selectors.DefaultSelector() as selector:
            for descriptor in self.streams:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map() and chunks_left:
                has_exited = self.process.poll() is not None
                ready = selector.select(_SECONDS_BETWEEN_LOOKS)
                if has_exited and not ready:
                    return
                chunks_left -= has_exited
                for key, _ in ready:
                    if chunk := _read(key.fd):
                        yield self.streams[key.fd], chunk
                    else:
                        selector.unregister(key.fd)


@contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], folder: str | None, *, unbuffered: bool
) -> Iterator[Program]:
    """Start the program, and end what is left of it afterwards.

    Args:
        unbuffered: give it a terminal for stdout, on which every language writes line by line.
    """
    marker = uuid.uuid4().hex
    guardian = subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, sys.executable, _END_STRAYS, marker],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    with guardian, ExitStack() as open_ends:
        (out, their_out), (err, their_err) = _terminal() if unbuffered else os.pipe(), os.pipe()
        for descriptor in (out, err):
            open_ends.callback(os.close, descriptor)
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=their_out,
                stderr=their_err,
                env={**environment, _MARKER: marker},
                cwd=folder,
                process_group=guardian.pid,
            )
        finally:
            os.close(their_out)
            os.close(their_err)
        try:
            yield Program(process, {out: STDOUT, err: STDERR})
        finally:
            if process.poll() != 0:  # let the guardian look for strays too, which takes a moment
                guardian.communicate()
            with suppress(ProcessLookupError):
                os.killpg(guardian.pid, signal.SIGKILL)
            process.kill()
            process.wait()


def _terminal() -> tuple[int, int]:
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    termios.tcsetwinsize(theirs, (50, 200))
    return ours, theirs


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _CHUNK)
    except OSError:  # a terminal's way to say that its other end has closed
        return b""
