"""Search the window network over architecture, activation, loss and balancing."""

import sys

import papertune
from analysis.conll_tables import exhibits
from search_spaces.conll import EPOCHS, metrics, one_factor_at_a_time, space
from tune_jobs.objectives.conll.best.job import best_job
from tune_jobs.objectives.conll.data import CONLL_2003, Options, given_architecture
from tune_jobs.objectives.conll.facts import data_facts
from tune_jobs.objectives.conll.layers import check


def make_job(options: Options) -> papertune.Job:
    """Search the window network over architecture, activation, loss and balancing, under ASHA.

    --data is a folder of train, dev and test column files (default: conll2003). --vectors is a
    file or gensim:NAME; the text has gensim:word2vec-google-news-300. --recipe best searches a
    tagger on a pretrained --encoder instead.
    """
    if options.recipe == "best":
        return best_job(options)
    from tune_jobs.objectives.conll.study import STUDY

    architecture = given_architecture(options)
    data = STUDY.load(options)
    tags = data.dataset.corpus.tags
    return papertune.Job(
        name="conll_grid",
        version="1",
        title=f"Window network: {data.name}",
        data=data.dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=space(architecture),
        objective=STUDY.objective,
        metrics=metrics(tags),
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=one_factor_at_a_time(architecture),
        exhibits=[*exhibits(tags, data.benchmark == CONLL_2003), *data_facts(data)],
        check=check,
        save_model=STUDY.save,
        shared=["."],
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
