"""Ending an objective from outside, even one that catches every exception."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn


class TrialEnded(BaseException):
    """Unwinds an objective that must not go on. `except Exception` lets it pass."""


class Ending:
    """Raises `TrialEnded`: plainly at first, so that the objective's clean-up runs.

    If the objective catches that and carries on, the next one is raised again by the first line
    of the handler that catches it, which a bare `except:` cannot guard.
    """

    def __init__(self) -> None:
        self.was_raised = False
        self.is_in_objective = False
        self._is_tracing = False

    @contextmanager
    def around_objective(self) -> Iterator[None]:
        tracer = sys.gettrace()
        self.is_in_objective = True
        try:
            yield
        finally:
            self.is_in_objective = False
            if self._is_tracing:
                sys.settrace(tracer)

    def raise_now(self) -> NoReturn:
        if self.was_raised:
            self._trace_the_objective()
        self.was_raised = True
        raise TrialEnded

    def _trace_the_objective(self) -> None:
        self._is_tracing = True
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not call_objective.__code__:
            if not frame.f_globals.get("__name__", "").startswith("papertune."):
                frame.f_trace = _raise_at_next_line
            frame = frame.f_back
        sys.settrace(lambda *_: None)  # a frame's own tracer is called only while there is one


def call_objective(objective: Any, trial: Any) -> Any:
    """This frame marks where the objective's own frames begin."""
    return objective(trial)


def _raise_at_next_line(frame: FrameType, event: str, argument: Any) -> Any:
    if event == "line":
        raise TrialEnded
    return _raise_at_next_line
