"""`meter-grid --factors`: the paper's questions, one factor at a time."""

import papertune
from analysis.meter_tables import factor_table
from data_prep.splits import TRAIN
from search_spaces.meter import FACTOR_EPOCHS, METRICS, factor_settings, space
from tune_jobs.objectives.meter.data import Options, make_check


def factors_job(options: Options) -> papertune.Job:
    from tune_jobs.objectives.meter.study import STUDY

    data = STUDY.load(options)
    verses = data.dataset
    grid = space(options.language, len(verses.rows(TRAIN, trimming=False)))
    return papertune.Job(
        name="meter_factors",
        version="1",
        title=f"Arabic poem meters, one factor at a time: {data.name}",
        data=verses,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=grid,
        search=None,
        objective=STUDY.objective,
        shared=["."],
        metrics=METRICS,
        epochs=FACTOR_EPOCHS,
        gpus_per_trial=0.25,
        evaluate={"factors": factor_settings(grid)},
        exhibits=[factor_table(epochs=options.epochs or FACTOR_EPOCHS)],
        check=make_check(verses),
    )
