"""Writing everything that is derived from an experiment's findings."""

import json
from pathlib import Path

from papertune.experiment.report.appendix import appendix_latex, caveats, descriptions, introduction
from papertune.experiment.report.cell_reports import MOST_IN_FULL, write_cell_reports
from papertune.experiment.report.figures import ranks_picture, sensitivity_pictures
from papertune.experiment.report.findings import Findings
from papertune.experiment.report.summary import summarise
from papertune.experiment.report.tables import (
    ablation_sheet,
    main_sheet,
    ranks_sheet,
    sensitivity_sheet,
)
from papertune.experiment.report.wording import progress_sentence
from papertune.report.figures.picture import drawing
from papertune.report.files import write_exhibits
from papertune.report.page.html import Section, render_page
from papertune.store.files import write_whole


def write_derived(findings: Findings, folder: Path) -> Path:
    """Returns the page's path."""
    begun = [result.cell for result in findings.results if result.details]
    write_cell_reports(folder, begun, is_brief=len(findings.results) > MOST_IN_FULL)
    write_whole(folder / "summary.json", json.dumps(summarise(findings), indent=2) + "\n")
    write_whole(folder / "appendix.tex", appendix_latex(findings))
    sections = _sections(findings)
    write_exhibits(folder, sections)
    page = render_page(
        "experiment.html",
        sections,
        findings.notes,
        package="papertune.experiment.report",
        findings=findings,
        progress=progress_sentence(findings),
        introduction=introduction(findings),
        caveats=caveats(findings),
        descriptions=descriptions(findings),
    )
    write_whole(folder / "report.html", page)
    return folder / "report.html"


def _sections(findings: Findings) -> list[Section]:
    sections = [Section("Results", [main_sheet(findings)])]
    with drawing():
        if (sheet := ranks_sheet(findings)) and (picture := ranks_picture(findings)):
            sections.append(Section("Across data sets", [sheet], [picture]))
        if sheet := ablation_sheet(findings):
            sections.append(Section("Ablations", [sheet]))
        if found := findings.sensitivities:
            sheets = [sensitivity_sheet(findings, each) for each in found]
            pictures = [p for each in found for p in sensitivity_pictures(findings, each)]
            sections.append(Section("Sensitivity", sheets, pictures))
    return sections
