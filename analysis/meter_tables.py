"""The meter paper's tables and figures. `python analysis/meter_tables.py RUN` rebuilds them."""

import sys

from analysis import rebuild
from analysis.literature import published
from papertune import ClassReport, Exhibit, StripPlot, Table
from search_spaces.meter import EPOCHS, PAPER_BATCH

_NETWORK = ["cell", "layers", "size"]
_PROTOCOL = (
    f"The paper trains every cell for {EPOCHS} epochs in batches of {PAPER_BATCH}, with "
    "annealing=false and pooling=last."
)


def exhibits(language: str, known_as: str | None, *, verses: int, epochs: int) -> list[Exhibit]:
    """`known_as` names the published data set that the verses are the whole of, if there is one."""
    arabic = language == "arabic"
    task = ["trimming"] if arabic else []
    representation = [*task, "diacritics", "encoding"] if arabic else ["encoding"]
    papers = published("meter", language, own="paper")
    compared = {"metrec": published("meter", "metrec", own=""), "english-poems": papers}
    same_data = compared.get(known_as or "", [])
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
            quoted=[figure for figure in papers if figure not in same_data],
            deviations=deviations,
        ),
        Table(
            "best-per-representation",
            "The best network for each data representation",
            rows=representation,
            rank_within=task,
            values=[*_NETWORK, *(["weighting"] if arabic else []), "val_accuracy"],
        ),
        StripPlot(
            "accuracy-by-representation",
            "Every configuration against its data representation",
            x=representation,
            value="val_accuracy",
            colour="cell",
        ),
        ClassReport(
            "meters", "The winner by meter, on test", of=["confirm"], attachment="confusion"
        ),
    ]


if __name__ == "__main__":
    sys.exit(rebuild.main("meter"))
