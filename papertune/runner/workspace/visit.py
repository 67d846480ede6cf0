"""One trial's stay in a mirror."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from papertune.runner.workspace.keeping import keep_files
from papertune.runner.workspace.mirror import Difference
from papertune.runner.workspace.room import Room
from papertune.runner.workspace.snapshot import Alias, Link
from papertune.store.checkpoints import could_be_saved, has_trained
from papertune.store.records import REFUSED, Record


@dataclass(frozen=True)
class Traces:
    """What a trial has used, by the user's paths. Reads are unseen on a disk without access times.

    Attributes:
        read: files that it has read, and not changed.
        followed: linked folders, such as `data`, that it has gone into.
        written: files that it has made, changed or deleted in the mirror.
    """

    read: set[Path] = field(default_factory=set)
    followed: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)


class Visit:
    """Without a room, the trial runs among the user's own files.

    Attributes:
        is_done: it has ended in a way that shows that it had its data.
        difference: what it has done to the mirror, once it has ended.
    """

    def __init__(self, room: Room | None, *, needs_file_as_it_is: bool = False) -> None:
        self._room, self._needs_file_as_it_is = room, needs_file_as_it_is
        self.is_done = False
        self.difference: Difference | None = None

    def traces(self, *, is_final: bool = False) -> Traces:
        """So far. Once the objective has returned they are final, which saves `end` a look."""
        if not self._room:
            return Traces()
        mirror = self._room.mirror
        difference = mirror.compare()
        if is_final:
            self.difference = difference
        traces = Traces(written={*mirror.written(difference), *difference.altered})
        for path in difference.accessed:
            entry = mirror.entries[path]
            if isinstance(entry, Link) and mirror.targets.get(path, path).is_dir():
                traces.followed.add(path)
            elif not isinstance(entry, Alias):
                traces.read.add(path)
        return traces

    def end(self, record: Record, checkpoint: Path) -> Record:
        """The trial's record, once its files have gone where they belong."""
        if not (room := self._room):
            return record
        self.difference = difference = self.difference or room.mirror.compare()
        if refusal := room.refusal(difference):
            failed = replace(record, status="failed", error=refusal, fault=REFUSED)
            return replace(failed, metrics={}, curve=[])
        self.is_done = record.status != "failed" or has_trained(record)
        if not self.is_done:
            return record
        published = room.publish(difference)
        if not could_be_saved(record) or (self._needs_file_as_it_is and checkpoint.is_file()):
            return record
        written = room.mirror.written(difference)
        own = [path for path in written if not any(map(path.is_relative_to, published))]
        keep_files(room.mirror, own, room.start, checkpoint)
        return replace(record, has_checkpoint=checkpoint.exists())
