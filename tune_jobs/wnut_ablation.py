"""Run the feature ablation of the multi-channel BiLSTM-CRF."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from analysis.wnut_tables import ablation_table
from search_spaces.wnut import EPOCHS, METRICS, PAPER, ablation, space
from tune_jobs.objectives.wnut import material as wnut


@dataclass(frozen=True, kw_only=True)
class Options(wnut.Options):
    winner: Annotated[Path | None, tyro.conf.arg(metavar="RUN")] = None
    """Take the parameters from this finished wnut_search, rather than from the paper."""


def make_job(options: Options) -> papertune.Job:
    """Run Lin et al.'s five feature rows over seeds, and the full model on their larger set.

    --data and --vectors are as for wnut_search. --seeds and --set change every row.
    """
    from tune_jobs.objectives.wnut.objective import objective

    base = wnut.winner_of(options.winner) if options.winner else PAPER
    posts = wnut.load(options)
    material = posts.material
    return papertune.Job(
        name="wnut_ablation",
        title=f"Multi-channel BiLSTM-CRF ablation: {posts.name}",
        data=material,
        data_name=posts.name + ("-winner" if options.winner else ""),
        inputs=posts.origins.inputs,
        notes=posts.origins.notes,
        space=space(material.has_syntax),
        search=None,
        objective=objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate={"ablation": ablation(base, material.trainings, material.has_syntax)},
        exhibits=[ablation_table(posts.is_wnut_17, base)],
        check=lambda params: wnut.check(params, material),
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
