"""Search the meter paper's grid of networks and data representations."""

import sys

import papertune
from analysis.meter_tables import exhibits
from data_prep.splits import TRAIN
from search_spaces.meter import EPOCHS, METRICS, space
from tune_jobs.objectives.meter.best.job import best_job
from tune_jobs.objectives.meter.data import Options, make_check
from tune_jobs.objectives.meter.factors import factors_job
from tune_jobs.objectives.meter.facts import data_facts


def make_job(options: Options) -> papertune.Job:
    """Search the 192 networks and data representations of Yousef et al., under ASHA.

    --data is a CSV, xlsx or zip file, a folder of them, or metrec (the default for Arabic),
    arabic-poems, apcd or english-poems (the default for English). --recipe best searches a
    network with a convolutional front instead, by Optuna.
    """
    if options.recipe == "best":
        return best_job(options)
    if options.factors:
        return factors_job(options)
    from tune_jobs.objectives.meter.study import STUDY

    data = STUDY.load(options)
    verses = data.dataset
    epochs = options.epochs or EPOCHS
    return papertune.Job(
        name="meter_grid",
        version="1",
        title=f"{options.language.title()} poem meters: {data.name}",
        data=verses,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=space(options.language, len(verses.rows(TRAIN, trimming=False))),
        objective=STUDY.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[
            *exhibits(options.language, data.benchmark, verses=len(verses), epochs=epochs),
            data_facts(verses),
        ],
        check=make_check(verses),
        save_model=STUDY.save,
        shared=["."],
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
