"""The search that both entity studies run under `--recipe best`."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import papertune
from search_spaces.encoder_tagger import FINE_TUNING
from tune_jobs.objectives.registry import BEST, study_of
from tune_jobs.objectives.tagging.data import (
    EncoderOptions,
    check_training_set,
    training_part,
    tuned_layers,
)


def encoder_job(
    script: str,
    options: EncoderOptions,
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
    if options.fine_tunes:
        space = replace(space, axes={**space.axes, **FINE_TUNING})
    parts_in_use = {"validation", "test"}
    depths: set[int] = set()

    def check(params: Mapping[str, Any]) -> None:
        check_training_set(params, data.dataset.corpus)
        parts_in_use.add(training_part(params))
        depths.add(tuned_layers(params))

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
    may_use_gpu = options.gpus_per_trial != 0
    dataset = data.dataset.encode(parts_in_use, depths - {0}, may_use_gpu=may_use_gpu)
    return replace(job, data=dataset)
