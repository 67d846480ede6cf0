"""The files and folders that no trial gets a copy of, whatever their size."""

from collections.abc import Collection
from pathlib import Path

DATA_FOLDERS = ("data", "datasets")
BYTECODE = "__pycache__"
MARKS = ("manifest.json", "trials.jsonl", "pyvenv.cfg", "conda-meta")
"""The entries that `is_environment_or_run` goes by."""

_TOOLS = (".git", ".hg", ".svn", ".dvc", ".tox", ".nox", ".pixi", "node_modules", "site-packages")
_TOOL_CACHES = (".mypy_cache", ".ruff_cache", ".pytest_cache", ".hypothesis")
_SYSTEM = (
    *("bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "nix"),
    *("proc", "run", "sbin", "snap", "sys", "System", "Library"),
)


def is_data_folder(path: Path) -> bool:
    return path.name in DATA_FOLDERS and path.is_dir()


def belongs_to_a_tool(path: Path) -> bool:
    """By its name. The hidden folders of the user's home hold settings, keys and model caches."""
    name = path.name
    if name.startswith(".") and path.parent == Path.home().resolve():
        return True
    return name in _TOOLS or name in _TOOL_CACHES or (name in _SYSTEM and len(path.parts) == 2)


def is_environment_or_run(names: Collection[str]) -> bool:
    """Whether a folder with these entries is a virtual environment, or a run folder."""
    is_run = "manifest.json" in names and "trials.jsonl" in names
    return is_run or "pyvenv.cfg" in names or "conda-meta" in names
