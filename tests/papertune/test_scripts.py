"""Scripts as a researcher writes them, each in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import papertune
from papertune.runner.scratch import MARKER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at other processes")

JOB = """
job = Job(name="own", space=Space({"x": Integer([1, 2])}), objective=objective,
          metrics=[Metric("loss", "min", percent=False)], confirm=0)
"""
END = "\nsys.exit(main(job))\n"


def write(folder, body, end=JOB + END):
    (folder / "own.py").write_text(f"import os, sys, time\nfrom papertune import *\n{body}{end}")


def python(folder, *flags, typed=""):
    command = [sys.executable, "own.py", "--no-dashboard", *flags]
    return subprocess.run(command, cwd=folder, input=typed, capture_output=True, text=True)


@pytest.mark.slow
def test_debug_stops_at_a_breakpoint_without_ray_and_leaves_the_folder_alone(tmp_path):
    body = """
def objective(trial):
    print("ray is loaded:", "ray" in sys.modules)
    secret = 21 * trial.params["x"]
    breakpoint()
    return {"loss": 1 / (secret - 21)}
"""
    write(tmp_path, body)
    result = python(tmp_path, "--debug", typed="p secret * 1000\nc\np secret * 1000\nc\n")
    assert result.returncode == 0, result.stderr
    for expected in ("ray is loaded: False", "21000", "42000", "ZeroDivisionError", "1 completed"):
        assert expected in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["own.py"]
    assert python(tmp_path, "--debug", typed="q\n").returncode == 130


OWN_FLAGS = """
import multiprocessing, pickle
from dataclasses import dataclass

@dataclass(frozen=True, kw_only=True)
class Flags(Options):
    depth: int = 0
    law: str = "uniform"

class Model:
    pass

def square(number):
    return number * number

def make_job(flags):
    def objective(trial):
        if trial.params["device"] == "tune":
            from ray import tune
            tune.report({"loss": 0})
        import torch
        with multiprocessing.Pool(1) as pool:
            [squared] = pool.map(square, [flags.depth])
        pickle.dumps(Model())
        return {"loss": squared + len(flags.law), "drawn": torch.rand(1), "pid": os.getpid()}
    space = Space({"device": Choice(["phone", "watch", "tune"])})
    metrics = [Metric("loss", "min")]
    return Job(name="own", space=space, objective=objective, metrics=metrics, confirm=0)

sys.exit(main(make_job, Flags))
"""


@pytest.mark.slow
def test_a_script_keeps_its_own_flags_and_names_and_may_use_a_pool_and_a_late_torch(tmp_path):
    write(tmp_path, OWN_FLAGS, end="")
    result = python(tmp_path, "--depth", "3", "--law", "zipf", "--cpus-per-trial", "2")
    assert result.returncode == 0, result.stdout + result.stderr
    trials = papertune.open_run(tmp_path / "runs/own").trials().set_index("device")
    assert trials.loss.dropna().to_dict() == {"phone": 13, "watch": 13}
    assert trials.pid["phone"] == trials.pid["watch"]
    assert trials.drawn["phone"] == trials.drawn["watch"]
    assert "cannot call tune.report. Pass objective=from_tune" in result.stdout


HANGS = """
import subprocess
HANGING = os.path.abspath("hanging")
def objective(trial):
    subprocess.Popen(["sleep", "600"])
    open(HANGING, "w").close()
    time.sleep(600)
"""


@contextmanager
def started(folder):
    (folder / "hanging").unlink(missing_ok=True)
    command = [sys.executable, "own.py", "--no-dashboard", "--set", "x=1"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, cwd=folder, start_new_session=True, **pipes) as job:
        try:
            yield job
        finally:
            with suppress(psutil.Error):
                job.kill()


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def gcs_of(job):
    with suppress(psutil.Error):
        return next((child for child in job.children() if child.name() == "gcs_server"), None)


def are_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return wait_for(lambda: all(map(is_gone, processes)))


@pytest.mark.slow
def test_a_run_outlives_kill_9_ctrl_c_at_start_up_and_the_death_of_ray(tmp_path):
    write(tmp_path, HANGS)
    with started(tmp_path) as job:
        wait_for((tmp_path / "hanging").exists)
        left, scratch = job.children(recursive=True), Path(gcs_of(job).environ()[MARKER])
        assert scratch.exists()
        job.kill()

    with started(tmp_path) as job:
        wait_for(lambda: gcs_of(job))
        assert not scratch.exists()
        assert are_gone(left)
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(60) == 130

    with started(tmp_path) as job:
        wait_for((tmp_path / "hanging").exists)
        left, scratch = job.children(recursive=True), Path(gcs_of(job).environ()[MARKER])
        assert os.getpgid(gcs_of(job).pid) != job.pid  # out of reach of a signal to the group
        gcs_of(job).kill()
        assert job.wait(45) == 1
        assert "Ray's control store (GCS) has died. Run the same" in job.stderr.read()
    assert are_gone(left)
    assert not scratch.exists()
    assert papertune.open_run(tmp_path / "runs/own").trials().empty
