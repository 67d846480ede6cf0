"""The CoNLL-2003 text's tables. `python analysis/conll_tables.py RUN` rebuilds them."""

import sys
from collections.abc import Mapping, Sequence

from analysis import rebuild
from analysis.literature import published, section
from papertune import ClassReport, Exhibit, Facts, StripPlot, Table
from search_spaces.conll import FACTORS

_SCORES = ["val_entity_f1", "test_entity_f1", "test_macro_f1", "test_accuracy"]
_DEVIATIONS = [
    "The text has GoogleNews vectors of 300 dimensions. Its macro F1 counts at 100 a tenth tag "
    "that a parsing fault made. It gives no entity F1."
]


def exhibits(tags: Sequence[str], is_conll_2003: bool) -> list[Exhibit]:
    theirs = published("conll", "smote", own="text") if is_conll_2003 else []
    tables: list[Exhibit] = [
        Table(
            "test-scores",
            "The winners on the test sentences",
            of=["confirm"],
            rows=["case_features", "hidden", *FACTORS],
            rank_within=["case_features"],
            values=_SCORES,
        )
    ]
    for factor in FACTORS:
        compared = theirs if factor == "balance" else []
        tables += [
            Table(
                factor,
                f"The plain network, by {factor}",
                of=[factor],
                rows=[factor],
                values=_SCORES,
                published=compared,
                deviations=_DEVIATIONS if compared else [],
            ),
            Table(
                f"{factor}-by-tag",
                f"Test F1 of each tag, by {factor}",
                of=[factor],
                rows=[factor],
                values=[f"test_f1_{tag}" for tag in tags],
            ),
        ]
    return [
        *tables,
        StripPlot(
            "grid",
            "Every configuration against its balancing",
            x=["case_features", "balance"],
            value="val_entity_f1",
            colour="activation",
        ),
        ClassReport("tags", "The winner by tag, on test", of=["confirm"], attachment="confusion"),
    ]


def best_table(is_conll_2003: bool) -> Table:
    return Table(
        "test-f1",
        "The tagger on a pretrained encoder, on the test sentences",
        of=["confirm"],
        rows=["setting"],
        values=["val_entity_f1", "test_entity_f1"],
        published=published("conll", "compared", own="text") if is_conll_2003 else [],
    )


def shapes_table(
    sizes: Mapping[str, Sequence[int]], *, dimensions: int, tags: int, is_conll_2003: bool
) -> Facts:
    """`sizes` has each part's sentences, windows and entities."""
    theirs = section("conll", "shapes")
    columns = ["part", "sentences", "windows", "entities", "features in 3 words", "tags"]
    rows: list[list[str | int]] = [[part, *n, 3 * dimensions, tags] for part, n in sizes.items()]
    if not is_conll_2003:
        return Facts("shapes", "Data shapes", columns=columns, rows=rows)
    return Facts(
        "shapes",
        "Data shapes",
        columns=[*columns, "text's windows", "text's features", "text's tags"],
        rows=[[*r, theirs["windows"][r[0]], theirs["features"], theirs["tags"]] for r in rows],
        deviations=["The text counts -DOCSTART- lines as windows, and swaps validation and test."],
    )


def smote_table(
    tags: Sequence[str], whole: Sequence[int], before: Sequence[int], after: Sequence[int]
) -> Facts:
    return Facts(
        "smote",
        "Training windows of each tag, before and after SMOTE",
        columns=["tag", "training set", "one chunk, before", "one chunk, after"],
        rows=[
            *zip(tags, whole, before, after, strict=True),
            ("all", *map(sum, (whole, before, after))),
        ],
    )


if __name__ == "__main__":
    sys.exit(rebuild.main("conll"))
