"""`papertune compare`: several runs' winners, and whether they differ by more than seeds do."""

import json
from pathlib import Path

from papertune.console import make_console
from papertune.report.findings.comparison import Comparison, Contender
from papertune.report.formats.summary import summarise_comparison
from papertune.report.paths import ShortPaths
from papertune.report.redaction import for_publication
from papertune.report.tables.comparison import pairs_sheet, runs_sheet
from papertune.report.terminal import print_sheets
from papertune.results import open_run
from papertune.spec.errors import InputError
from papertune.store.files import write_whole
from papertune.store.folder import Folder

_MOST_WITHOUT_HINT = 3  # runs. Which data a program's arguments name cannot always be seen
_EXPORTS = {
    "tables": [f"{name}.{end}" for name in ("runs", "pairs") for end in ("md", "tex", "csv")],
    "figures": [f"runs.{end}" for end in ("png", "pdf", "md", "tex")],
}


def compare(
    runs: list[Path],
    /,
    out: Path = Path("runs/comparison"),
    metric: str | None = None,
    group: str | None = None,
) -> None:
    """Compare the winners of several runs, on their test score where they have one.

    Args:
        runs: Two or more run folders.
        out: Where the tables, the figure and summary.json go.
        metric: What to compare on. By default the first test score that all the runs have.
        group: Whose winner stands for each run. By default the one with the best search score.
    """
    from papertune.report.figures.comparison import comparison_picture
    from papertune.report.figures.picture import drawing
    from papertune.report.files import write_pictures, write_sheets

    if len({path.resolve() for path in runs}) < max(2, len(runs)):
        raise InputError("compare takes two or more different run folders")
    if Folder(out).manifest.exists():
        raise InputError(f"--out {out} is a run folder, whose own results would be overwritten")
    _check_is_free(out)
    shorten = ShortPaths(map(str, runs))
    comparison = Comparison([_contender(path, group, shorten) for path in runs], metric)
    sheets = [runs_sheet(comparison), pairs_sheet(comparison)]
    write_whole(out / "summary.json", json.dumps(summarise_comparison(comparison), indent=2) + "\n")
    write_sheets(out / "tables", sheets)
    with drawing():
        write_pictures(out / "figures", [comparison_picture(comparison)])
    console = make_console()
    print_sheets(console, sheets, said_last=comparison.notes())
    if comparison.has_other_data or len(runs) > _MOST_WITHOUT_HINT:
        console.print(
            "\nThese tests mean something only for runs that were scored on the same data. "
            "For methods on several data sets, use `papertune experiment`."
        )
    console.print(f"\nTables, the figure and summary.json: {out}")


def _check_is_free(out: Path) -> None:
    """Of the files that a comparison writes, only an earlier comparison's may be there."""
    from papertune.report.files import written_in

    theirs = [] if _is_a_comparison(out / "summary.json") else [out / "summary.json"]
    for kind, names in _EXPORTS.items():
        folder = out / kind
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"--out {out}: {nearest} is a file, where a folder is needed")
        theirs += [folder / name for name in names if name not in written_in(folder)]
    if found := [str(path) for path in theirs if path.exists()]:
        raise InputError(
            f"--out {out} holds {', '.join(found)}, which no comparison wrote and this one would "
            "overwrite. Choose another folder"
        )


def _is_a_comparison(summary: Path) -> bool:
    try:
        return {"metric", "on", "runs", "pairs", "warnings"} == set(
            json.loads(summary.read_bytes())
        )
    except (OSError, ValueError, TypeError):
        return False


def _contender(path: Path, group: str | None, shorten: ShortPaths) -> Contender:
    run = open_run(path)
    chosen = run._group(group)
    if not chosen.ranking:
        raise InputError(f"{path}: no configuration of {chosen.name} has completed")
    place = next(at for at, each in enumerate(run._plan.groups) if each is chosen)
    best = run._shown.plan.groups[place].ranking[0].params
    return Contender(shorten(str(path)), for_publication(run._findings).groups[place], path, best)
