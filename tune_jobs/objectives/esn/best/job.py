"""The job of `esn-grid --recipe best`."""

import papertune
from analysis.esn_tables import best_table
from search_spaces.esn import BEST_KNOWN, BEST_METRICS, BEST_SPACE
from tune_jobs.objectives.esn.best.objective import check, searched_sentences
from tune_jobs.objectives.esn.best.study import STUDY
from tune_jobs.objectives.esn.data import CORPUS_462, has_thesis_vectors
from tune_jobs.objectives.registry import BEST


def best_job(options: papertune.Options) -> papertune.Job:
    data = STUDY.load(options)
    corpus = data.dataset.corpus
    held_back = len(corpus) - len(searched_sentences(corpus))
    exhibits = []
    if data.benchmark == CORPUS_462:
        exhibits = [best_table(thesis_vectors=has_thesis_vectors(data))]
    return papertune.Job(
        name=f"esn_grid{BEST}",
        version="1",
        title=f"Two-way ESN search: {data.name}",
        data=data.dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=[
            *data.provenance.notes,
            f"The search never sees {held_back:,} of the {len(corpus):,} sentences, "
            "which give the test error.",
        ],
        space=BEST_SPACE,
        search="optuna",
        start_with=BEST_KNOWN,
        confirm=5,
        objective=STUDY.objective,
        metrics=BEST_METRICS,
        exhibits=exhibits,
        check=lambda params: check(params, corpus, data.name),
        save_model=STUDY.save,
        shared=["."],
    )
