"""Search the meter paper's grid of networks and data representations."""

import sys

import papertune
from analysis.meter_tables import best_exhibits, exhibits, factor_table
from data_prep.splits import TRAIN
from search_spaces.meter import (
    BEST_EPOCHS,
    BEST_START,
    EPOCHS,
    FACTOR_EPOCHS,
    METRICS,
    best_metrics,
    best_space,
    factor_settings,
    space,
)
from tune_jobs.objectives.meter.data import Options, data_facts, make_check
from tune_jobs.objectives.registry import BEST, study_of


def make_job(options: Options) -> papertune.Job:
    """Search the 192 networks and data representations of Yousef et al., with early stopping.

    --data is a CSV, xlsx or zip file, a folder of them, or metrec (the default for Arabic),
    arabic-poems, apcd or english-poems (the default for English). --recipe best searches a
    network with a convolutional front instead, by Optuna.
    """
    if options.recipe == "best":
        return _best_job(options)
    if options.factors:
        return _factors_job(options)
    study = study_of("meter_grid")
    data = study.load(options)
    verses = data.dataset
    epochs = options.epochs or EPOCHS
    return data.job(
        name="meter_grid",
        version="1",
        title=f"{options.language.title()} poem meters: {data.name}",
        space=space(options.language, len(verses.rows(TRAIN, trimming=False))),
        objective=study.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[
            *exhibits(options.language, data.benchmark, verses=len(verses), epochs=epochs),
            data_facts(verses),
        ],
        check=make_check(verses),
        save_model=study.save,
    )


def _best_job(options: Options) -> papertune.Job:
    study = study_of("meter_grid" + BEST)
    data = study.load(options)
    verses, language = data.dataset, options.language
    return data.job(
        name="meter_grid" + BEST,
        version="3" if language == "arabic" else "1",
        title=f"{language.title()} poem meters, with a convolutional front: {data.name}",
        space=best_space(language, len(verses.rows(TRAIN, trimming=False))),
        search="optuna",
        start_with=[BEST_START[language]],
        objective=study.objective,
        metrics=best_metrics(language),
        epochs=BEST_EPOCHS[language],
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[*best_exhibits(language, data.benchmark), data_facts(verses)],
        check=make_check(verses),
        save_model=study.save,
    )


def _factors_job(options: Options) -> papertune.Job:
    study = study_of("meter_grid")
    data = study.load(options)
    verses = data.dataset
    grid = space(options.language, len(verses.rows(TRAIN, trimming=False)))
    return data.job(
        name="meter_factors",
        version="1",
        title=f"Arabic poem meters, one factor at a time: {data.name}",
        space=grid,
        search=None,
        objective=study.objective,
        metrics=METRICS,
        epochs=FACTOR_EPOCHS,
        gpus_per_trial=0.25,
        evaluate={"factors": factor_settings(grid)},
        exhibits=[factor_table(epochs=options.epochs or FACTOR_EPOCHS)],
        check=make_check(verses),
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
