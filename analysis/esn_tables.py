"""The tables and figures of Kumar's thesis. `python analysis/esn_tables.py RUN` rebuilds them."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis import rebuild
from analysis.literature import published
from papertune import Exhibit, LinePlot, Published, Table, TracePlot
from search_spaces.esn import CLASSIFIER, CORPORA, ROLES, SPACE, THESIS, THESIS_DEFAULTS, Params

ERRORS = ["meaning_error", "sentence_error"]
SCORES = ["precision", "recall", "f1"]
RESERVOIR = ["spectral_radius", "input_scaling", "leak_rate"]

_FOLDS = "Every sentence is tested; the thesis's ten folds of 46 leave two out."
_FINAL = "The mode final is not the thesis's; it takes scl's parameters, untuned."
_PIPELINE = "Rows with pipeline vectors are ours; the thesis trained on all of Wikipedia."
_OTHER_VECTORS = "The word vectors are not the thesis's."
_ONE_TASK = "Training scores are those of one fit to all the sentences."
_REPEATS = (
    "Only 354 of the 373 sentences are distinct, so repeats leak into training, as in the thesis."
)


def _figures(section: str, **where: Any) -> list[Published]:
    return published("esn", section, own="thesis", **where)


def _table(name: str, title: str, figures: Sequence[Published], **layout: Any) -> Table:
    return Table(
        name,
        title,
        published=[figure for figure in figures if figure.source == "thesis"],
        quoted=[figure for figure in figures if figure.source != "thesis"],
        **layout,
    )


def _with_training(table: Table) -> list[Table]:
    """The table of test scores, then the same of training scores."""
    values = [f"train_{name}" for name in table.values]
    return [
        replace(table, title=f"{table.title}, test"),
        replace(table, name=f"{table.name}-train", title=f"{table.title}, training", values=values),
    ]


def _group_of(params: Params) -> Params:
    return {name: params[name] for name in SPACE.group_by if name in params}


def role_outputs(*sources: str, **where: Any) -> TracePlot:
    return TracePlot(
        "role-outputs",
        "The role outputs, word by word, for a held-out sentence",
        of=sources,
        where={"mode": ["scl", "sfl"], **where},  # final is taught nothing before the last step
        attachment="outputs",
        panels=["mode"],
        deviations=["In colour: the roles decoded at the last step."],
    )


def search_exhibits(*, thesis_vectors: bool) -> list[Exhibit]:
    """A search on corpus-462, beside the thesis's."""
    optima = [
        Published(name, float(params[name]), where=_group_of(params), source="thesis")
        for params in THESIS
        for name in RESERVOIR
    ]
    conditions = {name: value for name, value in THESIS_DEFAULTS.items() if name != "scrambled"}
    figures = [f for f in _figures("corpus-462", **conditions) if f.source == "thesis"]
    deviations = [
        "The thesis's parameters ran on the winners' seeds.",
        _FOLDS,
        *([] if thesis_vectors else [_OTHER_VECTORS]),
    ]
    exhibits: list[Exhibit] = []
    for model, key, values in ((ROLES, "mode", ERRORS), (CLASSIFIER, "words", SCORES)):
        name = model["model"]
        exhibits += [
            _table(
                f"optima-{name}",
                f"The searched optima beside the thesis's: {name}",
                optima,
                where=model,
                rows=[key],
                values=RESERVOIR,
            ),
            _table(
                f"confirmed-{name}",
                f"The winners and the thesis's parameters on fresh seeds: {name}",
                figures,
                of=["confirm", "thesis"],
                where=model,
                rows=[key, "setting"],
                values=values,
                rank_within=[key],
                deviations=deviations,
            ),
        ]
    return exhibits


def best_table(*, thesis_vectors: bool) -> Table:
    """The winners of `--recipe best` on corpus-462, beside the published models."""

    def rival(section: str, source: str, heading: str, words: str, **row: Any) -> list[Published]:
        return [
            replace(figure, source=heading, where={"words": words, "folds": 10})
            for figure in _figures(section)
            if figure.source == source and row.items() <= figure.where.items()
        ]

    figures = [
        *rival("corpus-462", "thesis", "thesis", "word2vec", mode="scl", scrambled=False),
        *rival("experiment-4", "thesis", "thesis's best", "word2vec", mode="scl", units=3988),
        *rival("corpus-462", "θRARes", "θRARes", "localist", mode="sfl", scrambled=False),
    ]
    deviations = [
        "The thesis's figures are of scl at 1000 units and, at best, 3988; θRARes's are of sfl.",
        "Unlike theirs, our model is told which words are nouns and verbs.",
        "Each word has a fixed part in this corpus, so word2vec input gives roles away.",
        _FOLDS,
        *([] if thesis_vectors else [_OTHER_VECTORS]),
    ]
    return _table(
        "whole-corpus",
        "The winners on fresh seeds, cross-validated on the whole of corpus-462",
        figures,
        of=["confirm"],
        rows=["words"],
        values=ERRORS,
        rank_within=["words"],
        deviations=deviations,
    )


def experiment_exhibits(number: int, *, thesis_corpus: bool, thesis_vectors: bool) -> list[Exhibit]:
    """One experiment's tables and figures. The thesis's figures stand only beside its corpus."""
    if thesis_corpus:
        section = "corpus-462" if number in (2, 3) else f"experiment-{number}"
        figures = _figures(section, corpus=CORPORA[number], vectors="thesis")
        caveats = [] if thesis_vectors else [_OTHER_VECTORS]
        untrue = []
    else:
        figures = []
        caveats = [f"Not the thesis's whole {CORPORA[number]}, so its figures are left out."]
        untrue = [_REPEATS]
    return [
        replace(each, deviations=[*caveats, *(d for d in each.deviations if d not in untrue)])
        for each in _experiment_exhibits(number, figures)
    ]


def _experiment_exhibits(number: int, figures: Sequence[Published]) -> list[Exhibit]:
    name = f"experiment-{number}"

    def table(model: dict[str, str], topic: str, **layout: Any) -> Table:
        kind = model["model"]
        layout.setdefault("values", ERRORS if model is ROLES else SCORES)
        title = f"Experiment {number}, {topic}: {kind}"
        return _table(f"{name}-{kind}", title, figures, of=[name], where=model, **layout)

    def plot(model: dict[str, str], title: str, **layout: Any) -> LinePlot:
        where: dict[str, Any] = {"of": [name], "where": model, "published": figures}
        return LinePlot(f"{name}-{model['model']}-plot", title, log_x=True, **where, **layout)

    def both(topic: str, *rows: str, **layout: Any) -> list[Exhibit]:
        return [
            each
            for model, key in ((ROLES, "mode"), (CLASSIFIER, "words"))
            for each in _with_training(table(model, topic, rows=[key, *rows], **layout))
        ]

    if number == 1:
        return both("leave-one-out on 26 sentences", deviations=[_ONE_TASK])
    if number == 2:
        notes = [_FOLDS, _PIPELINE, _FINAL]
        return [
            *both("10 folds of corpus-462", "vectors", rank_within=["vectors"], deviations=notes),
            replace(role_outputs(name, vectors="thesis"), name=f"{name}-role-outputs"),
        ]
    if number == 3:
        return both("scrambled words", "scrambled", rank_within=["scrambled"], deviations=[_FOLDS])
    if number == 4:
        topic, sized = "reservoir size", {"deviations": [_FOLDS]}
        return [
            table(ROLES, topic, rows=["mode", "units"], rank_within=["mode"], **sized),
            table(CLASSIFIER, topic, rows=["units"], columns=["words"], values=["f1"], **sized),
            plot(ROLES, "Error against reservoir size", x="units", lines=["mode"], values=ERRORS),
            plot(
                CLASSIFIER, "F1 against reservoir size", x="units", lines=["words"], values=["f1"]
            ),
        ]
    if number == 5:
        topic, notes = "2 folds of corpus-90582", ["The thesis averages 5 instances."]
        return [
            table(ROLES, topic, rows=["mode", "share"], rank_within=["mode"], deviations=notes),
            table(CLASSIFIER, topic, rows=["units", "share"]),
            plot(ROLES, "Error against corpus size", x="share", lines=["mode"], values=ERRORS),
        ]
    return [
        table(
            ROLES,
            "leave-one-out on corpus-373",
            rows=["units", "mode"],
            values=["sentence_error", "always_wrong"],
            rank_within=["units"],
            deviations=[_REPEATS, "The ridge is 0.001.", _FINAL],
        )
    ]


if __name__ == "__main__":
    sys.exit(rebuild.main("esn"))
