"""Making sure that what a mirror links to is the same on every node as on the driver.

Where it is not, a small folder or file is replaced by the driver's. A large one cannot be sent,
so a trial that uses it there is refused.
"""

import hashlib
import math
import os
import socket
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from papertune.runner.workspace.mirror import remove
from papertune.runner.workspace.snapshot import BYTECODE, Copy, Link, Snapshot
from papertune.store.changes.mirrored import names_program

MOST_FILES = 2_000
MOST_BYTES = 100_000_000
_BLOCKS, _BLOCK = 16, 16_384


class _Sample(NamedTuple):
    """Enough of a file to tell it from another version."""

    size: int
    mtime_ns: int
    digest: bytes

    @classmethod
    def of(cls, path: Path) -> "_Sample":
        """A small file counts whole, and a large one by evenly spaced blocks."""
        status, digest = path.stat(), hashlib.sha256()
        with path.open("rb") as file:
            for offset in range(0, status.st_size, max(_BLOCK, status.st_size // _BLOCKS)):
                file.seek(offset)
                digest.update(file.read(_BLOCK))
        return cls(status.st_size, status.st_mtime_ns, digest.digest())


@dataclass(frozen=True)
class DriversInputs:
    """What the driver has behind the links.

    Attributes:
        samples: for each linked input that is too large to send, samples of its first files.
        copies: for each of the others, all its files. Their content is in the pack.
        named: samples of the files that the command names by absolute paths.
        inodes: of each one's folder. A node that finds the same shares that disk.
        taken_ns: when the snapshot was taken.
    """

    samples: dict[Path, dict[Path, _Sample]]
    copies: dict[Path, dict[Path, Copy]]
    named: dict[Path, _Sample]
    inodes: dict[Path, int]
    taken_ns: int

    @classmethod
    def of(
        cls, snapshot: Snapshot, pack: BinaryIO, commands: Sequence[Sequence[str]]
    ) -> "DriversInputs":
        named = _samples(path for command in commands for path in _named_files(snapshot, command))
        links = [
            p for p, each in snapshot.entries.items() if isinstance(each, Link) and each.is_input
        ]
        inodes = {path: _inode_of_folder(path) for path in (*links, *named)}
        inputs, room = cls({}, {}, named, inodes, snapshot.taken_ns), MOST_BYTES
        for path in links:
            files = list(islice(_files_in(path), MOST_FILES + 1))
            size = sum(file.stat().st_size for file in files)
            if len(files) > MOST_FILES or size > room:
                inputs.samples[path] = _samples(files)
                continue
            room -= size
            copies = {file: Copy.packed(file, pack) for file in files}
            inputs.copies[path] = {file: copy for file, copy in copies.items() if copy}
        return inputs

    def stand_ins(self, pack: Path, root: Path) -> dict[Path, Path]:
        """Unpack under `root` what this node does not have, and say where each lies."""
        places = {}
        for path, copies in self.copies.items():
            if not _is_drivers_own(path, copies, self._trials_write_after(path)):
                places[path] = Path(f"{root}{path}")
                _unpack(path, copies, pack, places[path])
        return places

    def mismatches(self) -> dict[Path, str]:
        """For each link that leads to other files here than on the driver, the refusal."""
        return {
            path: refusal
            for path, files in self.samples.items()
            if (refusal := _mismatch(files, self._trials_write_after(path)))
        }

    def mismatch_in_command(self) -> str:
        for path, sample in self.named.items():
            if refusal := _mismatch({path: sample}, self._trials_write_after(path)):
                return refusal
        return ""

    def _trials_write_after(self, path: Path) -> float:
        """On a disk that this node shares with the driver, a newer file is no other version."""
        return self.taken_ns if _inode_of_folder(path) == self.inodes[path] else math.inf


def _inode_of_folder(path: Path) -> int:
    folder = path if path.is_dir() else path.parent
    return folder.stat().st_ino if folder.exists() else 0


def _named_files(snapshot: Snapshot, command: Sequence[str]) -> Iterator[Path]:
    """Not a script that the mirror has, nor the interpreter, which is each node's own."""
    for position, argument in enumerate(command):
        for word in {argument, *argument.replace("=", " ").split()}:
            if not word.startswith("/") or not os.path.isfile(word):  # noqa: PTH113
                continue
            is_copied = isinstance(snapshot.entries.get(Path(word).resolve()), Copy)
            is_run_in_mirror = is_copied and word == argument and names_program(command, position)
            if position > 0 and not is_run_in_mirror:
                yield Path(word)


def _files_in(path: Path) -> Iterator[Path]:
    """Links to folders are followed, so the caller must set a limit."""
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = sorted(name for name in folders if name != BYTECODE)
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def _samples(files: Iterable[Path]) -> dict[Path, _Sample]:
    return {file: _Sample.of(file) for file in files if os.access(file, os.R_OK)}


def _mismatch(samples: dict[Path, _Sample], shared_after_ns: float) -> str:
    for path, sample in samples.items():
        try:
            mtime_ns, size = path.stat().st_mtime_ns, path.stat().st_size
            if mtime_ns > shared_after_ns or (size, mtime_ns) == (sample.size, sample.mtime_ns):
                continue
            if size == sample.size and _Sample.of(path).digest == sample.digest:
                continue
            problem = f"has another version of {path} than the driver"
        except OSError as error:
            problem = f"cannot read {path} ({error.strerror})"
        return (
            f"The node {socket.gethostname()} {problem}, which is not among the files that are "
            "sent. Put the driver's there, under the same path"
        )
    return ""


def _is_drivers_own(path: Path, copies: dict[Path, Copy], shared_after_ns: float) -> bool:
    """Whether this node sees the very files that the driver does."""
    try:
        found = {file: file.stat() for file in islice(_files_in(path), 2 * MOST_FILES)}
    except OSError:
        return False
    drivers = {(file, copy.size, copy.mtime_ns) for file, copy in copies.items()}
    here = {(file, status.st_size, status.st_mtime_ns) for file, status in found.items()}
    has_others = any(mtime_ns <= shared_after_ns for _, _, mtime_ns in here - drivers)
    return path.exists() and copies.keys() <= found.keys() and not has_others


def _unpack(path: Path, copies: dict[Path, Copy], pack: Path, target: Path) -> None:
    """Once for all the workers of a node."""
    if target.exists():
        return
    partial = target.with_name(uuid.uuid4().hex)
    (partial.parent if path in copies else partial).mkdir(parents=True, exist_ok=True)
    with pack.open("rb") as content:
        for file, copy in copies.items():
            place = partial / file.relative_to(path)
            place.parent.mkdir(parents=True, exist_ok=True)
            copy.unpack(content, place)
    with suppress(OSError):  # another worker was quicker
        partial.rename(target)
    remove(partial)
