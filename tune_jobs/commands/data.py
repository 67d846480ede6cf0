"""papertune data list | fetch NAME"""

from functools import cache, partial

from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

import papertune
from data_prep.catalog import catalog, data_home


def list_sets() -> None:
    """List the data sets, with their credit and licence."""
    print(f"Data folder: {data_home()} (set PAPERTUNE_DATA to change it)")
    for name, data_set in catalog().items():
        absent = "not fetched" if data_set.files else "no download; fetch gives instructions"
        print(f"\n{name} ({'present' if data_set.is_present else absent})")
        print(f"  {data_set.description}\n  By: {data_set.credit}\n  Licence: {data_set.licence}")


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
        bar_of = cache(partial(progress.add_task, total=None))
        fetched = download.fetch(
            data_set,
            lambda file, done, size: progress.update(bar_of(file), completed=done, total=size),
        )
    print(f"Downloaded {len(fetched)} of {len(data_set.files)} files; all are in {data_set.folder}")


data = {"list": list_sets, "fetch": fetch}
