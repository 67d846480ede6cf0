"""The names that the user's code mentions.

They decide only what is worth preparing: which neighbours of the start folder are copied, and
whether the first trial goes alone. A write to a neighbour that they miss is still noticed.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from papertune.store.changes.mirrored import SCRIPT_SUFFIXES

_SUFFIXES = (*SCRIPT_SUFFIXES, ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini", ".ipynb")
_BYTES_OF_A_FILE = 200_000
_BYTES_IN_ALL = 3_000_000

_NAME = re.compile(r"""(?:\.\./|["'}]/?|\$\w+/|import |from )(?=(\w[\w.-]*))""")
_NAME_ABOVE = re.compile(r"\.\./(\w[\w.-]*)")
_DATA_PATH = re.compile(r"""data(?:sets)?(?:["'/]|$)""", re.MULTILINE)


def is_code(path: Path) -> bool:
    """A script or a configuration."""
    return path.name.endswith(_SUFFIXES) or path.name == "Makefile"


class Mentions:
    """What has been found so far.

    Attributes:
        has_data_path: whether anything is written like a path to data or datasets.
    """

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._names_above: set[str] = set()
        self.has_data_path = False
        self._bytes_left = _BYTES_IN_ALL

    def __contains__(self, path: Path) -> bool:
        """Whether its name is imported, or is written like the start of a path.

        Code names /tmp or /home for their absolute paths, so those count only after `../`.
        """
        return path.name in (self._names_above if len(path.parts) == 2 else self._names)

    def add(self, text: str) -> None:
        names = set(_NAME.findall(text))
        self._names |= names | {name.partition(".")[0] for name in names}
        self._names_above |= set(_NAME_ABOVE.findall(text))
        self.has_data_path = self.has_data_path or bool(_DATA_PATH.search(text))

    def read(self, paths: Iterable[Path]) -> None:
        """The earlier ones first."""
        for path in paths:
            if self._bytes_left <= 0:
                return
            with suppress(OSError), path.open("rb") as file:
                content = file.read(_BYTES_OF_A_FILE)
                self._bytes_left -= len(content)
                self.add(content.decode(errors="replace"))
