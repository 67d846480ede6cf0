"""Finding a data set's training, validation and test files by their names."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from data_prep.errors import DataError

_WORDS = {"train": "train", "validation": "dev, val or testa", "test": "test"}
_PATTERNS = {
    "train": r"train(ing)?(?![a-z])",
    "validation": r"(?<![a-z])(dev(el(opment)?)?|val(id(ation)?)?|testa)(?![a-z])",
    "test": r"(?<![a-z])test(b|ing)?(?![a-z])",
}


def part_files(folder: Path, usual: Collection[str] = ()) -> dict[str, Path]:
    """The file of each part, among a folder's own. Of several, one with a `usual` name is taken."""
    if not folder.is_dir():
        raise DataError(f"{folder}: --data must name a folder with train, dev and test files")
    return choose_parts(folder, (path for path in folder.iterdir() if path.is_file()), usual)


def choose_parts(
    folder: Path, files: Iterable[Path], usual: Collection[str] = ()
) -> dict[str, Path]:
    visible = sorted(path for path in files if not path.name.startswith((".", "~")))
    chosen: dict[str, Path] = {}
    for part, pattern in _PATTERNS.items():
        named = [path for path in visible if re.search(pattern, path.name.lower())]
        named = [path for path in named if path.name in usual] or named
        if not named:
            raise DataError(f"{folder}: has no {part} file; its name must hold {_WORDS[part]}")
        if len(named) > 1:
            names = " and ".join(path.name for path in named[:2])
            raise DataError(f"{folder}: {names} could each be the {part} file; move one away")
        if named[0] in chosen.values():
            raise DataError(f"{named[0]}: its name fits two parts; rename it")
        chosen[part] = named[0]
    return chosen
