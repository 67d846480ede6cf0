"""Search the echo state network's parameters, coarse then fine."""

import sys

import papertune
from analysis.esn_tables import role_outputs, search_exhibits
from search_spaces.esn import METRICS, SPACE, THESIS_SETTINGS
from tune_jobs.objectives.esn.best.job import best_job
from tune_jobs.objectives.esn.data import CORPUS_462, has_thesis_vectors
from tune_jobs.objectives.esn.objective import READOUT_PARAMETERS, check
from tune_jobs.objectives.esn.study import STUDY
from tune_jobs.objectives.recipes import RecipeOptions

Options = RecipeOptions


def make_job(options: papertune.Options) -> papertune.Job:
    """Search the echo state network's parameters, coarse then fine.

    --data is a corpus file, or generated (the default), corpus-45, corpus-373, corpus-462 or
    corpus-90582. --vectors is a file, vectors-462, vectors-373 or gensim:NAME; by default
    vectors are trained on the corpus. --recipe best searches a two-way network with Optuna.
    """
    if isinstance(options, RecipeOptions) and options.recipe == "best":
        return best_job(options)
    data = STUDY.load(options)
    evaluate, exhibits = {}, []
    if data.benchmark == CORPUS_462:
        evaluate = {"thesis": THESIS_SETTINGS}
        exhibits = search_exhibits(thesis_vectors=has_thesis_vectors(data))
    return papertune.Job(
        name="esn_grid",
        version="1",
        title=f"Word2Vec-ESN search: {data.name}",
        data=data.dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=SPACE,
        search="refine",
        objective=STUDY.objective,
        metrics=METRICS,
        evaluate=evaluate,
        exhibits=[*exhibits, role_outputs("confirm")],
        check=lambda params: check(params, data.dataset.corpus, data.name),
        save_model=STUDY.save,
        shared=["."],
        shares_work=READOUT_PARAMETERS,
        cache_mb=256,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
