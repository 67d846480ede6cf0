"""Sparing Tune the work that serves no search of ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ray.air.execution.resources.request import ResourceRequest
from ray.tune.execution.tune_controller import TuneController


@contextmanager
def with_shortcuts() -> Iterator[None]:
    """The run folder is the record, so Tune need neither save its trials nor analyse them.

    It also compares requests for resources some twenty times a trial, each time through
    `inspect`. A request's hash is of the same arguments, and is cached.
    """
    with (
        patch.object(TuneController, "checkpoint", lambda *_, **__: None),
        patch("ray.tune.tune.ExperimentAnalysis", lambda **_: None),
        patch.object(ResourceRequest, "__eq__", lambda one, other: hash(one) == hash(other)),
    ):
        yield
