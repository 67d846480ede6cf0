"""The DSTC2 text's tables. `python analysis/dstc_tables.py RUN` rebuilds them."""

import sys
from collections.abc import Mapping, Sequence

from analysis import rebuild
from analysis.literature import published, section
from analysis.state_scores import State
from papertune import Exhibit, Facts, Table

_TASK = ["input", "history", "heads"]
_SIZES = ["embedding_dim", "hidden_dim"]
_PARTS = ["train", "val", "test"]


def exhibits(split: str | None) -> list[Exhibit]:
    """`split` is "text" or "official" if the data is the whole of that one."""
    others = [
        "The published figures are for the same split. Ours reads one recognition hypothesis."
    ]
    return [
        Table(
            "accuracy",
            "The winners: the share of turns with the whole triple right",
            of=["confirm"],
            rows=[*_TASK, *_SIZES],
            rank_within=["input"],
            values=[f"{part}_accuracy" for part in _PARTS],
            quoted=published("dstc", "official", own="") if split == "official" else [],
            deviations=others if split == "official" else [],
        ),
        Table(
            "text",
            "The text's setting",
            of=["text"],
            rows=["history", *_SIZES],
            values=[*(f"{part}_dialogue_accuracy" for part in _PARTS), "test_accuracy"],
            published=published("dstc", "text", own="text") if split == "text" else [],
            deviations=[
                "The text averages over dialogues, and reads its scores after 8 epochs. Ours are "
                "those of the best validation epoch."
            ],
        ),
        Table(
            "slots",
            "Test accuracy of each slot",
            of=["confirm", "text"],
            rows=["setting", *_TASK],
            values=[f"test_{name}_accuracy" for name in ("food", "area", "pricerange", "partial")],
        ),
        Table(
            "heads",
            "One joint head against a head for each slot",
            of=["heads"],
            rows=["history", *_SIZES, "heads"],
            rank_within=["history"],
            values=["val_accuracy", "test_accuracy", "val_unseen_accuracy", "test_unseen_accuracy"],
            deviations=["A joint head cannot answer a triple that training lacks."],
        ),
        Table(
            "gap",
            "The gap between training and validation, by size",
            of=["sizes"],
            rows=["history", *_SIZES],
            values=["train_accuracy", "val_accuracy", "gap"],
            deviations=["At the best validation epoch."],
        ),
    ]


def best_exhibits(split: str | None) -> list[Exhibit]:
    """The tables of the candidate tracker."""
    is_official = split == "official"
    challenge = "The challenge scores 9,689 of the 9,890 test turns; the others score them all."
    return [
        Table(
            "accuracy",
            "The winners: the share of turns with the whole triple right",
            of=["confirm"],
            rows=["input"],
            rank_within=["input"],
            values=["val_accuracy", "test_accuracy"],
            published=published("dstc", "nbest", own="") if is_official else [],
            quoted=published("dstc", "nbest-others", own="") if is_official else [],
            deviations=[challenge] if is_official else [],
        ),
        Table(
            "slots",
            "Test accuracy of each slot",
            of=["confirm"],
            rows=["input"],
            rank_within=["input"],
            values=[f"test_{name}_accuracy" for name in ("food", "area", "pricerange", "unseen")],
        ),
    ]


def label_table(
    states: Mapping[str, Sequence[State]], slots: Sequence[str], split: str | None
) -> Facts:
    """`states` has each part's, turn by turn."""
    views = {"triples": slice(None)} | {slot: slice(at, at + 1) for at, slot in enumerate(slots)}
    rows: list[list[str | int | float | None]] = []
    for part, own in states.items():
        counts: list[int] = []
        for view in views.values():
            distinct = {state[view] for state in own}
            counts += [len(distinct), len(distinct - {state[view] for state in states["train"]})]
        trained = set(states["train"])
        unseen = 100 * sum(state not in trained for state in own) / len(own)
        rows.append([part, len(own), *counts, unseen])
    if split == "text":
        theirs = [count for pair in section("dstc", "labels").values() for count in pair]
        rows.insert(2, ["validation, in the text", None, *theirs, None])
    headings = [heading for name in views for heading in (name, f"unseen {name}")]
    return Facts(
        "labels",
        "Distinct labels, and those that training lacks",
        columns=["part", "turns", *headings, "turns with an unseen triple (%)"],
        rows=rows,
    )


if __name__ == "__main__":
    sys.exit(rebuild.main("dstc"))
