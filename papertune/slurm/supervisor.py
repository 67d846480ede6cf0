"""The first process of a submitted job. It runs the command, and requeues the job if that is cut.

SLURM sends the same signal for a time limit, a preemption and `scancel`, so it is asked which.
"""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from datetime import datetime
from enum import Enum
from pathlib import Path

from papertune.slurm.client import SlurmError, call, fields_of
from papertune.slurm.stretches import VARIABLE, Stretches

MOST_FRUITLESS = 2
"""Starts in a row without progress. One may go on a download, or on filling a cache."""

_SECONDS_TO_STOP = 20
_TRIES_TO_ASK = 3


class Cut(Enum):
    """Why the command was stopped, if the job is to go on."""

    TIME_LIMIT = "at its time limit"
    LOST_RAY = "for want of Ray"
    PREEMPTION = "for preemption"
    REQUEUE = "by SLURM, which has requeued it"


def supervise(folder: Path, command: Sequence[str]) -> int:
    """Return the job's exit status. `folder` is for the job's own files."""
    job, restarts = os.environ["SLURM_JOB_ID"], int(os.environ.get("SLURM_RESTART_COUNT", 0))
    path, began = folder / "stretches.json", time.monotonic()
    if not restarts:
        Stretches().write(path)
    _say(job, f"{'continues' if restarts else 'starts'} on {os.environ['SLURM_JOB_NODELIST']}.")
    status, was_warned = _run(command, path)
    stretches = Stretches.read(path)
    own = Cut.TIME_LIMIT if was_warned else Cut.LOST_RAY if stretches.has_lost_ray else None
    cut = _cut(job, restarts, own) if status else None
    if cut is None:
        _say(job, f"ends with status {status}.")
        return status

    stretches.has_lost_ray = False
    stretches.seconds += time.monotonic() - began
    if stretches.note_progress():
        stretches.fruitless = 0
    elif cut in (Cut.TIME_LIMIT, Cut.LOST_RAY):
        stretches.fruitless += 1
    stretches.write(path)
    _say(job, f"was stopped {cut.value}.")
    if cut is Cut.REQUEUE:
        return status
    if stretches.fruitless >= MOST_FRUITLESS:
        advice = " Raise --time, or have trials continue from a checkpoint."
        _say(
            job,
            f"is not requeued: in {MOST_FRUITLESS} starts in a row no trial has ended or got "
            f"further.{advice if cut is Cut.TIME_LIMIT else ''}",
        )
        return 1
    try:
        call("scontrol", "requeue", job)
    except SlurmError as error:
        _say(job, f"cannot be requeued: {error}. Submit the same command to continue.")
        return 1
    _say(job, "is requeued.")
    return status


def _run(command: Sequence[str], path: Path) -> tuple[int, bool]:
    """Its status as a shell gives it, and whether SLURM has warned of the time limit."""
    received: list[int] = []
    for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: received.append(number))
    with subprocess.Popen(command, env=os.environ | {VARIABLE: str(path)}) as process:
        while process.poll() is None and not received:
            time.sleep(0.2)
        process.terminate()
        try:
            process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            process.kill()
    status = process.returncode
    return (status if status >= 0 else 128 - status), signal.SIGUSR1 in received


def _cut(job: str, restarts: int, own: Cut | None) -> Cut | None:
    """None if the command has failed by itself, or the job is cancelled.

    Args:
        own: the cause, if SLURM has not touched the job.
    """
    for _ in range(_TRIES_TO_ASK):  # a busy controller drops questions
        try:
            shown = fields_of(job, ["State", "Reason", "RestartCnt", "PreemptTime", "EndTime"])
            break
        except SlurmError as error:
            _say(job, f"cannot learn why it was stopped: {error}.")
    else:
        return None
    state, reason, count, preempted, end = shown
    if int(count) > restarts:
        return Cut.REQUEUE
    if state == "RUNNING":  # a preempted job may have a time of grace
        return Cut.PREEMPTION if preempted.isdecimal() else own
    if reason == "TimeLimit":
        return Cut.TIME_LIMIT
    # A job that is cancelled in its time of grace ends later than it was preempted.
    is_preempted = preempted.isdecimal() and end.isdecimal() and int(end) - int(preempted) <= 1
    return Cut.PREEMPTION if is_preempted else None


def _say(job: str, text: str) -> None:
    print(f"{datetime.now():%Y-%m-%d %H:%M:%S}  SLURM job {job} {text}", flush=True)
