"""Search the window network over architecture, activation, loss and balancing."""

import sys

import papertune
from analysis.conll_tables import best_table, exhibits
from search_spaces.conll import (
    BEST,
    BEST_EPOCHS,
    BEST_METRICS,
    BEST_SPACE,
    EPOCHS,
    metrics,
    one_factor_at_a_time,
    space,
)
from tune_jobs.objectives.conll.data import (
    CONLL_2003,
    Options,
    check,
    data_facts,
    given_architecture,
)
from tune_jobs.objectives.registry import study_of
from tune_jobs.objectives.tagging.job import encoder_job


def make_job(options: Options) -> papertune.Job:
    """Search the window network's layers, activation, loss and balancing, with early stopping.

    --data is a folder of train, dev and test column files (default: conll2003). --vectors is a
    file or gensim:NAME; the text has gensim:word2vec-google-news-300. --recipe best searches a
    tagger on a pretrained --encoder instead.
    """
    if options.recipe == "best":
        return encoder_job(
            "conll_grid",
            options,
            space=BEST_SPACE,
            start=BEST,
            metrics=BEST_METRICS,
            epochs=BEST_EPOCHS,
            table=best_table,
        )
    architecture = given_architecture(options)
    study = study_of("conll_grid")
    data = study.load(options)
    tags = data.dataset.corpus.tags
    return data.job(
        name="conll_grid",
        version="1",
        title=f"Window network: {data.name}",
        space=space(architecture),
        objective=study.objective,
        metrics=metrics(tags),
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=one_factor_at_a_time(architecture),
        exhibits=[*exhibits(tags, data.benchmark == CONLL_2003), *data_facts(data)],
        check=check,
        save_model=study.save,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
