"""The scalars that a running program logs rather than prints: Lightning's, and TensorBoard's."""

import json
import os
import shutil
import struct
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from papertune.adapters.program import lightning_hook
from papertune.adapters.program.reading.entries import Logged

_ENTRY_POINTS = """\
[lightning.pytorch.callbacks_factory]
papertune = papertune_lightning:Callback
[pytorch_lightning.callbacks_factory]
papertune = papertune_lightning:OlderCallback
"""
_METADATA = "Metadata-Version: 2.1\nName: papertune-lightning\nVersion: 1\n"
_SECONDS_BETWEEN_SEARCHES = 0.25
_SHARE_FOR_SEARCHING = 0.02
_HEADER, _FOOTER = struct.Struct("<QI"), 4  # of a record: its length and checksums


class CallbackLog:
    """What `lightning_hook` writes.

    Attributes:
        variables: for the program's environment. They let its Lightning find the hook.
    """

    def __init__(self, folder: Path) -> None:
        shutil.copyfile(lightning_hook.__file__, folder / "papertune_lightning.py")
        (library := folder / "papertune_lightning-1.dist-info").mkdir()
        (library / "entry_points.txt").write_text(_ENTRY_POINTS)
        (library / "METADATA").write_text(_METADATA)
        self._file = (folder / "logged").open("a+b", buffering=0)
        self._unfinished = b""
        paths = [*filter(None, [os.environ.get("PYTHONPATH")]), str(folder)]
        self.variables = {
            "PYTHONPATH": os.pathsep.join(paths),
            lightning_hook.FILE_VARIABLE: str(folder / "logged"),
        }

    @classmethod
    @contextmanager
    def opened(cls) -> Iterator["CallbackLog"]:
        with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
            log = cls(Path(folder))
            with log._file:
                yield log

    def news(self) -> list[Logged]:
        *lines, self._unfinished = (self._unfinished + self._file.read()).split(b"\n")
        return [Logged(kind="callback", time=time.time(), **json.loads(line)) for line in lines]


class EventFiles:
    """The event files that a program makes in folders that are its trial's own.

    Args:
        own: those folders. Links in them lead to other trials' files, and are not followed.
        named: other folders that its command names. A file there is the program's if its name has
            the id of one of the program's processes.
    """

    def __init__(self, own: Sequence[Path], named: Sequence[Path]) -> None:
        self._own, self._named = own, named
        self._started = time.time()
        self._read: dict[Path, int] = {}
        self._origins: dict[Path, str] = {}
        self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES

    def news(self, processes: set[int], *, is_last: bool = False) -> list[Logged]:
        if is_last or time.monotonic() > self._next_search:
            before = time.monotonic()
            self._search(processes)
            took = time.monotonic() - before
            self._next_search = before + max(_SECONDS_BETWEEN_SEARCHES, took / _SHARE_FOR_SEARCHING)
        return [entry for path in self._read for entry in self._new_scalars(path)]

    def _search(self, processes: set[int]) -> None:
        ids = set(map(str, processes))
        for root in (*self._own, *self._named):
            for path in sorted(_event_files_in(root)):
                is_ours = root in self._own or ids.intersection(path.name.split(".")[4:])
                if is_ours and path not in self._read and self._is_new(path):
                    self._read[path] = 0
                    self._origins[path] = str(path.parent.relative_to(root))

    def _is_new(self, path: Path) -> bool:
        try:
            return path.stat().st_mtime > self._started - 0.02  # a file's clock lags
        except OSError:
            return False

    def _new_scalars(self, path: Path) -> Iterator[Logged]:
        for record in self._new_records(path):
            step, values = _scalars(record)
            if values:
                origin = self._origins[path]
                yield Logged(
                    kind="events", values=values, origin=origin, step=step, time=time.time()
                )

    def _new_records(self, path: Path) -> Iterator[bytes]:
        """TensorBoard's own reader takes a record that is still being written for a damaged one."""
        with suppress(OSError), path.open("rb") as file:
            file.seek(self._read[path])
            while len(header := file.read(_HEADER.size)) == _HEADER.size:
                size = _HEADER.unpack(header)[0] + _FOOTER
                if file.tell() + size > os.fstat(file.fileno()).st_size:
                    return
                record = file.read(size)
                self._read[path] = file.tell()
                yield record[:-_FOOTER]


def _event_files_in(root: Path) -> Iterator[Path]:
    """`os.walk` would look where each link leads, and the link would count as used by the trial."""
    folders = [str(root)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif "tfevents" in entry.name:
                    yield Path(entry.path)


def _scalars(record: bytes) -> tuple[int, dict[str, float]]:
    """TensorFlow 2 writes a scalar as a tensor without dimensions."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_ndarray

    event: Any = Event.FromString(record)
    values = {}
    for value in event.summary.value:
        if value.HasField("simple_value"):
            values[value.tag] = value.simple_value
        elif value.metadata.plugin_data.plugin_name == "scalars":
            values[value.tag] = float(make_ndarray(value.tensor).item())
    return event.step, values
