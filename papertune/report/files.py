"""Writing everything that is derived from a run's manifest and records."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path

from papertune.report.appendix import appendix_latex
from papertune.report.attached import left_out_if_malformed
from papertune.report.budget_figures import history_picture, tuning_curve_picture
from papertune.report.class_figures import class_pictures
from papertune.report.classes import class_sheet, confusions
from papertune.report.declared_figures import line_plot, strip_plot, trace_plot
from papertune.report.effects import effects_sheet
from papertune.report.finalists import finalists_sheet
from papertune.report.formats import csv_text, markdown_text, to_csv, to_markdown
from papertune.report.front import front_sheet
from papertune.report.front_figure import front_picture
from papertune.report.importance import importance_sheet
from papertune.report.latex import figure_latex, to_latex
from papertune.report.notices import outdated_model
from papertune.report.overview import (
    compute_sheet,
    declared_sheets,
    leaders_sheet,
    space_sheet,
)
from papertune.report.page import Section, page_html
from papertune.report.parameter_figures import importance_picture, parallel_picture
from papertune.report.picture import Picture, drawing
from papertune.report.redaction import for_publication
from papertune.report.search_figures import effects, heat_maps, learning_curves
from papertune.report.sheet import Sheet
from papertune.report.snapshot import Snapshot
from papertune.report.stopping import stopping_sheets
from papertune.report.summary import summarise, trial_rows
from papertune.report.winners import winners_sheet
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.exhibits import ClassReport, LinePlot, StripPlot, TracePlot
from papertune.spec.spaces.params import file_name
from papertune.store.events import Events
from papertune.store.files import write_whole
from papertune.store.labels import TrialLabels
from papertune.store.models import mark_outdated

_LEADERS = 10
_INDEX = ".written"


def write_derived(snapshot: Snapshot) -> Path:
    """Write the summary, tables, figures, events and page, and return the page's path.

    The files for programs keep the parameters' paths whole. Those for readers shorten every path.
    """
    root = snapshot.folder.path
    write_whole(root / "summary.json", json.dumps(summarise(snapshot), indent=2) + "\n")
    for group in snapshot.plan.groups:
        mark_outdated(snapshot.folder, group.name, outdated_model(snapshot, group))
    write_whole(root / "trials.csv", csv_text(trial_rows(snapshot)))
    records = snapshot.records.values()
    Events(snapshot.folder, TrialLabels(snapshot.manifest, records)).restore_missing(records)
    if strategy_of(snapshot.manifest).draws:
        from papertune.search.optuna_export import write_studies

        write_studies(root / "optuna.db", snapshot.plan.groups)

    public = for_publication(snapshot)
    write_whole(root / "appendix.tex", appendix_latex(public))
    sections = _sections(public)
    write_sheets(root / "tables", [sheet for each in sections for sheet in each.sheets])
    write_pictures(root / "figures", [picture for each in sections for picture in each.pictures])
    write_whole(root / "report.html", page_html(public, sections))
    return root / "report.html"


def write_sheets(folder: Path, sheets: Sequence[Sheet]) -> None:
    formats: dict[str, Callable[[Sheet], str]] = {
        "md": to_markdown,
        "tex": partial(to_latex, source=folder.parent),
        "csv": to_csv,
    }
    files: dict[str, str | bytes] = {}
    for name, sheet in zip(_distinct(sheet.name for sheet in sheets), sheets, strict=True):
        named = replace(sheet, name=name)  # so that its label is its own too
        files |= {f"{name}.{end}": write(named) for end, write in formats.items()}
    _replace_files(folder, files)


def write_pictures(folder: Path, pictures: Sequence[Picture]) -> None:
    files: dict[str, str | bytes] = {}
    for name, picture in zip(_distinct(each.name for each in pictures), pictures, strict=True):
        files |= {
            f"{name}.png": picture.png,
            f"{name}.pdf": picture.pdf,
            f"{name}.tex": figure_latex(
                name, picture.caption, folder.parent, is_wide=picture.is_wide
            ),
            f"{name}.md": f"![]({name}.png)\n\n{markdown_text(picture.caption)}\n",
        }
    _replace_files(folder, files)


def _distinct(names: Iterable[str]) -> list[str]:
    """File names. Where a user's exhibit is called like one of ours, the later gets a number."""
    taken: list[str] = []
    for name in map(file_name, names):
        numbered = (f"{name}-{number}" for number in count(2))
        taken.append(next(each for each in chain([name], numbered) if each not in taken))
    return taken


def _sections(snapshot: Snapshot) -> list[Section]:
    """A user's exhibits come first, so that they keep their names."""
    with drawing():
        class_sheets, class_plots = _class_reports(snapshot)
        results = [*filter(None, [winners_sheet(snapshot)]), *declared_sheets(snapshot)]
        plots = _declared_pictures(snapshot)
        sections = [Section("Results", [*results, *class_sheets], [*plots, *class_plots])]
        for group in snapshot.plan.groups:
            sheets, pictures = _group_sheets(snapshot, group), _group_pictures(snapshot, group)
            sections.append(Section(snapshot.titled("Search", group), sheets, pictures))
    budget = [space_sheet(snapshot), compute_sheet(snapshot), *stopping_sheets(snapshot)]
    return [*sections, Section("Space and compute", budget)]


def _group_sheets(snapshot: Snapshot, group: Group) -> list[Sheet]:
    sheets = [front_sheet(snapshot, group), finalists_sheet(snapshot, group)]
    sheets.append(leaders_sheet(snapshot, group, _LEADERS))
    sheets += [importance_sheet(snapshot, group), effects_sheet(snapshot, group)]
    return list(filter(None, sheets))


def _group_pictures(snapshot: Snapshot, group: Group) -> list[Picture]:
    kinds = [front_picture, tuning_curve_picture, history_picture, learning_curves]
    if strategy_of(snapshot.manifest).draws:
        kinds += [importance_picture, parallel_picture]
    else:
        kinds += [effects, heat_maps]
    return list(filter(None, (draw(snapshot, group) for draw in kinds)))


def _declared_pictures(snapshot: Snapshot) -> list[Picture]:
    pictures = []
    for exhibit in snapshot.manifest.exhibits:
        with left_out_if_malformed(exhibit, snapshot.problems):
            if isinstance(exhibit, LinePlot):
                pictures.append(line_plot(exhibit, snapshot))
            elif isinstance(exhibit, TracePlot):
                pictures.append(trace_plot(exhibit, snapshot))
            elif isinstance(exhibit, StripPlot):
                pictures.append(strip_plot(exhibit, snapshot))
    return list(filter(None, pictures))


def _class_reports(snapshot: Snapshot) -> tuple[list[Sheet], list[Picture]]:
    sheets, pictures = [], []
    for exhibit in snapshot.manifest.exhibits:
        if isinstance(exhibit, ClassReport):
            with left_out_if_malformed(exhibit, snapshot.problems):
                for matrix in confusions(exhibit, snapshot):
                    sheet = class_sheet(matrix)
                    pictures += class_pictures(matrix)
                    sheets.append(sheet)
    return sheets, pictures


def written_in(folder: Path) -> set[str]:
    """The names of the files that the last report wrote among its tables, or its figures."""
    index = folder / _INDEX
    return set(index.read_text().split()) if index.exists() else set()


def _replace_files(folder: Path, files: dict[str, str | bytes]) -> None:
    """Write the files, and delete those that an earlier report made and this one does not."""
    earlier = written_in(folder)
    for name, content in files.items():
        write_whole(folder / name, content)
    for name in earlier - set(files):
        (folder / Path(name).name).unlink(missing_ok=True)
    write_whole(folder / _INDEX, "\n".join(files) + "\n")
