"""The folder in which an experiment file's paths start."""

from os.path import exists  # an argument may be too long for pathlib
from pathlib import Path

from papertune.experiment.file.programs import command_in
from papertune.experiment.file.table import Table


def start_folder(file: Path, top: Table) -> Path:
    """The file's own, if it has as many of the scripts and data that it names as this one has."""
    words = [str(value) for dataset in top.tables("datasets") for value in dataset.items.values()]
    for method in top.tables("methods"):
        words += command_in(method) if method.written("command") else []
        words.append(method.get("job", str, "").rpartition(":")[0])
    names = {word for word in words if word.strip("./") and not word.startswith("/")}

    def found_in(folder: Path) -> int:
        """A name may be a module's."""
        forms = ((name, f"{name.replace('.', '/')}.py") for name in names)
        return sum(any(exists(folder / each) for each in both) for both in forms)  # noqa: PTH110

    return file.parent if found_in(file.parent) >= max(1, found_in(Path())) else Path()
