"""The search that both studies run."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import papertune
from tune_jobs.objectives.encoder_tagging.data import EncoderDataset
from tune_jobs.objectives.encoder_tagging.objective import objective
from tune_jobs.objectives.encoder_tagging.predict import save
from tune_jobs.objectives.registry import BEST
from tune_jobs.objectives.study import StudyData
from tune_jobs.objectives.tagging import check_training_set, training_part


def encoder_job(
    script: str,
    options: papertune.Options,
    data: StudyData[EncoderDataset],
    *,
    space: papertune.Space,
    start: Mapping[str, Any],
    metrics: Sequence[papertune.Metric],
    epochs: int,
    exhibits: Sequence[papertune.Exhibit],
) -> papertune.Job:
    """The best recipe of a job script, with its corpus encoded unless this is a dry run."""
    parts_in_use = {"validation", "test"}

    def check(params: Mapping[str, Any]) -> None:
        check_training_set(params, data.dataset.corpus)
        parts_in_use.add(training_part(params))

    job = papertune.Job(
        name=script + BEST,
        version="1",
        title=f"Tagger on a pretrained encoder: {data.name}",
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=space,
        search="optuna",
        start_with=[start],
        objective=objective,
        metrics=metrics,
        epochs=epochs,
        confirm=3,
        gpus_per_trial=0.25,
        exhibits=exhibits,
        check=check,
        save_model=save,
        shared=["."],
    )
    if options.dry_run:
        return job
    # A silent dry run refuses bad flags, or a folder of another run, before minutes of encoding.
    with redirect_stdout(io.StringIO()):
        papertune.run(job, replace(options, dry_run=True))
    return replace(job, data=data.dataset.encode(parts_in_use))
