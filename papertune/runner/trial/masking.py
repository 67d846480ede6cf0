"""Keeping a run's secrets out of what a trial prints, and out of the files that it leaves."""

import atexit
import json
import os
import selectors
import socket
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from papertune.spec.secrets import Secrets
from papertune.store.files import write_whole

_FILTER = Path(__file__).with_name("log_filter.py")
_SECONDS_TO_CATCH_UP = 5
_LARGEST_FILE = 10_000_000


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
