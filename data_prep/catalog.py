"""The data sets that papertune knows, and where they are kept."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from data_prep.errors import DataError


@dataclass(frozen=True)
class DataSet:
    """`files` gives each file's `origin` and `sha256`; a set without any has `instructions`."""

    name: str
    description: str
    credit: str
    licence: str
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    instructions: str = ""

    @property
    def folder(self) -> Path:
        return data_home() / self.name

    @property
    def is_present(self) -> bool:
        if self.files:
            return all((self.folder / name).is_file() for name in self.files)
        return self.folder.is_dir() and any(self.folder.iterdir())


def data_home() -> Path:
    named = os.environ.get("PAPERTUNE_DATA")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("papertune")


def catalog() -> dict[str, DataSet]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return {name: DataSet(name, **entry) for name, entry in tomllib.loads(text).items()}


def locate(given: str, names: Mapping[str, str]) -> Path:
    """A path that exists, or else one of `names`, which map to paths under the data folder."""
    path = Path(given).expanduser()
    if given and os.path.exists(path):  # noqa: PTH110 (Path.exists raises for too long a name)
        return path
    if given not in names:
        raise DataError(f"{given}: no such file or folder, and not one of {', '.join(names)}")
    path = data_home() / names[given]
    if not path.exists():
        data_set = Path(names[given]).parts[0]
        raise DataError(f"{path} is missing. To get it, run: papertune data fetch {data_set}")
    return path


def data_name(given: str) -> str:
    """What to call the data that a flag names: its file or folder, without extensions."""
    name = Path(given).name.strip(".") or Path(given).resolve().name
    return re.sub(r"(\.[a-z]\w*)+$", "", name, flags=re.IGNORECASE)
