"""The main job as a process of its own: interrupted, killed, and watched by strace."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from papertune import open_run
from papertune.runner.scratch import clear_abandoned
from tests.papertune.test_own_model import with_own_packages
from tests.papertune.toy import run_without_ray
from tune_jobs.esn_grid import Options, make_job

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

SCRIPT = Path(__file__).parents[2] / "tune_jobs" / "esn_grid.py"
AXES = ["mode=scl", "units=150", "spectral_radius=1,2", "input_scaling=1,3", "leak_rate=0.1,0.3"]


def flags(out):
    return ["--out", str(out), "--confirm", "2", *(f"--set={axis}" for axis in AXES)]


def whole_lines(out):
    path = out / "trials.jsonl"
    return path.read_text().split("\n")[:-1] if path.exists() else []


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [path.parent.name] if marker in str(path.readlink()) else []
    return found


def wait_until(condition, what):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(0.02)


def test_after_ctrl_c_and_kill_9_the_same_command_ends_as_an_unbroken_run(tmp_path):
    marker = uuid.uuid4().hex  # every process of the job starts in this folder
    (cwd := tmp_path / marker).mkdir()
    out, kept = tmp_path / "run", []
    for stage, stop, status in (("coarse", os.killpg, 130), ("fine", os.kill, -9)):
        job = subprocess.Popen(
            [sys.executable, SCRIPT, *flags(out), "--no-dashboard"],
            cwd=cwd,
            start_new_session=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            wait_until(
                lambda stage=stage, job=job: (
                    job.poll() is not None
                    or any(json.loads(line)["stage"] == stage for line in whole_lines(out))
                ),
                f"no {stage} trial ended",
            )
            assert len(processes_with(marker)) > 3
            stop(job.pid, signal.SIGINT if status == 130 else signal.SIGKILL)
            assert job.wait(120) == status
        finally:
            job.kill()
        if status == -9:
            clear_abandoned()  # as the next job does
        wait_until(lambda: not processes_with(marker), "Ray's processes were left behind")
        assert "Traceback" not in job.communicate()[1]
        assert whole_lines(out)[: len(kept)] == kept
        kept = whole_lines(out)
        assert not open_run(out).summary()["groups"][0]["finished"]
    job = make_job(Options())
    run_without_ray(job, out, set=AXES, confirm=2)

    unbroken = run_without_ray(job, tmp_path / "whole", set=AXES, confirm=2)
    assert whole_lines(out)[: len(kept)] == kept
    ids = [json.loads(line)["trial_id"] for line in whole_lines(out)]
    assert sorted(ids) == sorted(record.trial_id for record in unbroken)
    best = [open_run(path).summary()["groups"][0]["best"] for path in (out, tmp_path / "whole")]
    assert best[0] == best[1]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_run_with_the_dashboard_uses_no_address_but_loopback(tmp_path):
    """It starts beside a user's packages, which have the names of those that the job imports."""
    with_own_packages(tmp_path, has_init=True)
    log, home = tmp_path / "strace.log", tmp_path / "home"
    home.mkdir()
    trace = ["strace", "--seccomp-bpf", "-fqq", "-e", "trace=connect,bind,sendto,listen", "-o", log]
    job = [Path(sys.executable).with_name("papertune"), "esn-grid", *flags("run")]
    job += ["--search", "optuna", "--trials", "1", "--concurrency", "1"]
    environment = {n: v for n, v in os.environ.items() if not n.startswith("RAY_AUTH")}
    environment["HOME"] = str(home)
    result = subprocess.run(
        [*trace, *job], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "Trials: 3 completed." in result.stdout
    assert "Ray dashboard: http://127.0.0.1:" in result.stdout
    assert (home / ".ray/auth_token").stat().st_mode & 0o077 == 0
    assert not (home / "ray_bootstrap_config.yaml").exists()

    calls = log.read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
