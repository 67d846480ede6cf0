"""`dstc-search --recipe best`."""

import papertune
from analysis.dstc_tables import best_exhibits
from search_spaces.dstc import BEST_EPOCHS, BEST_START, METRICS, best_space
from tune_jobs.objectives.dstc.best.data import check, has_hypotheses
from tune_jobs.objectives.registry import BEST


def best_job(options: papertune.Options) -> papertune.Job:
    from tune_jobs.objectives.dstc.best.study import STUDY

    data = STUDY.load(options)
    return papertune.Job(
        name="dstc_search" + BEST,
        version="1",
        title=f"Candidate state tracker: {data.name}",
        data=data.dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=best_space(has_hypotheses(data.dataset)),
        search="optuna",
        start_with=[BEST_START],
        objective=STUDY.objective,
        metrics=METRICS,
        epochs=BEST_EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=best_exhibits(data.benchmark),
        check=lambda params: check(params, data.dataset),
        save_model=STUDY.save,
        shared=["."],
    )
