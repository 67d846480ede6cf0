"""Search the echo state network's parameters, coarse then fine."""

import sys

import papertune
from analysis.esn_tables import best_table, role_outputs, search_exhibits
from search_spaces.esn import BEST_KNOWN, BEST_METRICS, BEST_SPACE, METRICS, SPACE, THESIS_SETTINGS
from tune_jobs.objectives.esn import best, paper
from tune_jobs.objectives.esn.data import CORPUS_462, has_thesis_vectors
from tune_jobs.objectives.registry import BEST, study_of
from tune_jobs.objectives.study import RecipeOptions as Options


def make_job(options: Options) -> papertune.Job:
    """Search the echo state network's parameters, coarse then fine.

    --data is a corpus file, or generated (the default), corpus-45, corpus-373, corpus-462 or
    corpus-90582. --vectors is a file, vectors-462, vectors-373 or gensim:NAME; by default
    vectors are trained on the corpus. --recipe best searches a two-way network with Optuna.
    """
    if options.recipe == "best":
        return _best_job(options)
    study = study_of("esn_grid")
    data = study.load(options)
    evaluate, exhibits = {}, []
    if data.benchmark == CORPUS_462:
        evaluate = {"thesis": THESIS_SETTINGS}
        exhibits = search_exhibits(thesis_vectors=has_thesis_vectors(data))
    return data.job(
        name="esn_grid",
        version="1",
        title=f"Word2Vec-ESN search: {data.name}",
        space=SPACE,
        search="refine",
        objective=study.objective,
        metrics=METRICS,
        evaluate=evaluate,
        exhibits=[*exhibits, role_outputs("confirm")],
        check=lambda params: paper.check(params, data.dataset.corpus, data.name),
        save_model=study.save,
        shares_work=paper.READOUT_PARAMETERS,
        cache_mb=256,
    )


def _best_job(options: Options) -> papertune.Job:
    study = study_of("esn_grid" + BEST)
    data = study.load(options)
    corpus = data.dataset.corpus
    held_back = len(corpus) - len(best.searched_sentences(corpus))
    exhibits = []
    if data.benchmark == CORPUS_462:
        exhibits = [best_table(thesis_vectors=has_thesis_vectors(data))]
    return data.job(
        name="esn_grid" + BEST,
        version="1",
        title=f"Two-way ESN search: {data.name}",
        notes=[
            *data.provenance.notes,
            f"The search never sees {held_back:,} of the {len(corpus):,} sentences, "
            "which give the test error.",
        ],
        space=BEST_SPACE,
        search="optuna",
        start_with=BEST_KNOWN,
        confirm=5,
        objective=study.objective,
        metrics=BEST_METRICS,
        exhibits=exhibits,
        check=lambda params: best.check(params, corpus, data.name),
        save_model=study.save,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
