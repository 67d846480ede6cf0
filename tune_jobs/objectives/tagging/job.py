"""The search that both entity studies run under `--recipe best`."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import papertune
from tune_jobs.objectives.registry import BEST, study_of
from tune_jobs.objectives.tagging.data import check_training_set, training_part


def encoder_job(
    script: str,
    options: papertune.Options,
    *,
    space: papertune.Space,
    start: Mapping[str, Any],
    metrics: Sequence[papertune.Metric],
    epochs: int,
    table: Callable[[bool], papertune.Table],
) -> papertune.Job:
    """The best recipe of a job script, with its corpus encoded unless this is a dry run.

    `table` is told whether the corpus is the study's published one.
    """
    study = study_of(script + BEST)
    data = study.load(options)
    parts_in_use = {"validation", "test"}

    def check(params: Mapping[str, Any]) -> None:
        check_training_set(params, data.dataset.corpus)
        parts_in_use.add(training_part(params))

    job = data.job(
        name=script + BEST,
        version="1",
        title=f"Tagger on a pretrained encoder: {data.name}",
        space=space,
        search="optuna",
        start_with=[start],
        objective=study.objective,
        metrics=metrics,
        epochs=epochs,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=[table(data.benchmark is not None)],
        check=check,
        save_model=study.save,
    )
    if options.dry_run:
        return job
    # A silent dry run refuses bad flags, or a folder of another run, before minutes of encoding.
    with redirect_stdout(io.StringIO()):
        papertune.run(job, replace(options, dry_run=True))
    return replace(job, data=data.dataset.encode(parts_in_use))
