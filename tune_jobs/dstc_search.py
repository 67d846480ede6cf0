"""Search the DSTC2 state tracker's sizes and learning rate with Optuna."""

import sys

import papertune
from analysis.dstc_tables import exhibits, label_table
from data_prep.dialogues.coding import states_of
from data_prep.dialogues.reader import SLOTS
from search_spaces.dstc import EPOCHS, MEDIUM, METRICS, SETTINGS, SPACE
from tune_jobs.objectives.dstc.material import load

Options = papertune.Options


def make_job(options: Options) -> papertune.Job:
    """Search the GRU state tracker, and run the comparisons of Valek's text beside it.

    --data is a folder of flattened JSON files or of the corpus's own call folders, or dstc2 (the
    default, split as in the text) or dstc2-official.
    """
    from tune_jobs.objectives.dstc.objective import objective
    from tune_jobs.objectives.dstc.predict import save_model

    calls = load(options)
    states = {name: states_of(part) for name, part in calls.parts.items()}
    return papertune.Job(
        name="dstc_search",
        title=f"Dialogue state tracker: {calls.name}",
        data=calls.parts,
        data_name=calls.name,
        inputs=calls.origins.inputs,
        notes=calls.origins.notes,
        space=SPACE,
        search="optuna",
        start_with=[MEDIUM],
        objective=objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate=SETTINGS,
        exhibits=[*exhibits(calls.split), label_table(states, SLOTS, calls.split)],
        save_model=save_model,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
