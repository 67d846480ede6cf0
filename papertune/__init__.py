"""Hyperparameter searches on Ray Tune that end with a paper's tables.

The names below are the public interface. Everything else, in this package and the project's
others, is internal.
"""

from papertune.adapters.tune import from_tune
from papertune.cli.program import exit_status, main
from papertune.launch import run
from papertune.results import Run, open_run
from papertune.spec.errors import DivergedError, InputError
from papertune.spec.exhibits import (
    ClassReport,
    Exhibit,
    Facts,
    LinePlot,
    Published,
    StripPlot,
    Table,
    TracePlot,
)
from papertune.spec.flags.options import Options
from papertune.spec.job import Input, Job, Setting
from papertune.spec.metrics import Metric
from papertune.spec.scheduler import Scheduler, SearchView, TrialView
from papertune.spec.spaces.axes import Choice, Integer, Real
from papertune.spec.spaces.space import Space
from papertune.spec.trial import FinishedTrial, Trial

__all__ = [
    "Choice",
    "ClassReport",
    "DivergedError",
    "Exhibit",
    "Facts",
    "FinishedTrial",
    "Input",
    "InputError",
    "Integer",
    "Job",
    "LinePlot",
    "Metric",
    "Options",
    "Published",
    "Real",
    "Run",
    "Scheduler",
    "SearchView",
    "Setting",
    "Space",
    "StripPlot",
    "Table",
    "TracePlot",
    "Trial",
    "TrialView",
    "exit_status",
    "from_tune",
    "main",
    "open_run",
    "run",
]
