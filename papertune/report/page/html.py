"""The page's text, tables and figures."""

import base64
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from papertune.report.figures.picture import Picture
from papertune.report.findings.run import Findings
from papertune.report.formats.answers import answers
from papertune.report.page.explorer import explorer_data
from papertune.report.tables.sheet import Sheet
from papertune.report.wording import file_names

_PACKAGE = "papertune.report.page"
_MOST_ERRORS = 10


@dataclass(frozen=True)
class Section:
    heading: str
    sheets: Sequence[Sheet]
    pictures: Sequence[Picture] = ()


class Notes:
    """Says each note once. One that recurs gets a number, to which later exhibits point."""

    def __init__(self, sections: Iterable[Section], said_at_the_top: Sequence[str]) -> None:
        self._uses = Counter(
            note
            for section in sections
            for exhibits in (section.sheets, section.pictures)
            for exhibit in exhibits
            for note in exhibit.notes
        )
        self._said_at_the_top = said_at_the_top
        self._numbers: dict[str, int] = {}

    def under(self, notes: Sequence[str]) -> tuple[list[tuple[int | None, str]], list[int]]:
        """The notes that are new, each with its number if it has one; and those of the others."""
        new, earlier = [], []
        for note in notes:
            if note in self._numbers:
                earlier.append(self._numbers[note])
            elif note not in self._said_at_the_top:
                if self._uses[note] > 1:
                    self._numbers[note] = len(self._numbers) + 1
                new.append((self._numbers.get(note), note))
        return new, sorted(earlier)


def page_html(findings: Findings, sections: Sequence[Section], shared_plotly: str = "") -> str:
    """The trials stand after the first section. It holds Plotly, unless it is given its address."""
    snapshot = findings.snapshot
    errors = Counter((record.status, record.cause) for record in snapshot.ended if record.error)
    return render_page(
        "report.html",
        sections,
        snapshot.manifest.notes,
        manifest=snapshot.manifest,
        snapshot=snapshot,
        findings=findings,
        answers=answers,
        errors=errors.most_common(_MOST_ERRORS),
        trials=explorer_data(snapshot),
        shared_plotly=shared_plotly,
        plotly="" if shared_plotly else plotly_script(),
    )


def render_page(
    template: str,
    sections: Sequence[Section],
    said_once: Sequence[str],
    package: str = _PACKAGE,
    **values: Any,
) -> str:
    """One of that package's templates. It says the notes `said_once` itself, not under exhibits."""
    page = _templates(package).get_template(template)
    notes = Notes(sections, said_once)
    return page.render(sections=sections, file_of=_file_of(sections), notes=notes, **values)


@cache
def _templates(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return pages


def _file_of(sections: Sequence[Section]) -> Callable[[Sheet | Picture], str]:
    """The name that an exhibit's files have, in tables/ or in figures/."""
    sheets = [sheet for section in sections for sheet in section.sheets]
    pictures = [picture for section in sections for picture in section.pictures]
    names: dict[int, str] = {}
    for exhibits in (sheets, pictures):
        names |= zip(map(id, exhibits), file_names(each.name for each in exhibits), strict=True)
    return lambda exhibit: names[id(exhibit)]


def plotly_script() -> str:
    """Read from plotly's package, whose Python is not needed and is slow to import."""
    path = metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(path)).read_text(encoding="utf-8")
