"""logs/: what each trial printed. A trial that printed nothing has no file."""

import os
from pathlib import Path

from papertune.spec.secrets import Secrets

MOST_BYTES = 1_000_000
"""Of a trial's log. A longer one keeps its beginning and its end."""

MOST_BYTES_WHILE_RUNNING = 8 * MOST_BYTES
LAST_PRINTED = "The last that it printed:"
NEW_ATTEMPT = "\n[papertune: the trial runs again]\n"
_CUT = b"\n[papertune: the middle of this log is cut out; a log keeps 1 MB]\n"


def trim_log(path: Path, *, above: int = MOST_BYTES) -> None:
    """Cut a long log in place, since the trial may still be appending to it."""
    half = (MOST_BYTES - len(_CUT)) // 2
    try:
        if path.stat().st_size <= above:
            return
        with path.open("ab+") as file:
            file.seek(-half, os.SEEK_END)
            end = file.read(half)
            file.truncate(half)
            file.write(_CUT + end)
    except FileNotFoundError:
        return


def close_log(path: Path, sent: bytes = b"") -> None:
    """Once an attempt has ended. `sent` comes from a worker that cannot reach the run folder."""
    if sent:
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(NEW_ATTEMPT.encode() + sent if file.tell() else sent)
    trim_log(path)
    printed = path.read_bytes() if path.exists() else b""
    if not printed:
        path.unlink(missing_ok=True)
    elif (masked := Secrets().mask_bytes(printed)) != printed:  # a token that it read from a file
        path.write_bytes(masked)


def read_log(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.exists() else ""


def last_lines(path: Path, count: int) -> list[str]:
    """The end of what the last attempt printed; after a crash, the start of Python's account."""
    attempt = read_log(path).rpartition(NEW_ATTEMPT)[2]
    _, crash, stack = attempt.partition("Fatal Python error")
    lines = [line[:200] for line in (crash + stack or attempt).splitlines() if line.strip()]
    return lines[:count] if crash else lines[-count:]
