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
    """A cell of a table, by its row from 0 and the source that ends its column's heading."""

    label: str
    table: str
    row: int
    source: str = ""


class Picture(NamedTuple):
    """Bars from the top. The axis shows `measure`, as the tables spell it, and then `remark`."""

    measure: str
    remark: str
    bars: list[Bar]


WHOLE_CORPUS, ESN_SEARCH = "esn-best/whole-corpus", "esn-search/confirmed-roles"
ARABIC, ENGLISH = "meter-metrec/test-accuracy", "meter-english-grid/test-accuracy"
BEST_LIVE = "the challenge's best from live hypotheses"

PICTURES = {
    "esn": Picture(
        "sentence error (%)",
        "on corpus-462; lower is better",
        [
            Bar("ours: best recipe, localist input", WHOLE_CORPUS, 1, "ours"),
            Bar("θRARes: sfl, localist input", WHOLE_CORPUS, 1, "θRARes"),
            Bar("ours: mode final, searched", ESN_SEARCH, 4, "ours"),
            Bar("ours: scl, searched", ESN_SEARCH, 0, "ours"),
            Bar("ours: scl, the thesis's parameters", ESN_SEARCH, 1, "ours"),
            Bar("the thesis: scl", ESN_SEARCH, 1, "thesis"),
        ],
    ),
    "meter": Picture(
        "test accuracy (%)",
        "by verse",
        [
            Bar("ours: Arabic, best recipe", "meter-best-metrec/test-accuracy", 0, "ours"),
            Bar("Al-shaibani et al.: Arabic", ARABIC, 0, "Al-shaibani et al."),
            Bar("ours: Arabic, paper recipe", ARABIC, 0, "ours"),
            Bar("ours: English, best recipe", "meter-best-english/test-accuracy", 0, "ours"),
            Bar("ours: English, paper recipe", ENGLISH, 0, "ours"),
            Bar("the paper: English", ENGLISH, 0, "paper"),
        ],
    ),
    "wnut": Picture(
        "test entity F1 (%)",
        "on WNUT-17",
        [
            Bar("XLM-R large with retrieval", "wnut-best/test-f1", 0, "XLM-R large with retrieval"),
            Bar("BERTweet", "wnut-best/test-f1", 0, "BERTweet"),
            Bar("ours: best recipe", "wnut-best/test-f1", 0, "ours"),
            Bar("Flair", "wnut-best/test-f1", 0, "Flair"),
            Bar("the paper", "wnut-search/test-f1", 0, "paper"),
            Bar("ours: paper recipe, searched", "wnut-search/test-f1", 0, "ours"),
        ],
    ),
    "dstc": Picture(
        "test accuracy (%)",
        "by turn, from recognised speech",
        [
            Bar("ours: best recipe", "dstc-best/accuracy", 0, "ours"),
            Bar("the challenge's best, live hypotheses", "dstc-best/accuracy", 0, BEST_LIVE),
            Bar("GLAD", "dstc-best/accuracy", 0, "GLAD"),
            Bar("Neural Belief Tracker", "dstc-best/accuracy", 0, "Neural Belief Tracker"),
            Bar("ours: paper recipe, one hypothesis", "dstc-official/accuracy", 0, "ours"),
        ],
    ),
    "conll": Picture(
        "test entity F1 (%)",
        "on CoNLL-2003",
        [
            Bar("BERT-base", "conll-best/test-f1", 0, "BERT-base"),
            Bar("ours: best recipe", "conll-best/test-f1", 0, "ours"),
            Bar("BiLSTM-CRF", "conll-best/test-f1", 0, "BiLSTM-CRF"),
            Bar("ours: window network, with case features", "conll-grid/test-scores", 1),
            Bar("ours: window network, word vectors alone", "conll-grid/test-scores", 0),
        ],
    ),
}
"""By page. A bar is blue if its label starts with "ours"."""


def score_of(bar: Bar, measure: str, page: str) -> tuple[float, float | None]:
    """The cell's mean, and its standard deviation if it has one."""
    table = page.split(f"<!-- {bar.table} -->")[1].split("<!-- end -->")[0]
    lines = [line.strip("|") for line in table.splitlines() if line.startswith("|")]
    headings, _, *rows = [[cell.strip() for cell in line.split("|")] for line in lines]
    ending = f"{measure}: {bar.source}" if bar.source else measure
    [column] = [place for place, heading in enumerate(headings) if heading.endswith(ending)]
    mean, *sd = re.findall(r"\d+\.\d+", rows[bar.row][column])
    return float(mean), float(sd[0]) if sd else None


def draw(study: str, picture: Picture) -> None:
    page = (HERE / f"{study}.md").read_text("utf-8")
    figure = Figure(figsize=(7, 0.7 + 0.3 * len(picture.bars)), layout="constrained")
    axes = figure.subplots()
    for bar in picture.bars:
        mean, sd = score_of(bar, picture.measure, page)
        colour = OURS if bar.label.startswith("ours") else PUBLISHED
        drawn = axes.barh(bar.label, mean, xerr=sd, height=0.65, color=colour)
        axes.bar_label(drawn, [f"{mean:.2f}"], padding=4)
    axes.set_xlabel(f"{picture.measure}, {picture.remark}")
    axes.invert_yaxis()
    axes.margins(x=0.13)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(HERE / f"{study}.png", dpi=110)


if __name__ == "__main__":
    for study, picture in PICTURES.items():
        draw(study, picture)
