"""`wnut-search --recipe best`."""

import papertune
from analysis.wnut_tables import best_table
from search_spaces.wnut import BEST, BEST_EPOCHS, BEST_SPACE, METRICS
from tune_jobs.objectives.encoder_tagging.options import EncoderOptions
from tune_jobs.objectives.wnut.data import WNUT_17


def best_job(options: EncoderOptions) -> papertune.Job:
    from tune_jobs.objectives.encoder_tagging.job import encoder_job
    from tune_jobs.objectives.wnut.best.study import STUDY

    data = STUDY.load(options)
    return encoder_job(
        "wnut_search",
        options,
        data,
        space=BEST_SPACE,
        start=BEST,
        metrics=METRICS,
        epochs=BEST_EPOCHS,
        exhibits=[best_table(data.benchmark == WNUT_17)],
    )
