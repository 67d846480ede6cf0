"""Keeping a run's secrets out of what a trial prints, and out of the files that it leaves."""

import json
import os
import select
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", _FILTER],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin
    assert process.stderr
    with process:
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
        try:
            yield process.stdin  # type: ignore[misc]
        finally:
            with suppress(OSError):
                os.write(process.stdin.fileno(), f"{end_mark}\n".encode())
            select.select([process.stderr], [], [], _SECONDS_TO_CATCH_UP)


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
