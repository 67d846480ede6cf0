"""observed.jsonl: the files, folders and environment variables that a run's trials have read.

It is made from the trials' journals. Each of their notes has a kind and a name, which begins
with @ if it is a path that the trial reached from its working directory.

    read, wrote        a file, where it lies
    copied             the trial's copy of a file, as that was when the command began
    like               the files of a pattern, too many to name
    entered            a shared folder, whose files may have been read in any language
    listed, variable   a folder whose names were listed; an environment variable
"""
# ruff: noqa: PTH100, PTH116, PTH118, PTH122, PTH207, PTH208 (too slow for 100,000 files)

import glob
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from papertune.spec.errors import InputError
from papertune.spec.secret_names import is_secret
from papertune.spec.secrets import known_secrets
from papertune.store.changes.fingerprint import digest, file_hash, is_users_file
from papertune.store.files import remove_folder, write_whole
from papertune.store.folder import DESIGN

Note = tuple[str, str]
_BYTES_TO_HASH = 500_000_000  # in one command; further data is known by its size and date
_SMALL = 100_000  # bytes that cost no more to hash than the file does to open
_A_DAY = 86_400 * 10**9
_SETTINGS = (".py", ".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin")
_SHARED = re.compile(r"/|(.*/)?data(sets)?/")
_HIDDEN_AT_HOME = f"{Path.home()}/."
_OF_THE_SESSION = re.compile(
    r"(SLURM|PBS|LSB|SGE|RAY|PAPERTUNE|SSH|XDG|LC|MASTER|TMUX)_.*|.*_(THREADS|VISIBLE_DEVICES)|_"
    r"|(PYTHON|LD_LIBRARY_)?PATH|(OLD)?PWD|TE?MP(DIR)?|HOME|HOSTNAME|USER|JOB_ID|LANG|TERM|DISPLAY"
)


class Seen(NamedTuple):
    """A file, a folder/ or a $VARIABLE, as the trials had it."""

    name: str  # from the working directory or the script's ./folder, so that the project may move
    stamp: Sequence[int] = ()  # a file's size and dates; none if it changed under the trials
    content: Any = None  # a hash, or a folder's names
    is_made: bool = False  # by the trials. It counts until it is deleted, or they write it again


def notes_in(journal: bytes) -> list[Note]:
    return [note.partition(" ")[::2] for note in os.fsdecode(journal).split("\0")[:-1]]


class Observed:
    """What a run has read, but for the `scripts` that its fingerprint stands for.

    If it `stops`, an edit that reaches the running trials ends the run. Nothing is written until
    `begin`, which needs the folder's lock. A cell of an `experiment` may begin late, with the
    copies of the user's files that were taken when the experiment's design was written.
    """

    def __init__(
        self, run: Path, scripts: Sequence[str], *, stops: bool, experiment: Path | None = None
    ) -> None:
        self._run, self._start = run.resolve(), os.path.join(Path.cwd(), "")
        self._file, self._journals = self._run / "observed.jsonl", self._run / "journals"
        self._scripts, self._stops, self._variables = scripts, stops, dict(os.environ)
        self._home = os.path.join(Path(scripts[0]).parent if scripts else self._start, "")
        self._bytes_left, self._began = _BYTES_TO_HASH, max([0, *_stamp(f"{self._journals}/0")])
        self._own = experiment.resolve() if experiment else self._run
        self._first_file = self._own / DESIGN if experiment else self._journals / "0"
        self._seen: dict[str, Seen] = {}
        self._unsaved: list[Seen] = []
        self._written: set[str] = set()
        self._searched: set[Note] = set()
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValueError):  # it was torn by a crash
                self._seen |= {self._key(each[0]): Seen(*each) for each in json.loads(line)}
        self._learn(self._running_notes())  # of a command that was killed
        self._changed = {key: how for key in self._seen if (how := self._change_of(key))}
        self.changes = [f"{self._seen[key].name} {how}" for key, how in self._changed.items()]

    def begin(self, mentioned: Sequence[Note], *, afresh: bool) -> None:
        """Accept things as they are now, along with what the trials' command mentions."""
        self._seen = {} if afresh else self._seen
        for key in self._changed.keys() & self._seen.keys():
            self._see(self._seen.pop(key).name)
        write_whole(self._file, json.dumps(list(self._seen.values())))
        remove_folder(self._journals)
        write_whole(self._journals / "0", "")  # by the disk's clock, not this machine's
        self._began = _stamp(str(self._first_file))[2]
        self._unsaved, self._searched, self._written = [], set(), set()
        self._mentioned = list(mentioned)  # a trial will show which of the data it writes
        self._save([note for note in mentioned if note[0] != "like"])

    def journal(self, trial_id: str) -> Path:
        return self._journals / trial_id

    def take(self, trial_id: str, journal: bytes) -> None:
        """Take in a trial that has ended. One without a `journal` leaves its own on the disk."""
        edited = self._save(notes_in(journal) + self._mentioned)
        if journal:
            self.journal(trial_id).unlink(missing_ok=True)
        if edited and self._stops:
            raise InputError(
                f"{edited[0]} has changed while trials were reading it, so the run stops. "
                "Add --rerun to start again, or --keep-trials if the change does not affect them"
            )

    def end(self) -> None:
        """Take in the interrupted trials, and what later trials read in the shared folders."""
        entered, self._searched = [note for note in self._searched if note[0] == "entered"], set()
        for path in self._written - self._seen.keys():
            if f"{path.rpartition('/')[0]}/" in self._seen:  # it is no addition to a listed folder
                self._add(Seen(path, is_made=True))
        self._save([*entered, *self._mentioned, *self._running_notes()])
        remove_folder(self._journals)

    def _save(self, notes: list[Note]) -> list[str]:
        edited, new, self._unsaved = self._learn(notes), self._unsaved, []
        if new:
            with self._file.open("a") as file:
                file.write(f"\n{json.dumps(new)}")
        return edited

    def _learn(self, notes: list[Note]) -> list[str]:
        """Returns the files that were edited under the trials."""
        self._written |= _written_in(notes)
        edited = []
        for kind, name in self._named(notes):
            key = self._key(name)
            old, stamp = self._seen.get(key), _stamp(key)
            is_new = bool(stamp) and stamp[2] > self._began
            if old and (old.is_made or key in self._written):
                if old.stamp and old.stamp != stamp:
                    self._add(Seen(name, is_made=True))
            elif self._was_edited(kind, name, is_new):
                self._add(Seen(name))
                edited += [name] if kind != "copied" else []
            elif not old and kind != "wrote":
                self._see(name, is_made=is_new, is_one_of_many=kind in ("like", "entered"))
        return edited

    def _was_edited(self, kind: str, name: str, is_new: bool) -> bool:
        """torch.save and other languages write unseen, but hardly to the user's own settings."""
        is_users = kind == "copied" or name.endswith(_SETTINGS)
        key, differs = self._key(name), is_new and is_users and not _SHARED.match(name)
        if key in self._seen:  # of the other kinds, the next command will see a change
            differs = kind == "read" and bool(self._change_of(key))
        return differs and key not in self._written | _written_in(self._running_notes())

    def _named(self, notes: list[Note]) -> Iterator[Note]:
        """What counts of these, under the names that `Seen` has."""
        for kind, given in dict.fromkeys(note for note in notes if note not in self._searched):
            path = _unshipped(given.lstrip("@"))
            if kind == "variable":
                if not _OF_THE_SESSION.fullmatch(given) and not is_secret(given, "any text"):
                    yield kind, f"${given}"
            elif kind not in ("library", "own") and path.startswith("/") and self._counts(path):
                if given.startswith("@"):
                    path = os.path.relpath(path, self._start)
                elif path.startswith(self._home):
                    path = path.replace(self._home, "./", 1)
                if kind in ("like", "entered"):
                    self._searched.add((kind, given))
                    yield from ((kind, name) for name in self._search(kind, path))
                else:
                    yield kind, f"{path}/" if kind == "listed" else path

    def _counts(self, path: str) -> bool:
        """Not so the run folder, a library, or what lies in ~/.cache, .git and their like."""
        inner = path.removeprefix(self._start).removeprefix(self._home)
        is_hidden = re.search(r"(^|/)\.[^/]+/", inner) or inner.startswith(_HIDDEN_AT_HOME)
        is_apart = is_hidden or f"{path}/".startswith(f"{self._own}/") or path.endswith(".pyc")
        if is_apart or not path.endswith(".py"):
            return not is_apart
        return is_users_file(path) and os.path.realpath(path) not in self._scripts

    def _search(self, kind: str, name: str) -> Iterator[str]:
        """The files of a pattern; or those in a folder that, by their access times, may be read."""
        folder, pattern = os.path.split(name) if kind == "like" else (name, "")
        root = self._key(folder)
        for inner in glob.iglob(pattern, root_dir=root) if pattern else _files_under(root):
            if (old := self._seen.get(path := f"{root}/{inner}")) and not old.is_made:
                continue
            with suppress(OSError):
                file = os.stat(path)
                # Linux notes only the first reading after a change, and then one a day.
                was_read = file.st_atime_ns > max(file.st_ctime_ns, self._began - _A_DAY)
                if (kind == "like" or was_read) and self._counts(path):
                    yield os.path.join(folder, inner)

    def _key(self, name: str) -> str:
        folder = self._home if name.startswith("./") else self._start
        path = os.path.normpath(name if name.startswith(("$", "/")) else folder + name)
        return f"{path}/" if name.endswith("/") else path

    def _see(self, name: str, *, is_made: bool = False, is_one_of_many: bool = False) -> None:
        """Note it as it is now."""
        key = self._key(name)
        if name.startswith("$") or name.endswith("/"):
            is_output = any(path.startswith(key) for path in self._written)
            self._add(Seen(name, (), self._content(key), is_output))
        elif stamp := _stamp(key):
            is_hashed = stamp[0] < max(self._bytes_left, 0 if is_one_of_many else _SMALL)
            self._bytes_left -= max(stamp[0], _SMALL) if is_hashed else 0
            self._add(Seen(name, stamp, self._content(key) if is_hashed else None, is_made))

    def _content(self, key: str) -> Any:
        if key.startswith("$"):
            return digest(known_secrets().mask(self._variables.get(key[1:], "(unset)")))
        with suppress(OSError):
            return os.listdir(key) if key.endswith("/") else file_hash(key)
        return []

    def _change_of(self, key: str) -> str:
        old, stamp = self._seen[key], _stamp(key)
        if key.endswith("/"):
            return "holds other files" if self._holds_other_files(key) else ""
        if not key.startswith("$") and not (stamp and old.stamp):
            return "" if old.is_made else "has changed" if stamp else "has been deleted"
        if old.content is None or (stamp and stamp == old.stamp):
            return "has changed" if stamp[:2] != old.stamp[:2] else ""
        if self._content(key) != old.content:
            return "has changed"
        self._seen[key] = old._replace(stamp=stamp)  # it was only touched
        return ""

    def _holds_other_files(self, folder: str) -> bool:
        """Of a kind that trials read there; or of any kind, if they use nothing but its names."""
        old = self._seen[folder]
        names = [name for name in {*old.content} ^ {*self._content(folder)} if name[0] not in "._"]
        kinds = {os.path.splitext(name)[1] for name in names if folder + name not in self._seen}
        inside = (key[len(folder) :] for key in self._seen if key.startswith(folder))
        read = kinds and {os.path.splitext(name.partition("/")[0])[1] for name in inside if name}
        is_own = old.content and not old.is_made and old.name[0] != "/" and folder != self._start
        return bool(kinds & read - {".py"} if read or not is_own else kinds)

    def _running_notes(self) -> list[Note]:
        return [note for path in self._journals.glob("*") for note in notes_in(path.read_bytes())]

    def _add(self, seen: Seen) -> None:
        self._seen[self._key(seen.name)] = seen
        self._unsaved.append(seen)


def _files_under(root: str) -> Iterator[str]:
    """By their paths within it, but for hidden ones. A link may lead back to a folder above it."""
    visited = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in visited
        visited.add(real)
        folders[:] = [name for name in sorted(folders) if is_new and name[0] != "."]
        within = f"{folder}/"[len(root) :].lstrip("/")
        yield from (within + name for name in files if is_new and name[0] != ".")


def _written_in(notes: list[Note]) -> set[str]:
    return {name.lstrip("@") for kind, name in notes if kind == "wrote"}


def _stamp(path: str) -> list[int]:
    with suppress(OSError):
        if S_ISREG((file := os.stat(path)).st_mode):
            return [file.st_size, file.st_mtime_ns, file.st_ctime_ns]
    return []


def _unshipped(path: str) -> str:
    """The user's own file, for a module that Ray has sent to a cluster's node."""
    shipped = re.fullmatch(r".*/py_modules_files/[^/]+/(.+)", path)
    own = (os.path.abspath(os.path.join(folder, shipped[1])) for folder in sys.path if shipped)
    return next(filter(os.path.exists, own), "") if shipped else path
