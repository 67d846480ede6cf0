"""Search the DSTC2 state tracker's sizes and learning rate with Optuna."""

import sys

import papertune
from analysis.dstc_tables import best_exhibits, exhibits, label_table
from data_prep.dialogues.coding import states_of
from data_prep.dialogues.dialogue import SLOTS
from search_spaces.dstc import (
    BEST_EPOCHS,
    BEST_START,
    EPOCHS,
    MEDIUM,
    METRICS,
    SETTINGS,
    SPACE,
    best_space,
)
from tune_jobs.objectives.dstc.data import check, has_hypotheses
from tune_jobs.objectives.registry import BEST, study_of
from tune_jobs.objectives.study import RecipeOptions as Options


def make_job(options: Options) -> papertune.Job:
    """Search the GRU state tracker, and run the comparisons of Valek's text beside it.

    --data is a folder or a zip of JSON files, a folder of the corpus's own call folders, or dstc2
    (the default, split as in the text), dstc2-official or dstc2-nbest (the default of --recipe
    best, which searches a tracker of candidate values).
    """
    if options.recipe == "best":
        return _best_job(options)
    study = study_of("dstc_search")
    data = study.load(options)
    states = {name: states_of(part) for name, part in data.dataset.items()}
    return data.job(
        name="dstc_search",
        version="1",
        title=f"Dialogue state tracker: {data.name}",
        space=SPACE,
        search="optuna",
        start_with=[MEDIUM],
        objective=study.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=SETTINGS,
        exhibits=[*exhibits(data.benchmark), label_table(states, SLOTS, data.benchmark)],
        save_model=study.save,
    )


def _best_job(options: Options) -> papertune.Job:
    study = study_of("dstc_search" + BEST)
    data = study.load(options)
    return data.job(
        name="dstc_search" + BEST,
        version="1",
        title=f"Candidate state tracker: {data.name}",
        space=best_space(has_hypotheses(data.dataset)),
        search="optuna",
        start_with=[BEST_START],
        objective=study.objective,
        metrics=METRICS,
        epochs=BEST_EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=best_exhibits(data.benchmark),
        check=lambda params: check(params, data.dataset),
        save_model=study.save,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
