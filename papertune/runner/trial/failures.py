"""Describing the exception that failed a trial, from the user's own code on."""

import bdb
import os
import re
import traceback
from pathlib import Path

from papertune.runner.trial.scores import BadMetricsError
from papertune.spec.errors import TrialError
from papertune.spec.json_values import plain_text
from papertune.store.changes.fingerprint import is_users_file
from papertune.store.changes.mirrored import without_mirror

_ENGINE = str(Path(__file__).parents[2]) + "/"
_LONGEST_TEXT = 20_000
_TAKEN_FOR_A_CONFIG = re.compile("Trial' object (is not subscriptable|has no attribute 'get')")
_SEES_NO_GPU = re.compile("No CUDA GPUs are available|no CUDA-capable device")
DEBUG_HINT = (
    "A trial on a worker has no terminal. Add --debug to run trials in this process, where "
    "breakpoint() and input() work"
)


def describe_failure(error: BaseException) -> tuple[str, str]:
    """The error's text, whose last line is its cause; and its type and line."""
    if isinstance(error, TrialError):
        return plain_text(without_mirror(str(error))), plain_text(error.fault)
    described = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in described.stack if not frame.filename.startswith(_ENGINE)]
    described.stack = traceback.StackSummary.from_list(frames)
    if isinstance(error, BadMetricsError):
        text = "".join(traceback.format_list(frames)) + f"ValueError: {error}"
    else:
        text = "".join(described.format()).rstrip()
    if explanation := _explanation(error):
        text += f"\n{explanation}"
    text = without_mirror(text)
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} [...] {text[-_LONGEST_TEXT // 2 :]}"

    fault = type(error).__name__
    if places := [frame for frame in frames if is_users_file(frame.filename)] or frames:
        fault += f" at {Path(places[-1].filename).name}:{places[-1].lineno}"
    return plain_text(text), plain_text(fault)


def _explanation(error: BaseException) -> str:
    """What to add where the exception's own words would mislead."""
    text = traceback.format_exception_only(error)[-1].partition(": ")[2].strip()
    said = f"{type(error).__name__}: {text}"
    if isinstance(error, SystemExit) and isinstance(error.code, int | None):
        return f"The objective exited with status {error.code or 0}, instead of returning."
    if isinstance(error, TypeError | AttributeError) and _TAKEN_FOR_A_CONFIG.search(text):
        return (
            f"{said}. An objective gets a trial, with the parameters in trial.params. For a "
            "function of a config, use from_tune(function)"
        )
    if _SEES_NO_GPU.search(text) and os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return (
            f"{said}. The GPUs are hidden from a trial that has no share of one: give "
            "--gpus-per-trial, or use trial.device"
        )
    if isinstance(error, bdb.BdbQuit) or (isinstance(error, EOFError) and "reading a line" in text):
        return DEBUG_HINT
    if "__main__" in text and "pickle" in text.lower():
        return (
            f"{said}. Move what it names from the script into a module of its own, and import it "
            "from there"
        )
    return ""
