"""The built-in studies and their jobs. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from papertune import InputError

if TYPE_CHECKING:
    from tune_jobs.objectives.study import Study


class BuiltInJob(NamedTuple):
    """A job script, tune_jobs/<name>.py, which defines `make_job` and `Options`.

    Attributes:
        study: its study's package in tune_jobs/objectives.
        summary: its line in `papertune --help`.
    """

    study: str
    summary: str


JOBS = {
    "esn_grid": BuiltInJob("esn", "search the echo state network's parameters"),
    "esn_experiments": BuiltInJob("esn", "run the six experiments of the ESN thesis"),
    "meter_grid": BuiltInJob("meter", "search the poem meter grids, Arabic or English"),
    "wnut_search": BuiltInJob("wnut", "search the WNUT-17 tagger with Optuna"),
    "wnut_ablation": BuiltInJob("wnut", "run the WNUT-17 paper's feature ablation"),
    "dstc_search": BuiltInJob("dstc", "search the DSTC2 state tracker with Optuna"),
    "conll_grid": BuiltInJob("conll", "search the CoNLL-2003 window network's grid"),
}
"""By the job's name, which is also its script's, and is recorded in its run folders."""

BEST = "_best"
"""Under `--recipe best` a job's name ends in this, and its study is `BEST_STUDY`."""

_STUDIES_EXTRA = ("torch", "torchcrf", "imblearn")


def is_built_in(job: str) -> bool:
    return job.removesuffix(BEST) in JOBS


def study_of(job: str) -> "Study[Any, Any]":
    """The study behind a built-in job. A neural one loads torch, or says how to install it."""
    script = job.removesuffix(BEST)
    try:
        module = import_module(f"tune_jobs.objectives.{JOBS[script].study}.predict")
    except ModuleNotFoundError as error:
        if error.name not in _STUDIES_EXTRA:
            raise
        raise InputError(
            f"{script} needs {error.name}, which is not installed. "
            "Run: pip install 'papertune[studies]'"
        ) from None
    study: Study[Any, Any] = module.BEST_STUDY if job.endswith(BEST) else module.STUDY
    return study
