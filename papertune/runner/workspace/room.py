"""Where one process runs its trials: its mirror, and what looks after the links out of that."""

import os
import shlex
import socket
from pathlib import Path

from papertune.runner.workspace.common import NewCommonFolders
from papertune.runner.workspace.homes import own_folder
from papertune.runner.workspace.mirror import Difference, Mirror
from papertune.runner.workspace.nodes import DriversInputs
from papertune.runner.workspace.snapshot import DATA_FOLDERS, Link, Snapshot
from papertune.runner.workspace.turns import Turn
from papertune.runner.workspace.watch import Watch

PACK = "pack"


class Room:
    """Building one takes a moment, so it serves trial after trial.

    Args:
        hall: the folder that this process has in common with other workers. It holds the pack.
        inputs: the driver's, if this is another node.
    """

    def __init__(self, snapshot: Snapshot, hall: Path, inputs: DriversInputs | None = None) -> None:
        self._snapshot, self._hall, self.start = snapshot, hall, snapshot.start
        machine = hall / "on" / socket.gethostname()
        folder, self._lock = own_folder(machine)
        stand_ins = inputs.stand_ins(hall / PACK, machine / "common") if inputs else {}
        self._mismatches = inputs.mismatches() if inputs else {}
        self.mirror = Mirror(folder / "root", snapshot, hall / PACK, stand_ins)
        self.new_common = NewCommonFolders(self.mirror, snapshot, hall / "new", machine / "common")
        self._watch = Watch(snapshot.taken_ns, self._is_common)

    def close(self) -> None:
        self.mirror.set_tripwire(is_wanted=False)
        self._lock.close()

    def new_turn(self) -> Turn:
        (folder := self._hall / "turns").mkdir(exist_ok=True)
        return Turn(folder, self._has_downloaded_since, lambda: self.publish(self.mirror.compare()))

    def publish(self, difference: Difference) -> list[Path]:
        """Make the common folders that the trial has created common, and say which they are."""
        folders = self.new_common.among(difference.added)
        for folder in folders:
            self.new_common.publish(folder)
        return folders

    def refusal(self, difference: Difference) -> str:
        """Why the trial's scores cannot be trusted; empty if they can."""
        for path, link in self._links_followed(difference):
            if path in self._mismatches:
                return self._mismatches[path]
            if link.why_uncopied and (changed := self._watch.changed_in(path)):
                return self._explain_write(path, link, changed)
        return ""

    def _links_followed(self, difference: Difference) -> list[tuple[Path, Link]]:
        """Where the disk does not tell, all the likely ones."""
        entries, sees_access = self.mirror.entries, self.mirror.sees_access
        paths = [*difference.accessed, *difference.altered] if sees_access else entries
        return [
            (path, link)
            for path in paths
            if isinstance(link := entries[path], Link) and (sees_access or link.is_input)
        ]

    def _explain_write(self, path: Path, link: Link, changed: Path) -> str:
        name = os.path.relpath(path, self.start)
        place = "that file" if changed == path and path.is_file() else f"the folder {name}"
        return (
            f"{os.path.relpath(changed, self.start)} was changed while a trial used it. Trials "
            f"have no copies of their own of {place}, because {link.why_uncopied}, so one could "
            f"read what another has written. Move {name} away, or have the program write "
            f"elsewhere. If trials may safely have it in common, give --shared {shlex.quote(name)}"
        )

    def _is_common(self, folder: Path) -> bool:
        return folder.name in DATA_FOLDERS or folder in self._snapshot.declared

    def _has_downloaded_since(self, since_ns: int) -> bool:
        old = [self.mirror.targets.get(path, path) for path in self._snapshot.common]
        new = map(self.mirror.place, self.new_common.among(self.mirror.compare().added))
        watch = Watch(since_ns, lambda _: False)
        return any(map(watch.changed_in, [*old, *self.mirror.targets.values(), *new]))
