"""Run the feature ablation of the multi-channel BiLSTM-CRF."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

import papertune
from analysis.wnut_tables import ablation_table
from search_spaces.wnut import EPOCHS, METRICS, PAPER, ablation, space
from tune_jobs.objectives.registry import study_of
from tune_jobs.objectives.wnut import data as wnut


@dataclass(frozen=True, kw_only=True)
class Options(wnut.Options):
    winner: Annotated[Path | None, tyro.conf.arg(metavar="RUN")] = None
    """Take the parameters from this finished wnut_search, rather than from the paper."""


def make_job(options: Options) -> papertune.Job:
    """Run Lin et al.'s five feature rows over seeds, and the full model on their larger set.

    --data and --vectors are as for wnut_search. --seeds and --set change every row.
    """
    base = _best_params(options.winner) if options.winner else PAPER
    study = study_of("wnut_ablation")
    data = study.load(options)
    dataset = data.dataset
    return data.job(
        name="wnut_ablation",
        version="1",
        title=f"Multi-channel BiLSTM-CRF ablation: {data.name}",
        data_name=f"{data.name}-winner" if options.winner else data.name,
        space=space(dataset.has_syntax),
        search=None,
        objective=study.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate={"ablation": ablation(base, dataset.training_sets, dataset.has_syntax)},
        exhibits=[ablation_table(data.benchmark == wnut.WNUT_17, base)],
        check=lambda params: wnut.check(params, dataset),
    )


def _best_params(path: Path) -> dict[str, Any]:
    """The winner of a finished search; of several groups, the first's."""
    search = papertune.open_run(path)
    if search.job != "wnut_search":
        raise papertune.InputError(f"--winner {path}: holds a run of {search.job}, not wnut_search")
    group = search.summary()["groups"][0]
    if not group["finished"] or not group["best"]:
        raise papertune.InputError(f"--winner {path}: has no winner yet. Run its job to the end")
    return dict(group["best"])


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
