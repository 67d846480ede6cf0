"""papertune data list | fetch NAME"""

from collections.abc import Sequence

import tyro
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

import papertune
from data_prep.catalog import catalog, data_home
from tune_jobs.bad_input import reading_input


def list_sets() -> None:
    """List the data sets, with their credit and licence."""
    print(f"Data folder: {data_home()} (set PAPERTUNE_DATA to change it)")
    for name, data_set in catalog().items():
        absent = "not fetched" if data_set.files else "no download; fetch gives instructions"
        print(f"\n{name} ({'present' if data_set.is_present else absent})")
        print(f"  {data_set.description}\n  By: {data_set.credit}\n  Licence: {data_set.licence}")


@reading_input()
def fetch(name: str, /) -> None:
    """Download a data set into $PAPERTUNE_DATA, and check each file's SHA-256.

    Args:
        name: One of those that `papertune data list` shows.
    """
    from data_prep import download

    known = catalog()
    if name not in known:
        raise papertune.InputError(f"unknown data set {name!r}. Choose from: {', '.join(known)}")
    data_set = known[name]
    print(f"{name}: {data_set.description}\nBy: {data_set.credit}\nLicence: {data_set.licence}")
    if not data_set.files:
        print(data_set.instructions.format(folder=data_set.folder))
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns) as progress:
        fetched = download.fetch(data_set, lambda file: _Bar(progress, file))
    print(f"Downloaded {len(fetched)} of {len(data_set.files)} files; all are in {data_set.folder}")


class _Bar:
    """One of rich's bars, with the methods that pooch calls."""

    def __init__(self, progress: Progress, file: str) -> None:
        self.total = 0
        self._progress, self._task = progress, progress.add_task(file, total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.stop_task(self._task)


def main(arguments: Sequence[str], program: str) -> None:
    commands = {"list": list_sets, "fetch": fetch}
    tyro.extras.subcommand_cli_from_dict(commands, args=arguments, prog=program)  # type: ignore[arg-type]
