"""Search the meter paper's grid of networks and data representations."""

import sys
from functools import cache

import papertune
from analysis.meter_tables import exhibits
from data_prep.catalog import data_name
from data_prep.splits import TRAIN
from search_spaces.meter import EPOCHS, METRICS, space
from tune_jobs.objectives.meter.facts import data_facts
from tune_jobs.objectives.meter.material import Options, known_as, load


def make_job(options: Options) -> papertune.Job:
    """Search the 192 networks and data representations of Yousef et al., under ASHA.

    --data is a CSV, xlsx or zip file, a folder of them, or metrec (the default for Arabic),
    arabic-poems, apcd or english-poems (the default for English).
    """
    from tune_jobs.objectives.meter.objective import check, objective
    from tune_jobs.objectives.meter.predict import save_model

    verses, origins = load(options)
    digest, epochs = origins.inputs["verses"].sha256, options.epochs or EPOCHS
    check_task = cache(lambda trimming: check(verses, trimming))
    return papertune.Job(
        name="meter_grid",
        title=f"{options.language.title()} poem meters: {data_name(options.source)}",
        data=verses,
        data_name=data_name(options.source),
        inputs=origins.inputs,
        notes=origins.notes,
        space=space(options.language, len(verses.rows(TRAIN, trimming=False))),
        objective=objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[
            *exhibits(options.language, known_as(digest), verses=len(verses), epochs=epochs),
            data_facts(verses),
        ],
        check=lambda params: check_task(params.get("trimming", False)),
        save_model=save_model,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
