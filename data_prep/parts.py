"""Finding a data set's training, validation and test files by their names."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from data_prep.errors import DataError

_WORDS = {"train": "train", "validation": "dev, val or testa", "test": "test"}
_NAMES = {
    "train": r"train(ing)?",
    "validation": r"dev(el(op(ment)?)?)?|val(id(at(e|ion|ing))?)?|testa",
    "test": r"test(b|ing)?",
}
_AS_WORDS = {part: rf"(?<![a-z])({names})(?![a-z])" for part, names in _NAMES.items()} | {
    "train": rf"{_NAMES['train']}(?![a-z])"  # also at the end of a word, as in engtrain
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
    for part in _NAMES:
        named = _named(part, visible, chosen.get("train"))
        named = [path for path in named if path.name in usual] or named
        named = [path for path in named if len(parts_in(path.name)) < 2] or named  # train_dev.tsv
        if not named:
            raise DataError(f"{folder}: has no {part} file; its name must hold {_WORDS[part]}")
        if len(named) > 1:
            names = " and ".join(path.name for path in named[:2])
            raise DataError(f"{folder}: {names} could each be the {part} file; move one away")
        if named[0] in chosen.values():
            raise DataError(f"{named[0]}: its name fits two parts; rename it")
        chosen[part] = named[0]
    return chosen


def _named(part: str, files: Sequence[Path], train: Path | None) -> list[Path]:
    """The files whose names hold the part's as a word, or else run it into other words."""
    if named := [path for path in files if part in parts_in(path.name)]:
        return named
    if train is None:
        return [path for path in files if "train" in path.name.lower()]
    # Beside engtrain.bio, engtest.bio is the test file, though latest.txt is none.
    before, *_, after = map(re.escape, re.split(r"train(?:ing)?", train.name.lower()))
    return [p for p in files if re.fullmatch(f"{before}({_NAMES[part]}){after}", p.name.lower())]


def parts_in(name: str) -> list[str]:
    """The parts that a file's name mentions."""
    return [part for part, word in _AS_WORDS.items() if re.search(word, name.lower())]
