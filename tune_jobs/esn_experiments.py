"""Run the six experiments of Kumar's thesis."""

import sys
from dataclasses import dataclass
from typing import Annotated

import tyro

import papertune
from analysis.esn_tables import experiment_exhibits
from search_spaces.esn import CORPORA, EXPERIMENT_SPACE, METRICS, experiment
from tune_jobs.objectives.esn import experiments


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
    numbers = _experiment_numbers(options.experiment)
    families = {f"experiment-{number}": experiment(number) for number in numbers}
    settings = [setting for family in families.values() for setting in family]
    data = experiments.load(options, settings)
    exhibits: list[papertune.Exhibit] = []
    for number in numbers:
        exhibits += experiment_exhibits(
            number,
            thesis_corpus=experiments.has_thesis_corpus(data, CORPORA[number]),
            thesis_vectors=experiments.has_thesis_vectors(data, CORPORA[number]),
        )
    return data.job(
        name="esn_experiments",
        version="1",
        title="Word2Vec-ESN: the experiments of Kumar's thesis",
        space=EXPERIMENT_SPACE,
        search=None,
        objective=experiments.objective,
        metrics=METRICS,
        evaluate=families,
        exhibits=exhibits,
        check=lambda params: experiments.check(params, data.dataset),
        cache_mb=0,  # hardly any two settings have the same reservoir
    )


def _experiment_numbers(flag: str) -> list[int]:
    """The numbers in a list such as "3,2", in the thesis's order."""
    asked = {number.strip() for number in flag.split(",")}
    numbers = [number for number in CORPORA if str(number) in asked]
    if len(numbers) < len(asked):
        raise papertune.InputError(f"--experiment {flag}: expected 1 to 6, as in 2,3")
    return numbers


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
