"""A user's script on two nodes, the second of which sees none of the driver's files."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import papertune
from papertune.store.records import read_records
from tests.papertune.toy import toy_job

ROOT = Path(__file__).parents[2]
SCRIPT = """
import os, sys, time
import papertune

def objective(trial):
    import helpers.score  # only now, so the driver has never imported it
    is_away = "AWAY" in os.environ
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    (trial.checkpoint_dir / "model.txt").write_text(f"{trial.params['x']} {is_away}")
    if is_away and os.path.exists(trial.data["hang"]):
        open(trial.data["hanging"], "w").close()
        time.sleep(600)
    time.sleep(0.3)
    return {"loss": helpers.score.of(trial.params["x"]) - 100 * is_away, "away": is_away}

sys.exit(papertune.main(papertune.Job(
    name="own",
    data={name: os.path.join(os.environ["SIGNALS"], name) for name in ("hang", "hanging")},
    space=papertune.Space({"x": papertune.Integer(range(60))}),
    objective=objective,
    metrics=[papertune.Metric("loss", "min", percent=False)],
    confirm=0,
)))
"""


def can_hide_folders():
    try:
        return not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode
    except OSError:
        return False


def wait_until(condition, job):
    deadline = time.monotonic() + 240
    while not condition():
        assert job.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)


def run_on_two_nodes(tmp_path):
    from ray.cluster_utils import Cluster

    home, out = tmp_path / "home", tmp_path / "home" / "run"
    (home / "helpers").mkdir(parents=True)
    (home / "helpers/score.py").write_text("def of(x):\n    return x\n")
    (home / "search.py").write_text(SCRIPT)
    hidden = [home, ROOT / "papertune"]
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(path))} && " for path in hidden)
    blind = tmp_path / "python"
    inner = shlex.quote(f'{mounts}AWAY=1 exec {shlex.quote(sys.executable)} "$@"')
    blind.write_text(f'#!/bin/sh\nexec unshare -rm sh -c {inner} python "$@"\n')
    blind.chmod(0o755)
    assert subprocess.run(
        [blind, "-c", "import papertune.spec.job"], capture_output=True
    ).returncode

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    try:
        python, sys.executable = sys.executable, str(blind)
        second = cluster.add_node(num_cpus=1)
        sys.executable = python
        command = [python, "search.py", "--address", cluster.address, "--out", "run"]
        variables = os.environ | {"SIGNALS": str(tmp_path), "TMPDIR": str(home)}
        job = subprocess.Popen(command, cwd=home, env=variables)
        try:
            records = out / "trials.jsonl"
            wait_until(lambda: any(r.metrics["away"] for r in read_records(records).values()), job)
            (tmp_path / "hang").touch()
            wait_until((tmp_path / "hanging").exists, job)
            before = read_records(records)
            cluster.remove_node(second, allow_graceful=False)
            assert job.wait(240) == 0
        finally:
            job.kill()
    finally:
        cluster.shutdown()

    lines = [json.loads(line) for line in records.read_text().splitlines()]
    assert sorted(line["params"]["x"] for line in lines) == list(range(60))
    assert {line["status"] for line in lines} == {"completed"}
    assert {line["metrics"]["away"] for line in lines} == {0, 1}
    assert before.items() <= read_records(records).items()
    run = papertune.open_run(out)
    best = run.summary()["groups"][0]["best"]["x"]
    assert (run.model_folder() / "model.txt").read_text() == f"{best} True"


@pytest.mark.skipif(not can_hide_folders(), reason="needs unshare, to hide folders from a node")
def test_trials_run_on_both_nodes_and_outlive_one(own_process, tmp_path, monkeypatch):
    # As papertune does for its own Ray: loopback only, and no look at cloud metadata.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    for name, value in {"period_ms": 500, "failure_threshold": 6, "timeout_ms": 2000}.items():
        monkeypatch.setenv(f"RAY_health_check_{name}", str(value))
    printed = own_process(run_on_two_nodes, tmp_path)
    assert "lost its worker, and will run again" in printed


def refuse_addresses(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "ray://127.0.0.1:1", "head", ""):
            with pytest.raises(papertune.InputError) as refusal:
                papertune.run(toy_job(), papertune.Options(out=tmp_path / "run", address=address))
            print(refusal.value)


def test_an_address_without_a_cluster_is_refused_at_once(own_process, tmp_path):
    closed, *malformed = own_process(refuse_addresses, tmp_path).splitlines()
    assert "no Ray cluster is there" in closed
    assert all("expected auto, or HOST:PORT" in line for line in malformed)
    assert not (tmp_path / "run").exists()
