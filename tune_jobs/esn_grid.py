"""Search the echo state network's parameters, coarse then fine."""

import sys

import papertune
from analysis.esn_tables import role_outputs, search_exhibits
from search_spaces.esn import METRICS, SPACE, THESIS_SETTINGS
from tune_jobs.objectives.esn.material import load_for_search
from tune_jobs.objectives.esn.objective import check, objective
from tune_jobs.objectives.esn.predict import save_model

Options = papertune.Options


def make_job(options: Options) -> papertune.Job:
    """Search the echo state network's parameters, coarse then fine.

    --data is a corpus file, or generated (the default), corpus-45, corpus-373, corpus-462 or
    corpus-90582. --vectors is a file, vectors-462, vectors-373 or gensim:NAME; by default
    vectors are trained on the corpus.
    """
    data = load_for_search(options)
    evaluate, exhibits = {}, []
    if data.is_corpus_462:
        evaluate = {"thesis": THESIS_SETTINGS}
        exhibits = search_exhibits(thesis_vectors=data.has_thesis_vectors)
    return papertune.Job(
        name="esn_grid",
        title=f"Word2Vec-ESN search: {data.name}",
        data=data.material,
        data_name=data.name,
        inputs=data.origins.inputs,
        notes=data.origins.notes,
        space=SPACE,
        search="refine",
        objective=objective,
        metrics=METRICS,
        evaluate=evaluate,
        exhibits=[*exhibits, role_outputs("confirm")],
        check=lambda params: check(params, data.material.corpus, data.name),
        save_model=save_model,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
