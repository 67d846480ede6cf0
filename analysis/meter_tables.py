"""The meter paper's tables and figures. `python analysis/meter_tables.py RUN` rebuilds them."""

import sys
from collections.abc import Mapping

from analysis import rebuild
from analysis.literature import published
from papertune import ClassReport, Exhibit, Published, StripPlot, Table
from search_spaces.meter import EPOCHS, PAPER_BATCH

_NETWORK = ["cell", "layers", "size"]
_PROTOCOL = (
    f"The paper trains every cell for {EPOCHS} epochs in batches of {PAPER_BATCH}, with "
    "annealing=false and pooling=last."
)
_BY_METER = ClassReport(
    "meters", "The winner by meter, on test", of=["confirm"], attachment="confusion"
)


def exhibits(language: str, known_as: str | None, *, verses: int, epochs: int) -> list[Exhibit]:
    """`known_as` names the published data set that the verses are the whole of, if there is one."""
    arabic = language == "arabic"
    task = ["trimming"] if arabic else []
    representation = [*task, "diacritics", "encoding"] if arabic else ["encoding"]
    same_data, other_data = _literature(language, known_as, {})
    deviations = [f"This run has {verses:,} verses and {epochs} epochs.", _PROTOCOL]
    if arabic:
        deviations.append("Its APCD has 1.7 million verses, in 16 meters or, trimmed, 11.")
    if known_as == "metrec":
        deviations.append("Al-shaibani et al. use MetRec without diacritics, in a 5-layer Bi-GRU.")
    return [
        Table(
            "test-accuracy",
            "The winners on the test verses, beside published figures",
            of=["confirm"],
            rows=[*representation, *_NETWORK, "batch_size", "annealing", "pooling"],
            rank_within=task,
            values=["test_accuracy", "test_macro_f1"],
            published=same_data,
            quoted=other_data,
            deviations=deviations,
        ),
        Table(
            "best-per-representation",
            "The best network for each data representation",
            rows=representation,
            rank_within=task,
            values=[*_NETWORK, *(["weighting"] if arabic else []), "val_accuracy"],
        ),
        *([] if arabic else [_cell_table(known_as)]),
        StripPlot(
            "accuracy-by-representation",
            "Every configuration against its data representation",
            x=representation,
            value="val_accuracy",
            colour="cell",
        ),
        _BY_METER,
    ]


def _cell_table(known_as: str | None) -> Table:
    """The English grid, as the authors' 2018 report gives it."""
    reported = published("meter", "english-cells", own="2018 report")
    is_their_data = known_as == "english-poems"
    caveat = "Beside ours stand the published accuracies of the authors' 2018 report, on its split."
    return Table(
        "best-per-cell",
        "The best network for each encoding and cell",
        rows=["encoding", "cell"],
        values=["layers", "size", "val_accuracy"],
        quoted=reported if is_their_data else [],
        deviations=[caveat, _PROTOCOL] if is_their_data else [],
    )


def best_exhibits(language: str, known_as: str | None) -> list[Exhibit]:
    """The tables of the network with a convolutional front."""
    arabic = language == "arabic"
    task = ["diacritics", "trimming"] if arabic else []
    same_data, other_data = _literature(language, known_as, {"diacritics": False} if arabic else {})
    return [
        Table(
            "test-accuracy",
            "The winners on the test verses, beside published figures",
            of=["confirm"],
            rows=[*task, "layers", "size"],
            rank_within=task,
            values=[
                "val_accuracy",
                "test_accuracy",
                *(["test_unmarked_accuracy", "test_as_written_accuracy"] if arabic else []),
                "test_macro_f1",
            ],
            published=same_data,
            quoted=other_data,
        ),
        _BY_METER,
    ]


def factor_table(*, epochs: int) -> Table:
    return Table(
        "factors",
        "One factor at a time, from the Bi-LSTM of 4 × 50",
        of=["factors"],
        rows=["diacritics", "encoding", "cell", "weighting"],
        values=["val_accuracy", "test_accuracy", "test_macro_f1"],
        deviations=[
            f"Each network trains for {epochs} epochs, and is scored at its best on validation.",
            "Two-hot differs from one-hot only with diacritics, so it is tried with them.",
        ],
    )


def _literature(
    language: str, known_as: str | None, on_metrec: Mapping[str, bool]
) -> tuple[list[Published], list[Published]]:
    """The figures for the same data, and those for other data.

    Args:
        on_metrec: the condition under which ours is compared with MetRec's published figure.
    """
    papers = published("meter", language, own="paper")
    if known_as == "english-poems":
        return papers, []
    same_data = published("meter", "metrec", own="", **on_metrec) if known_as == "metrec" else []
    return same_data, papers


if __name__ == "__main__":
    sys.exit(rebuild.main("meter"))
