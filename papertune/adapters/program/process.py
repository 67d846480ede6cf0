"""Running a program so that neither it nor its children outlive the trial.

They run in the process group of a small guardian, which holds a pipe from this process. When
that pipe closes, for whatever reason, `kill -9` included, the guardian ends them all.
"""

import os
import pty
import resource
import selectors
import signal
import subprocess
import sys
import termios
import time
import tty
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import psutil

from papertune.spec.reading import RSS_UNIT, ProgramChannel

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


class Program:
    """A program that is running, and what it has used.

    Args:
        streams: tells which of its streams each descriptor reads.
        usage: is told its CPU time and memory.

    Attributes:
        ids: of all its processes that have been seen.
    """

    def __init__(
        self, process: subprocess.Popen[bytes], streams: Mapping[int, int], usage: ProgramChannel
    ) -> None:
        self._process, self._streams, self._usage = process, streams, usage
        self._cpu_before = usage.cpu_seconds
        self._started = self._sampled = time.monotonic()
        self.ids = {process.pid}

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Each chunk, with STDOUT or STDERR, until the program has exited. A pause is empty."""
        chunks_left = _CHUNKS_AFTER_EXIT
        with selectors.DefaultSelector() as selector:
            for descriptor in self._streams:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map() and chunks_left:
                has_exited = self._has_exited(os.WNOHANG)
                ready = selector.select(_SECONDS_BETWEEN_LOOKS)
                if has_exited and not ready:
                    return
                chunks_left -= has_exited
                self._sample_if_due()
                if not ready:
                    yield STDOUT, b""
                for key, _ in ready:
                    if chunk := _read(key.fd):
                        yield self._streams[key.fd], chunk
                    else:
                        selector.unregister(key.fd)

    def wait(self) -> int:
        self._has_exited(0)
        return self._process.wait()

    def sample(self) -> None:
        """A process that is killed takes its children's figures with it, so look before that."""
        self._sampled = time.monotonic()
        cpu_seconds, resident = 0.0, 0
        with suppress(psutil.Error):
            root = psutil.Process(self._process.pid)
            for process in (root, *root.children(recursive=True)):
                self.ids.add(process.pid)
                with suppress(psutil.Error):
                    cpu_seconds += sum(process.cpu_times()[:4])
                    resident += process.memory_info().rss
        self._note(cpu_seconds, resident)

    def _sample_if_due(self) -> None:
        now = time.monotonic()
        if now - self._sampled > min(1, max(0.1, (now - self._started) / 10)):
            self.sample()

    def _has_exited(self, options: int) -> bool:
        if self._process.returncode is None:
            pid, status, used = os.wait4(self._process.pid, options)
            if pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                # A child's peak starts from that of the process that started it.
                is_its_own = used.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                self._note(used.ru_utime + used.ru_stime, used.ru_maxrss * RSS_UNIT * is_its_own)
        return self._process.returncode is not None

    def _note(self, cpu_seconds: float, resident: int) -> None:
        self._usage.cpu_seconds = max(self._usage.cpu_seconds, self._cpu_before + cpu_seconds)
        self._usage.peak_bytes = max(self._usage.peak_bytes, resident)


@contextmanager
def running(
    command: Sequence[str],
    environment: Mapping[str, str],
    usage: ProgramChannel,
    *,
    unbuffered: bool,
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
                process_group=guardian.pid,
            )
        finally:
            os.close(their_out)
            os.close(their_err)
        program = Program(process, {out: STDOUT, err: STDERR}, usage)
        try:
            yield program
        finally:
            if process.returncode is None:
                program.sample()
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
