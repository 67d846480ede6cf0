"""Sparing Tune the work that serves no search of ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from ray.air.execution.resources.request import ResourceRequest
from ray.tune.execution.tune_controller import TuneController
from ray.tune.registry import get_trainable_cls


@contextmanager
def with_shortcuts() -> Iterator[None]:
    """The run folder is the record, so Tune need neither save its trials nor analyse them.

    For each trial it would also unpickle the workers' class and declare it to Ray anew, and compare
    some twenty requests for resources through `inspect`. Their cached hashes say the same.
    """
    with (
        patch.object(TuneController, "checkpoint", lambda *_, **__: None),
        patch("ray.tune.tune.ExperimentAnalysis", lambda **_: None),
        patch("ray.tune.experiment.trial.get_trainable_cls", cache(get_trainable_cls)),
        patch.object(ResourceRequest, "__eq__", lambda one, other: hash(one) == hash(other)),
    ):
        yield
