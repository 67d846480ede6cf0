"""Search the DSTC2 state tracker's sizes and learning rate with Optuna."""

import sys

import papertune
from analysis.dstc_tables import exhibits, label_table
from data_prep.dialogues.coding import states_of
from data_prep.dialogues.dialogue import SLOTS
from search_spaces.dstc import EPOCHS, MEDIUM, METRICS, SETTINGS, SPACE
from tune_jobs.objectives.dstc.best.job import best_job
from tune_jobs.objectives.recipes import RecipeOptions

Options = RecipeOptions


def make_job(options: papertune.Options) -> papertune.Job:
    """Search the GRU state tracker, and run the comparisons of Valek's text beside it.

    --data is a folder or a zip of JSON files, a folder of the corpus's own call folders, or dstc2
    (the default, split as in the text), dstc2-official or dstc2-nbest (the default of --recipe
    best, which searches a tracker of candidate values).
    """
    if isinstance(options, RecipeOptions) and options.recipe == "best":
        return best_job(options)
    from tune_jobs.objectives.dstc.study import STUDY

    data = STUDY.load(options)
    states = {name: states_of(part) for name, part in data.dataset.items()}
    return papertune.Job(
        name="dstc_search",
        version="1",
        title=f"Dialogue state tracker: {data.name}",
        data=data.dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=SPACE,
        search="optuna",
        start_with=[MEDIUM],
        objective=STUDY.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=SETTINGS,
        exhibits=[*exhibits(data.benchmark), label_table(states, SLOTS, data.benchmark)],
        save_model=STUDY.save,
        shared=["."],
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
