"""Search the multi-channel BiLSTM-CRF's sizes and learning method with Optuna."""

import sys

import papertune
from analysis.wnut_tables import search_table, team_table
from search_spaces.wnut import EPOCHS, METRICS, PAPER, papers_choice, space
from tune_jobs.objectives.wnut.material import Options, check, load


def make_job(options: Options) -> papertune.Job:
    """Search the sizes, optimizer and learning rate of Lin et al.'s tagger, from their choice.

    --data is a folder of train, dev and test column files (default: wnut17). --vectors is a file
    or gensim:NAME; the paper has gensim:glove-twitter-100.
    """
    from tune_jobs.objectives.wnut.objective import objective
    from tune_jobs.objectives.wnut.predict import save_model

    posts = load(options)
    material = posts.material
    teams = [team_table(posts.submissions)] if posts.is_wnut_17 else []
    return papertune.Job(
        name="wnut_search",
        title=f"Multi-channel BiLSTM-CRF search: {posts.name}",
        data=material,
        data_name=posts.name,
        inputs=posts.origins.inputs,
        notes=posts.origins.notes,
        space=space(material.has_syntax),
        search="optuna",
        start_with=[PAPER],
        objective=objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate={"paper": papers_choice(material.trainings, material.has_syntax)},
        exhibits=[search_table(posts.is_wnut_17), *teams],
        check=lambda params: check(params, material),
        save_model=save_model,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
