"""Draw the picture that heads each study's page: `python docs/results/draw.py`.

Every number is read from a table on that page, which a test checks against the records.
"""

import re
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

HERE = Path(__file__).parent
OURS, PUBLISHED = "#0072B2", "#999999"


class Bar(NamedTuple):
    """A cell of a table, by its row from 0 and its column's heading."""

    label: str
    table: str
    row: int
    column: str


ESN, WHOLE = "sentence error (%): ", "whole corpus, sentence error (%): "
F1 = "test entity F1 (%)"

PICTURES = {
    "esn": (
        "sentence error on corpus-462 (%); lower is better",
        [
            Bar("ours: best recipe, localist input", "esn-best/whole-corpus", 1, WHOLE + "ours"),
            Bar("θRARes, localist input", "esn-best/whole-corpus", 1, WHOLE + "θRARes"),
            Bar("ours: mode final, searched", "esn-search/confirmed-roles", 4, ESN + "ours"),
            Bar("ours: scl, searched", "esn-search/confirmed-roles", 0, ESN + "ours"),
            Bar("ours: scl, the thesis's parameters", "esn-search/confirmed-roles", 1, ESN + "ours"),
            Bar("the thesis: scl", "esn-search/confirmed-roles", 1, ESN + "thesis"),
        ],
    ),
}
"""By page: the axis's label, and the bars from the top. A label that starts with "ours" is blue."""


def score_of(bar: Bar, page: str) -> tuple[float, float | None]:
    """The cell's mean, and its standard deviation if it has one."""
    table = page.split(f"<!-- {bar.table} -->")[1].split("<!-- end -->")[0]
    lines = [line.strip("|") for line in table.splitlines() if line.startswith("|")]
    headings, _, *rows = [[cell.strip() for cell in line.split("|")] for line in lines]
    mean, *sd = re.findall(r"\d+\.\d+", rows[bar.row][headings.index(bar.column)])
    return float(mean), float(sd[0]) if sd else None


def draw(study: str, measure: str, bars: list[Bar]) -> None:
    page = (HERE / f"{study}.md").read_text("utf-8")
    figure = Figure(figsize=(7, 0.7 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for bar in bars:
        mean, sd = score_of(bar, page)
        colour = OURS if bar.label.startswith("ours") else PUBLISHED
        drawn = axes.barh(bar.label, mean, xerr=sd, height=0.65, color=colour)
        axes.bar_label(drawn, [f"{mean:.2f}"], padding=4)
    axes.set_xlabel(measure)
    axes.invert_yaxis()
    axes.margins(x=0.13)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(HERE / f"{study}.png", dpi=110)


if __name__ == "__main__":
    for study, (measure, bars) in PICTURES.items():
        draw(study, measure, bars)
