"""Hyperparameter searches on Ray Tune that end with a paper's tables.

The names below are the public interface. Everything else, in this package and the project's
others, is internal.
"""

from papertune.axes import Choice, Integer, Real
from papertune.errors import DivergedError, InputError
from papertune.exhibits import (
    ClassReport,
    Exhibit,
    Facts,
    LinePlot,
    Published,
    StripPlot,
    Table,
    TracePlot,
)
from papertune.job import Input, Job, Setting
from papertune.launch import exit_status, main, run
from papertune.metrics import Metric
from papertune.options import Options
from papertune.results import Run, open_run
from papertune.space import Space
from papertune.trial import Trial

__all__ = [
    "Choice",
    "ClassReport",
    "DivergedError",
    "Exhibit",
    "Facts",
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
    "Setting",
    "Space",
    "StripPlot",
    "Table",
    "TracePlot",
    "Trial",
    "exit_status",
    "main",
    "open_run",
    "run",
]
