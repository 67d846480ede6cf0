"""The WNUT-17 paper's tables. `python analysis/wnut_tables.py RUN` rebuilds them."""

import sys
from collections.abc import Mapping

from analysis import rebuild
from analysis.literature import published, section
from papertune import Facts, Table
from search_spaces.wnut import PAPER, Params

_ABLATED = ["training", "syntax", "char_encoder"]
_ADDITIONS = ["annealing", "tune_words", "entity_bonus"]
_SCORES = ["val_entity_f1", "test_entity_f1", "test_surface_f1"]
_DEVIATIONS = [
    "The paper's figures are single runs, with GloVe Twitter 100-d, on the authors' training set: "
    "WNUT-16 and WNUT-17 together. Here that set is without its exact repeats.",
    "The paper has annealing=false, tune_words=true and entity_bonus=0.",
]
_WITHOUT_ENCODER = "The paper has word vectors and no encoder, and also trains on WNUT-16."


def search_table(is_wnut_17: bool) -> Table:
    return Table(
        "test-f1",
        "The winner and the paper's parameters, on the test posts",
        of=["confirm", "paper"],
        rows=["training", "setting", "word_dim", "learning_rate", *_ADDITIONS],
        rank_within=["training"],
        values=_SCORES,
        published=published("wnut", "ablation", own="paper") if is_wnut_17 else [],
        deviations=_DEVIATIONS if is_wnut_17 else [],
    )


def best_table(is_wnut_17: bool) -> Table:
    return Table(
        "test-f1",
        "The tagger on a pretrained encoder, on the test posts",
        of=["confirm"],
        rows=["training"],
        rank_within=["training"],
        values=_SCORES,
        published=published("wnut", "compared", own="paper") if is_wnut_17 else [],
        quoted=published("wnut", "quoted", own="paper") if is_wnut_17 else [],
        deviations=[_WITHOUT_ENCODER] if is_wnut_17 else [],
    )


def ablation_table(is_wnut_17: bool, base: Params) -> Table:
    shared = [f"{n}={v}".lower() for n, v in base.items() if n not in _ABLATED]
    whose = "The paper's parameters" if base == PAPER else "A search's winner"
    return Table(
        "ablation",
        "Feature ablation",
        of=["ablation"],
        rows=_ABLATED,
        rank_within=["training"],
        values=_SCORES,
        published=published("wnut", "ablation", own="paper") if is_wnut_17 else [],
        deviations=[f"{whose}: {', '.join(shared)}.", *(_DEVIATIONS if is_wnut_17 else [])],
    )


def team_table(submissions: Mapping[str, Mapping[str, float]]) -> Facts:
    """`submissions` has our scores of each submission file, by its name."""
    rows = []
    for team, entry in section("wnut", "teams").items():
        ours = submissions.get(entry.get("file"), {})
        figures = [
            figure
            for name in ("entity_f1", "surface_f1")
            for figure in (100 * ours[name] if ours else None, entry.get(name))
        ]
        rows.append([team, "scored from its file" if ours else "quoted", *figures])
    scores = [
        f"{kind} F1, {by} (%)" for kind in ("entity", "surface") for by in ("scored", "published")
    ]
    return Facts(
        "teams", "The teams of the shared task", columns=["team", "source", *scores], rows=rows
    )


if __name__ == "__main__":
    sys.exit(rebuild.main("wnut"))
