# pathlib is too slow for a data folder of 100,000 files.
# ruff: noqa: PTH100, PTH109, PTH111, PTH116, PTH118, PTH120, PTH122, PTH207, PTH208
"""observed.jsonl: the files, folders and environment variables that a run's trials have read.

It is made from the trials' journals. Each of their notes has a kind and a name, which begins
with @ if it is a path that the trial reached from its working directory.

    ran, read, wrote   a file where it lies; `ran` is for Python code
    copied             the trial's copy of a file, as that was when the command began
    like               the files of a pattern, too many to name
    entered            a shared folder, whose files may have been read in any language
    listed, variable   a folder whose names were listed; an environment variable
"""

import glob
import json
import math
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from papertune.spec.errors import InputError
from papertune.spec.secret_names import is_secret
from papertune.spec.secrets import known_secrets
from papertune.store.files import remove_folder, write_whole
from papertune.store.fingerprint import digest, file_hash, is_users_file
from papertune.store.folder import Folder

Note = tuple[str, str]

_OF_PATHS = ("ran", "read", "wrote", "copied", "like", "entered", "listed")
_BYTES_TO_HASH = 500_000_000  # in one command; further data is known by its size and date
_COST_OF_OPENING, _SMALL = 100_000, 1_000_000  # bytes
_A_DAY = 86_400 * 10**9
_SCRIPT = "{script}/"
_SETTINGS = (".py", ".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin")
_OF_THE_SESSION = re.compile(
    r"(SLURM|PBS|LSB|SGE|RAY|PAPERTUNE|SSH|XDG|LC|MASTER|TMUX)_.*|.*_(THREADS|VISIBLE_DEVICES)"
    r"|(PYTHON|LD_LIBRARY_)?PATH|(OLD)?PWD|TE?MP(DIR)?|HOME|HOSTNAME|USER|LOGNAME|JOB_ID|LANG"
    r"|TERM|COLUMNS|LINES|DISPLAY|SHELL|SHLVL|_"
)


class Seen(NamedTuple):
    """A file, a folder/ or a $VARIABLE, as the trials had it.

    Attributes:
        stamp: a file's size and dates; empty if it changed under the trials.
        content: a hash, or a folder's names.
        is_made: trials wrote it. Deleting it is no change, nor is anything if they write it again.
    """

    name: str
    stamp: Sequence[int]
    content: Any = None
    is_made: bool = False


def notes_in(journal: bytes) -> list[Note]:
    return [note.partition(" ")[::2] for note in os.fsdecode(journal).split("\0")[:-1]]


class Observed:
    """Nothing is written until `begin`, from which on the folder's lock must be held.

    Args:
        scripts: the files that the fingerprint stands for, the job's script first.
        stops: whether an edit that reaches the running trials ends the run.
    """

    def __init__(self, folder: Folder, scripts: Sequence[str], *, stops: bool) -> None:
        self._run, self._start = folder.path.resolve(), os.path.join(os.getcwd(), "")
        self._file, self._journals = self._run / "observed.jsonl", self._run / "journals"
        self._scripts, self._stops, self._variables = scripts, stops, dict(os.environ)
        self._home = os.path.join(os.path.dirname(scripts[0]) if scripts else self._start, "")
        self._bytes_left, self._began = _BYTES_TO_HASH, 0
        self._seen: dict[str, Seen] = {}
        self._unsaved: list[Seen] = []
        self._mentioned: list[Note] = []
        self._written: set[str] = set()
        self._searched: set[Note] = set()
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValueError):  # it was torn by a crash
                self._seen |= {self._key(each[0]): Seen(*each) for each in json.loads(line)}
        with suppress(FileNotFoundError):  # journals are left only by a command that was killed
            self._began = (self._journals / ".began").stat().st_ctime_ns
            for journal in self._journals.glob("[!.]*"):
                self._learn(notes_in(journal.read_bytes()), until=journal.stat().st_mtime_ns)
        self._changed = {key: how for key in self._seen if (how := self._change_of(key))}

    def changes(self) -> list[str]:
        """A phrase for each thing that is not as the folder's trials had it."""
        names = {key: self._seen[key].name.removeprefix(_SCRIPT) for key in self._changed}
        return [f"{names[key]} {how}" for key, how in self._changed.items()]

    def begin(self, notes: Sequence[Note], *, afresh: bool) -> None:
        """Accept things as they are now, with these notes of what the trials are going to read."""
        self._seen = {} if afresh else self._seen
        for key in self._changed.keys() & self._seen.keys():
            self._see(self._seen.pop(key).name)
        self._unsaved, self._searched = [], set()
        write_whole(self._file, json.dumps(list(self._seen.values())))
        for journal in self._journals.glob("*"):
            journal.unlink()
        write_whole(self._journals / ".began", "")  # by the disk's clock, not this machine's
        self._began = (self._journals / ".began").stat().st_ctime_ns
        self._learn([note for note in notes if note[0] != "like"])
        self._mentioned = list(notes)  # whether trials read or write these is yet to be seen
        self._save()

    def journal(self, trial_id: str) -> Path:
        return self._journals / trial_id

    def take(self, trial_id: str, journal: bytes) -> None:
        """Take in a trial that has ended. Without a `journal`, it is the one on the disk."""
        path = self.journal(trial_id)
        notes = notes_in(journal or (path.read_bytes() if path.exists() else b""))
        edited, self._mentioned = self._learn(notes + self._mentioned), []
        self._save()
        path.unlink(missing_ok=True)
        if edited and self._stops:
            raise InputError(
                f"{edited[0].removeprefix(_SCRIPT)} has changed while trials were reading it, so "
                "the run stops. Add --rerun to start again, or --keep-trials if that does not "
                "affect them"
            )

    def end(self) -> None:
        """Take in the interrupted trials, and what later trials read in the shared folders."""
        entered, self._searched = [n for n in self._searched if n[0] == "entered"], set()
        self._learn(entered + self._mentioned + self._running_notes())
        for key in self._written - self._seen.keys():
            if f"{os.path.dirname(key)}/" in self._seen:  # it is no addition to a listed folder
                self._add(Seen(key, (), is_made=True))
        self._save()
        remove_folder(self._journals)

    def _learn(self, notes: list[Note], until: float = math.inf) -> list[str]:
        """Returns the files that were edited under the trials, which wrote none after `until`."""
        self._written |= _paths(notes, "wrote")
        shared = tuple(f"{path}/" for path in _paths(notes, "entered"))
        edited = []
        for kind, name in self._named(notes):
            key, is_edited = self._key(name), False
            old, stamp = self._seen.get(key), _stamp(key)
            if old and (old.is_made or key in self._written):
                if old.stamp and old.stamp != stamp:
                    self._add(Seen(name, (), is_made=True))
            elif old:  # of the other kinds, the next command will see a change
                is_edited = kind in ("read", "ran") and bool(self._change_of(key))
            elif not stamp or stamp[2] <= self._began:
                self._see(name, kind)
            else:  # torch.save and other languages write unseen, but hardly the user's settings
                is_setting = key.endswith(_SETTINGS) and not key.startswith(shared)
                is_edited = kind == "copied" or stamp[2] > until or (is_setting and name != key)
                if not is_edited or key in self._written:
                    self._see(name, kind, is_made=True)
            if is_edited and key not in self._written | _paths(self._running_notes(), "wrote"):
                self._add(Seen(name, ()))
                edited += [name] if kind != "copied" else []
        return edited

    def _named(self, notes: list[Note]) -> Iterator[Note]:
        """What counts of these, each under the name that finds it in a project that has moved."""
        for kind, given in dict.fromkeys(notes):
            path = _unshipped(given.lstrip("@"))
            if kind == "variable":
                if not _OF_THE_SESSION.fullmatch(given) and not is_secret(given, "something"):
                    yield kind, f"${given}"
            elif (kind, given) not in self._searched and kind in _OF_PATHS and self._counts(path):
                if given.startswith("@"):
                    path = os.path.relpath(path, self._start)
                elif path.startswith(self._home):
                    path = _SCRIPT + path.removeprefix(self._home)
                if kind in ("like", "entered"):
                    self._searched.add((kind, given))
                    folder, pattern = os.path.split(path) if kind == "like" else (path, "")
                    for name in self._search(self._key(folder), pattern):
                        yield kind, os.path.join(folder, name)
                elif kind != "wrote" or self._key(path) in self._seen:
                    yield kind, f"{path}/" if kind == "listed" else path

    def _counts(self, path: str) -> bool:
        """Not so the run folder, a library, or what lies in ~/.cache, .git and their like."""
        inner = path.removeprefix(self._start).removeprefix(self._home)
        is_hidden = re.search(r"(^|/)\.[^/]+/", inner) or inner.startswith(
            os.path.expanduser("~/.")
        )
        if not path or is_hidden or f"{path}/".startswith(f"{self._run}/"):
            return False
        return is_users_file(path) and os.path.realpath(path) not in self._scripts

    def _search(self, folder: str, pattern: str) -> Iterator[str]:
        """The files of a pattern; or all within, whose access times say that they may be read."""
        if pattern:
            yield from glob.iglob(pattern, root_dir=folder)
            return
        for inner, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if self._counts(f"{inner}/{name}/")]
            for path in (f"{inner}/{name}" for name in names if name[0] != "."):
                with suppress(OSError):
                    times = os.stat(path)
                    # Linux notes only the first reading after a change, and then one a day.
                    if times.st_atime_ns > max(times.st_ctime_ns, self._began - _A_DAY):
                        yield path[len(folder) + 1 :]

    def _key(self, name: str) -> str:
        if name.startswith("$"):
            return name
        path = os.path.join(self._start, name.replace(_SCRIPT, self._home, 1))
        return os.path.normpath(path) + "/" * name.endswith("/")

    def _see(self, name: str, kind: str = "read", *, is_made: bool = False) -> None:
        """Note it as it is now."""
        key = self._key(name)
        if name.startswith("$") or name.endswith("/"):
            self._add(Seen(name, (), self._content(key)))
        elif stamp := _stamp(key):
            least_left = 0 if kind in ("like", "entered") else _SMALL
            is_hashed = stamp[0] < max(self._bytes_left, least_left)
            self._bytes_left -= max(stamp[0], _COST_OF_OPENING) * is_hashed
            self._add(Seen(name, stamp, self._content(key) if is_hashed else None, is_made))

    def _content(self, key: str) -> Any:
        if key.startswith("$"):
            value = self._variables.get(key[1:])
            return value if value is None else digest(known_secrets().mask(value))
        with suppress(OSError):
            return sorted(os.listdir(key)) if key.endswith("/") else file_hash(key)
        return []

    def _change_of(self, key: str) -> str:
        old = self._seen[key]
        if key.endswith("/"):
            return "holds other files" if self._has_other_files(key) else ""
        if key.startswith("$"):
            return "has changed" if old.content != self._content(key) else ""
        stamp = _stamp(key)
        if not stamp or not old.stamp:
            return "" if old.is_made else "has changed" if stamp else "has been deleted"
        if old.content is None or stamp == old.stamp:
            return "has changed" if stamp[:2] != old.stamp[:2] else ""
        if self._content(key) != old.content:
            return "has changed"
        self._seen[key] = old._replace(stamp=stamp)
        return ""

    def _has_other_files(self, folder: str) -> bool:
        """Whether names have come or gone, of a kind that the trials read there."""
        names = {*self._seen[folder].content} ^ {*self._content(folder)}
        names = {name for name in names if name[0] not in "._" and folder + name not in self._seen}
        if not names:
            return False
        inside = (key for key in self._seen if key.startswith(folder) and key != folder)
        read = {os.path.splitext(key[len(folder) :].partition("/")[0])[1] for key in inside}
        kinds = {os.path.splitext(name)[1] for name in names}
        return bool(kinds & read - {".py"}) if read or folder in (self._home, self._start) else True

    def _running_notes(self) -> list[Note]:
        return [note for path in self._journals.glob("*") for note in notes_in(path.read_bytes())]

    def _add(self, seen: Seen) -> None:
        self._seen[self._key(seen.name)] = seen
        self._unsaved.append(seen)

    def _save(self) -> None:
        if self._unsaved:
            with self._file.open("a") as file:
                file.write("\n" + json.dumps(self._unsaved))
        self._unsaved = []


def _paths(notes: list[Note], wanted: str) -> set[str]:
    return {name.lstrip("@") for kind, name in notes if kind == wanted}


def _stamp(path: str) -> list[int]:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((file := os.stat(path)).st_mode):
            return [file.st_size, file.st_mtime_ns, file.st_ctime_ns]
    return []


def _unshipped(path: str) -> str:
    """The user's own file, for a module that Ray has sent to a cluster's node."""
    if shipped := re.fullmatch(r".*/py_modules_files/[^/]+/(.+)", path):
        own = (os.path.abspath(os.path.join(folder, shipped[1])) for folder in sys.path)
        return next(filter(os.path.exists, own), "")
    return path
