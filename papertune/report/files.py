"""Writing everything that is derived from a run's findings."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from papertune.report.figures.declared import class_pictures, declared_pictures
from papertune.report.figures.parameters import (
    effects_picture,
    heat_maps,
    importance_picture,
    parallel_picture,
)
from papertune.report.figures.picture import Picture, drawing
from papertune.report.figures.progress import (
    curves_picture,
    front_picture,
    history_picture,
    tuning_curve_picture,
)
from papertune.report.findings.declared import confusions, made_of_declared
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.marks import LEADERS
from papertune.report.findings.run import Findings
from papertune.report.formats.appendix import appendix_latex
from papertune.report.formats.latex import figure_latex, to_latex
from papertune.report.formats.summary import summarise
from papertune.report.formats.text import csv_text, markdown_text, to_csv, to_markdown
from papertune.report.formats.trials import trial_rows
from papertune.report.page.html import Section, page_html
from papertune.report.redaction import for_publication
from papertune.report.snapshot import Snapshot
from papertune.report.tables.declared import class_sheet, declared_sheets
from papertune.report.tables.group import (
    effects_sheet,
    finalists_sheet,
    front_sheet,
    importance_sheet,
    leaders_sheet,
)
from papertune.report.tables.run import compute_sheet, space_sheet, stopping_sheets, winners_sheet
from papertune.report.tables.sheet import Sheet
from papertune.report.wording import file_names
from papertune.spec.exhibits import ClassReport
from papertune.store.events import Events
from papertune.store.files import write_whole
from papertune.store.labels import TrialLabels
from papertune.store.models import keep_params, mark_outdated

_INDEX = ".written"


def write_derived(findings: Findings, shared_plotly: str = "") -> Path:
    """Write the summary, tables, figures, events and page, and return the page's path.

    The files for programs keep the parameters' paths whole. Those for readers shorten every path.

    Args:
        findings: of a snapshot without secrets.
        shared_plotly: for one of many runs, the address of a script that their pages share. The
            figures of its search, which take most of a report's time, are then left out.
    """
    snapshot, root = findings.snapshot, findings.snapshot.folder.path
    write_whole(root / "summary.json", json.dumps(summarise(findings), indent=2) + "\n")
    for found in findings.groups:
        mark_outdated(snapshot.folder, found.group.name, found.outdated_model)
    keep_params(snapshot.folder, snapshot.manifest.space, snapshot.plan.model_trials)
    write_whole(root / "trials.csv", csv_text(trial_rows(snapshot)))
    records = snapshot.records.values()
    Events(snapshot.folder, TrialLabels(snapshot.manifest, records)).restore_missing(records)
    if snapshot.manifest.draws:
        from papertune.search.optuna_export import write_studies

        write_studies(root / "optuna.db", snapshot.plan.groups)

    public = for_publication(findings)
    write_whole(root / "appendix.tex", appendix_latex(public))
    sections = _sections(public, has_pictures=not shared_plotly)
    write_exhibits(root, sections)
    write_whole(root / "report.html", page_html(public, sections, shared_plotly))
    return root / "report.html"


def write_exhibits(root: Path, sections: Sequence[Section]) -> None:
    write_sheets(root / "tables", [sheet for each in sections for sheet in each.sheets])
    write_pictures(root / "figures", [picture for each in sections for picture in each.pictures])


def write_sheets(folder: Path, sheets: Sequence[Sheet]) -> None:
    files: dict[str, str | bytes] = {}
    for name, sheet in zip(file_names(sheet.name for sheet in sheets), sheets, strict=True):
        files[f"{name}.md"], files[f"{name}.csv"] = to_markdown(sheet), to_csv(sheet)
        files[f"{name}.tex"] = to_latex(replace(sheet, name=name), folder.parent)  # its own label
    _replace_files(folder, files)


def write_pictures(folder: Path, pictures: Sequence[Picture]) -> None:
    files: dict[str, str | bytes] = {}
    for name, each in zip(file_names(each.name for each in pictures), pictures, strict=True):
        files[f"{name}.png"], files[f"{name}.pdf"] = each.png, each.pdf
        files[f"{name}.tex"] = figure_latex(name, each.caption, folder.parent, is_wide=each.is_wide)
        files[f"{name}.md"] = f"![]({name}.png)\n\n{markdown_text(each.caption)}\n"
    _replace_files(folder, files)


def _sections(findings: Findings, *, has_pictures: bool) -> list[Section]:
    """A user's exhibits come first, so that they keep their names."""
    snapshot = findings.snapshot
    with drawing():
        results = [*filter(None, [winners_sheet(findings)]), *declared_sheets(snapshot)]
        plots = declared_pictures(snapshot)
        for tables, pictures in made_of_declared(snapshot, {ClassReport: _class_report}):
            results, plots = results + tables, plots + pictures
        sections = [Section("Results", results, plots)]
        for found in findings.groups:
            sheets = [front_sheet(found), finalists_sheet(found), leaders_sheet(found, LEADERS)]
            sheets += [importance_sheet(found), effects_sheet(found)]
            heading = snapshot.titled("Search", found.group)
            pictures = _group_pictures(found) if has_pictures else []
            sections.append(Section(heading, list(filter(None, sheets)), pictures))
    budget = [space_sheet(snapshot), compute_sheet(snapshot), *stopping_sheets(findings)]
    return [*sections, Section("Space and compute", budget)]


def _group_pictures(found: GroupFindings) -> list[Picture]:
    kinds = [front_picture, tuning_curve_picture, history_picture, curves_picture]
    if found.snapshot.manifest.draws:
        kinds += [importance_picture, parallel_picture]
    else:
        kinds += [effects_picture, heat_maps]
    return list(filter(None, (draw(found) for draw in kinds)))


def _class_report(report: ClassReport, snapshot: Snapshot) -> tuple[list[Sheet], list[Picture]]:
    matrices = list(confusions(report, snapshot))
    return list(map(class_sheet, matrices)), [p for each in matrices for p in class_pictures(each)]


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
