"""The files of one command's trials, as the driver prepares them and each process uses them."""

import importlib
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from papertune.runner.environment import environment
from papertune.runner.workspace.homes import node_folder
from papertune.runner.workspace.mirror import remove
from papertune.runner.workspace.nodes import DriversInputs
from papertune.runner.workspace.room import PACK, Room
from papertune.runner.workspace.snapshot import Folder, Snapshot
from papertune.runner.workspace.survey import take_snapshot
from papertune.runner.workspace.turns import Turn
from papertune.runner.workspace.visit import Visit
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.trial import Adapted
from papertune.store.changes.mirrored import MIRROR
from papertune.store.files import write_whole

_SECONDS_OF_A_SHORT_TRIAL = 1
_TICK_NS = 12_000_000
"""A file's times come from a clock that may lag by this much."""


@dataclass
class Workspace:
    """Without a snapshot, trials run among the user's own files.

    Attributes:
        start: the folder where the job started.
        hall: the folder, usually in the run folder, that holds the snapshot's pack and the mirrors.
        commands: of the objectives that run a program.
        inputs: what other nodes must have, on a cluster.
    """

    start: Path = Path()
    snapshot: Snapshot | None = None
    hall: Path = Path()
    commands: Sequence[Sequence[str]] = ()
    inputs: DriversInputs | None = None
    _room: Room | None = field(default=None, init=False)
    _turn: Turn | None = field(default=None, init=False)
    _held: object = field(default=None, init=False)

    def for_cluster(self) -> tuple["Workspace", bytes]:
        """The workspace to send to other nodes, and its pack."""
        if not self.snapshot:
            return self, b""
        with (self.hall / PACK).open("ab") as pack:
            inputs = DriversInputs.of(self.snapshot, pack, self.commands)
        return replace(self, inputs=inputs), (self.hall / PACK).read_bytes()

    def move_in(self, *, is_drivers_node: bool, fetch_pack: Callable[[], bytes] = bytes) -> None:
        """Build a worker's mirror.

        Args:
            fetch_pack: gives the pack's content, to a worker that cannot see the hall.

        Raises:
            InputError: no trial can run here.
        """
        if not self.snapshot:
            if self.commands and not is_drivers_node:
                raise InputError(
                    "--shared covers the whole start folder, so other nodes get no copy of the "
                    "program, and might run an older one. Name only the folders that trials share"
                )
            return
        inputs = None if is_drivers_node else self.inputs
        if inputs and (refusal := inputs.mismatch_in_command()):
            raise InputError(refusal)
        with _explaining_a_full_disk():
            if not (self.hall / PACK).exists():
                self.hall, self._held = node_folder(self.hall.name)
                if not (self.hall / PACK).exists():
                    write_whole(self.hall / PACK, fetch_pack())
            self._room = Room(self.snapshot, self.hall, inputs)

    def own_place(self, folder: str) -> str:
        """The mirror's counterpart of a folder within the start folder; any other as it is."""
        room, path = self._room, Path(folder)
        is_mirrored = room and isinstance(room.mirror.entries.get(path), Folder)
        if room and is_mirrored and path.is_relative_to(room.start):
            return str(room.mirror.place(path))
        return folder

    def wait_for_turn(self, params: Mapping[str, Any], on_wait: Callable[[bool], object]) -> None:
        """Where trials run at once, call this before each, and `note_epoch` at each epoch."""
        if self._room and self.snapshot and self.snapshot.may_download:
            self._turn = self._room.new_turn()
            self._turn.wait(params, on_wait)

    def note_epoch(self) -> None:
        if self._turn:
            self._turn.pass_on()

    @contextmanager
    def entered(
        self, *, keeps_folders: bool = False, has_own_saver: bool = False
    ) -> Iterator[Visit]:
        """Work in this process's mirror, which is put right afterwards.

        Args:
            keeps_folders: for importing modules, which count on the folders that they then make.
            has_own_saver: as for the trial's `Work`.
        """
        if not self._room:
            self.move_in(is_drivers_node=True)
        if not (room := self._room):
            with chdir(self.start if self.start.is_dir() else Path()):  # a node may lack it
                yield Visit(None)
            return
        mirror, visit = room.mirror, Visit(room, needs_file_as_it_is=has_own_saver)
        room.link_published()
        place, began = mirror.place(room.start), time.monotonic()
        try:
            with (
                _absolute_import_path(),
                chdir(place),
                environment({"PWD": str(place), MIRROR: str(mirror.root)}),
            ):
                yield visit
        finally:
            if self._turn:
                self._turn.end(is_done=visit.is_done)
            difference = visit.difference or mirror.compare()
            mirror.put_right(mirror.keep_folders(difference) if keeps_folders else difference)
            room.link_published()  # others may have been given paths through this mirror
            was_short = time.monotonic() - began < _SECONDS_OF_A_SHORT_TRIAL
            mirror.set_tripwire(is_wanted=was_short and difference.is_empty)

    def close(self) -> None:
        if self._room:
            self._room.close()
            importlib.invalidate_caches()  # of folders in the mirror


@contextmanager
def open_workspace(
    jobs: Sequence[Job], run_folder: Path, shared: Sequence[str]
) -> Iterator[Workspace]:
    """Take the snapshot, and clear up afterwards. The run folder's lock must be held."""
    start, run_folder = Path.cwd(), run_folder.resolve()
    declared = {Path(os.path.realpath(folder)) for folder in shared}
    halls = run_folder / "workspaces"
    remove(halls)  # what a killed command has left
    programs = [job.objective for job in jobs if Adapted.of(job.objective).is_program]
    commands = [getattr(program, "command", ()) for program in programs]
    if any(map(start.is_relative_to, declared)):
        yield Workspace(start, commands=commands)
        return
    hall = halls / uuid.uuid4().hex[:8]
    values = (value for job in jobs for axis in job.space.axes.values() for value in axis.values)
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    with ExitStack() as undo:
        undo.callback(remove, halls)
        with _explaining_a_full_disk():
            hall.mkdir(mode=0o700, parents=True)
            if not _holds_links(hall):
                hall, held = node_folder(hall.name)
                undo.enter_context(held)
            with (hall / PACK).open("wb") as pack:
                snapshot = take_snapshot(
                    start,
                    pack,
                    declared=declared,
                    run_folder=run_folder,
                    commands=commands,
                    texts=[*texts, *_scripts_text()],
                )
        time.sleep(max(0, snapshot.taken_ns + _TICK_NS - time.time_ns()) / 1e9)
        workspace = Workspace(start, snapshot, hall, commands)
        undo.callback(workspace.close)
        yield workspace


def _holds_links(folder: Path) -> bool:
    """A Windows share or a mounted bucket does not."""
    try:
        (folder / "link").symlink_to(PACK)
    except OSError:
        return False
    return True


def _scripts_text() -> list[str]:
    """The job's own script may lie outside the start folder."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
    return [script.read_text(errors="replace")] if script.is_file() else []


@contextmanager
def _absolute_import_path() -> Iterator[None]:
    """A module outlasts its trial, so it must not be imported from the mirror by accident."""
    relative = [path for path in sys.path if not str(path).startswith("/")]
    stand_ins = [(path, str(Path(path).absolute())) for path in relative]
    for path, absolute in stand_ins:
        sys.path[sys.path.index(path)] = absolute
    try:
        yield
    finally:
        for path, absolute in stand_ins:
            if absolute in sys.path:
                sys.path[sys.path.index(absolute)] = path


@contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"the trials' copies of the start folder cannot be made: {error}. Name its large "
            "folders with --shared, or start the job in a smaller one"
        ) from None
