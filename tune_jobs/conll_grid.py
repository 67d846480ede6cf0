"""Search the window network over architecture, activation, loss and balancing."""

import sys

import papertune
from analysis.conll_tables import exhibits
from search_spaces.conll import EPOCHS, metrics, one_factor_at_a_time, space
from tune_jobs.objectives.conll.facts import data_facts
from tune_jobs.objectives.conll.material import Options, load


def make_job(options: Options) -> papertune.Job:
    """Search the window network over architecture, activation, loss and balancing, under ASHA.

    --data is a folder of train, dev and test column files (default: conll2003). --vectors is a
    file or gensim:NAME; the text has gensim:word2vec-google-news-300.
    """
    from tune_jobs.objectives.conll.objective import check, objective
    from tune_jobs.objectives.conll.predict import save_model

    news = load(options)
    tags = news.material.corpus.tags
    return papertune.Job(
        name="conll_grid",
        title=f"Window network: {news.name}",
        data=news.material,
        data_name=news.name,
        inputs=news.origins.inputs,
        notes=news.origins.notes,
        space=space(news.network),
        objective=objective,
        metrics=metrics(tags),
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=one_factor_at_a_time(news.network),
        exhibits=[*exhibits(tags, news.is_conll_2003), *data_facts(news)],
        check=check,
        save_model=save_model,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
