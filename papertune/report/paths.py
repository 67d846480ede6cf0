"""Absolute paths, which often hold the author's name, as a publication may show them."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_NAME = r"""[^\s/'"`:;,=|&<>()\[\]]+"""
_UPWARDS = r"(?:\.\./)*\.\."
_START = r"(?:(?<![\w.~/\\})\]*%<-])|(?<=\s-[A-Za-z])|(?<=://)|(?<=:///))"
_BARE = rf"{_START}(?:{_UPWARDS})?(?:/{_NAME}(?: [A-Z]\w*(?=/))*)+/?"  # as in /Users/Jane Doe/
# In quotes any folder's name may have spaces, unless it looks like a program with its argument.
_FOLDER = rf"(?<!/bin)/\w[\w-]*(?: \w[\w.-]*)+|/{_NAME}"
_QUOTED = rf"""(?<=['"])(?:{_FOLDER})+/{_NAME}(?=['"])"""
_PATH = re.compile(f"{_QUOTED}|{_BARE}")
_HOME = re.compile(r"/(?:home|Users)/[^/]+(?=/|$)")
_LIBRARIES = ("site-packages", "dist-packages")


class ShortPaths:
    """Shortens each absolute path in a text.

    One below the working directory becomes relative to it, and one in a library to that library.
    Any other keeps only its end.

    Args:
        told_apart: texts whose paths keep as much of their ends as tells them from each other.

    >>> shorten = ShortPaths(["/mnt/ann/en/train.txt", "/mnt/ann/de/train.txt"])
    >>> shorten('python /mnt/ann/fit.py --data=/mnt/ann/de/train.txt https://example.org/a/b')
    'python .../fit.py --data=.../de/train.txt https://example.org/a/b'
    """

    def __init__(self, told_apart: Iterable[str] = ()) -> None:
        self._known = {
            PurePosixPath(path)
            for text in told_apart
            for found in _PATH.findall(text)
            if (path := _absolute(found))
        }
        self._home, self._here = PurePosixPath(Path.home()), PurePosixPath(Path.cwd())

    def __call__(self, text: str) -> str:
        return _PATH.sub(self._shortened, text) if "/" in text else text

    def _shortened(self, found: re.Match[str]) -> str:
        written = found[0].rstrip(".")  # a sentence may end with it
        path = PurePosixPath(_absolute(written))
        if len(path.parts) < 3:  # as /data, or a unit in "3 /s"
            return found[0]
        return self._short(path) + found[0][len(written) :]

    def _short(self, path: PurePosixPath) -> str:
        for place, name in reversed(list(enumerate(path.parts[:-1]))):
            if name in _LIBRARIES:
                return "/".join(path.parts[place + 1 :])
        is_above_homes = self._here in self._home.parents or len(self._here.parts) < 3
        if path.is_relative_to(self._here) and not is_above_homes:
            return str(path.relative_to(self._here))
        if path == self._home or _HOME.fullmatch(str(path)):
            return "~"
        kept, others = 1, self._known - {path} if path in self._known else set()
        while any(other.parts[-kept:] == path.parts[-kept:] for other in others):
            kept += 1
        return "/".join(["...", *path.parts[1:][-kept:]])


def _absolute(path: str) -> str:
    """A relative path that climbs to the root gives as much away. Any other gives ""."""
    from_root = re.sub(f"^{_UPWARDS}", "", path)
    if from_root == path:
        return path
    top = PurePosixPath(from_root).parts[:2]
    return from_root if len(top) == 2 and (_HOME.match(from_root) or Path(*top).is_dir()) else ""
