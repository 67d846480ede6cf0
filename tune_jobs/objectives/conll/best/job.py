"""`conll-grid --recipe best`."""

import papertune
from analysis.conll_tables import best_table
from search_spaces.conll import BEST, BEST_EPOCHS, BEST_METRICS, BEST_SPACE
from tune_jobs.objectives.conll.data import CONLL_2003
from tune_jobs.objectives.encoder_tagging.options import EncoderOptions


def best_job(options: EncoderOptions) -> papertune.Job:
    from tune_jobs.objectives.conll.best.study import STUDY
    from tune_jobs.objectives.encoder_tagging.job import encoder_job

    data = STUDY.load(options)
    return encoder_job(
        "conll_grid",
        options,
        data,
        space=BEST_SPACE,
        start=BEST,
        metrics=BEST_METRICS,
        epochs=BEST_EPOCHS,
        exhibits=[best_table(data.benchmark == CONLL_2003)],
    )
