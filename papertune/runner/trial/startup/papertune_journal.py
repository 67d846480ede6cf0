# ruff: noqa: PTH100, PTH120, PTH123 (importing pathlib would slow every program's start)
"""Notes what a process reads, at once, so that killing it loses nothing. For Python 3.8 and up."""

from __future__ import annotations

import os
import sys

MOST_PATHS = 200  # beyond these, a pattern stands for all but its first file: it costs less
_PYTHON = ("<frozen", os.path.dirname(os.__file__) + "/", sys.prefix + "/share/")
_NOT_THE_USERS = (*_PYTHON, "/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib", "/usr/share/")
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LISTINGS = ("os.listdir", "os.scandir")
_LOOKUPS = ("get", "getenv", "__contains__", "setdefault", "expandvars")
_journal, is_listening = "", False
_noted: set[tuple[str, str]] = set()
_paths: set[tuple[str, str]] = set()


def start(journal: str, listens: bool = True) -> None:
    """Write to this journal, or to none if it is empty. Only `note` does, unless it `listens`."""
    global _journal, is_listening, _noted, _paths
    _journal, is_listening, _noted, _paths = journal, listens and bool(journal), set(), set()
    if is_listening and not isinstance(os.environ, _Environment):
        os.environ.__class__ = _Environment
        sys.addaudithook(_on_event)


def note(kind: str, name: str) -> None:
    """`papertune.store.changes.observed` explains the kinds."""
    if _journal and (kind, name) not in _noted:
        _noted.add((kind, name))
        if os.access(os.path.dirname(_journal), os.W_OK):  # a process may outlive its command
            with open(_journal, "ab", buffering=0) as file:
                file.write(os.fsencode(f"{kind} {name}\0"))


def _on_event(event: str, arguments: tuple) -> None:  # type: ignore[type-arg]
    if not is_listening:
        return
    if event == "open":
        note_path("wrote" if arguments[2] & _WRITES else "read", arguments[0])
    elif event == "exec" and getattr(arguments[0], "co_filename", "<")[:1] != "<":
        note_path("ran", arguments[0].co_filename)
    elif event == "os.rename":
        note_path("wrote", arguments[1])
    elif event in _LISTINGS and "importlib" not in sys._getframe(1).f_code.co_filename:
        note_path("listed", arguments[0] or ".")


def note_path(kind: str, given: object) -> None:
    path = os.fsdecode(given) if isinstance(given, (str, bytes, os.PathLike)) else _journal
    if _is_a_librarys(path) or ".pyc" in path or path == _journal:
        before, packages, inside = path.rpartition("-packages/")
        if packages and kind == "ran":
            note("library", before + packages + inside.partition("/")[0])
        return
    if len(_paths) >= MOST_PATHS and kind == "read":
        folder, slash, name = path.rpartition("/")
        pattern = folder + slash + "*" + (name[name.rfind(".") :] if "." in name else "")
        kind, path = ("like", pattern) if ("first", pattern) in _paths else (kind, path)
        _paths.add(("first", pattern))
    if (kind, path) in _paths or (len(_paths) >= MOST_PATHS and kind == "wrote"):
        return
    if kind not in ("ran", "listed"):
        _paths.add((kind, path))
    path, mirror = os.path.abspath(path), os.environ.get("PAPERTUNE_MIRROR", "\0")
    name = path.replace(mirror, "@", 1)
    if kind in ("read", "ran", "wrote") and os.path.realpath(path).startswith(mirror):
        kind = "own" if kind == "wrote" or ("own", name) in _noted else "copied"
    note(kind.replace("ran", "read"), name)


def _is_a_librarys(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path or path.startswith(_NOT_THE_USERS)


class _Environment(type(os.environ)):  # type: ignore[misc]
    """Notes the variables that the user's own code, or a configuration, looks up by name."""

    _copying: object = None

    def keys(self) -> object:
        self._copying = (sys._getframe(1).f_code, sys._getframe(1).f_lasti)  # as dict(os.environ)
        return super().keys()

    def __getitem__(self, name: str) -> object:
        is_compiling = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", bool)
        if is_listening and not is_compiling():  # torch.compile cannot follow what comes next
            frame = sys._getframe(1)
            while frame.f_code.co_name in _LOOKUPS and frame.f_back:
                frame = frame.f_back
            module, code = str(frame.f_globals.get("__name__")), frame.f_code
            is_users = not (_is_a_librarys(code.co_filename) or module.startswith("papertune"))
            if (is_users or "omegaconf" in module) and self._copying != (code, frame.f_lasti):
                note("variable", name)
        return super().__getitem__(name)
