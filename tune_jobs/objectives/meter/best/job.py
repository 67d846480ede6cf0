"""`meter-grid --recipe best`."""

import papertune
from analysis.meter_tables import best_exhibits
from data_prep.splits import TRAIN
from search_spaces.meter import BEST_EPOCHS, BEST_START, best_metrics, best_space
from tune_jobs.objectives.meter.data import Options, make_check
from tune_jobs.objectives.meter.facts import data_facts
from tune_jobs.objectives.registry import BEST


def best_job(options: Options) -> papertune.Job:
    from tune_jobs.objectives.meter.best.study import STUDY

    data = STUDY.load(options)
    verses, language = data.dataset, options.language
    return papertune.Job(
        name="meter_grid" + BEST,
        version="1",
        title=f"{language.title()} poem meters, with a convolutional front: {data.name}",
        data=verses,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=best_space(language, len(verses.rows(TRAIN, trimming=False))),
        search="optuna",
        start_with=[BEST_START[language]],
        objective=STUDY.objective,
        metrics=best_metrics(language),
        epochs=BEST_EPOCHS[language],
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[*best_exhibits(language, data.benchmark), data_facts(verses)],
        check=make_check(verses),
        save_model=STUDY.save,
        shared=["."],
    )
