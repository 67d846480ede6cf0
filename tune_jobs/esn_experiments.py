"""Run the six experiments of Kumar's thesis."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from analysis.esn_tables import experiment_exhibits
from search_spaces.esn import CORPORA, EXPERIMENT_SPACE, METRICS, experiment
from tune_jobs.objectives.esn.material import load_for_experiments
from tune_jobs.objectives.esn.objective import check_experiment, experiment_objective


@dataclass(frozen=True, kw_only=True)
class Options(papertune.Options):
    experiment: Annotated[str, tyro.conf.arg(metavar="N,M")] = "1,2,3,4,5,6"
    """The experiments to run. Those run earlier in the same folder stay in its report."""


def make_job(options: Options) -> papertune.Job:
    """Run the experiments of Kumar's thesis, and set the results beside the published ones.

    --data is the folder of corpora and vectors (default: esn, from `papertune data fetch esn`).
    --vectors replaces the pipeline's vectors in experiment 2. --seeds and --set change every
    setting.
    """
    asked = {number.strip() for number in options.experiment.split(",")}
    numbers = [number for number in CORPORA if str(number) in asked]
    if len(numbers) < len(asked):
        raise papertune.InputError(f"--experiment {options.experiment}: expected 1 to 6, as in 2,3")
    families = {f"experiment-{number}": experiment(number) for number in numbers}
    materials, origins = load_for_experiments(families, options)
    return papertune.Job(
        name="esn_experiments",
        title="Word2Vec-ESN: the experiments of Kumar's thesis",
        data=materials,
        data_name=Path(options.data or "esn").resolve().name,
        inputs=origins.inputs,
        notes=origins.notes,
        space=EXPERIMENT_SPACE,
        search=None,
        objective=experiment_objective,
        metrics=METRICS,
        evaluate=families,
        exhibits=[exhibit for number in numbers for exhibit in experiment_exhibits(number)],
        check=lambda params: check_experiment(params, materials),
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
