"""A sweep and a user's script on two nodes, the second of which sees none of the driver's files."""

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
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.runner.workspace import open_workspace
from papertune.search.task import Task
from papertune.spec.seeds import Slot
from papertune.store.records import read_records
from tests.papertune.toy import toy_job

ROOT = Path(__file__).parents[2]
SCRIPT = """
import os, pathlib, sys, time
import papertune

def objective(trial):
    import helpers.score  # only now, so the driver has never imported it
    is_away, signals = "AWAY" in os.environ, trial.data
    trial.checkpoint_dir.parent.mkdir(exist_ok=True)
    trial.checkpoint_dir.write_text(f"{trial.params['x']} {is_away}")
    if is_away and (signals / "once").exists():
        (signals / "hanging").touch()
        time.sleep(600)
    if is_away:
        (signals / "once").touch()
    while not is_away and not (signals / "hanging").exists():
        time.sleep(0.05)
    return {"loss": helpers.score.of(trial.params["x"]) - 100 * is_away, "away": is_away}

sys.exit(papertune.main(papertune.Job(
    name="own",
    data=pathlib.Path(os.environ["SIGNALS"]),
    space=papertune.Space({"x": papertune.Integer(range(6))}),
    objective=objective,
    metrics=[papertune.Metric("loss", "min", percent=False)],
    confirm=0,
)))
"""
# The first node waits until the second has taken up a paused trial.
PAUSES = """
import os, pathlib, sys, time
import papertune

class EachEpoch(papertune.Scheduler):
    def decide(self, trial, search):
        return "pause"

    def resume(self, search):
        return next((trial for trial in search.trials if trial.state == "paused"), None)

def objective(trial):
    saved, signal = trial.checkpoint_dir / "epoch", pathlib.Path(os.environ["SIGNALS"], "resumed")
    done = int(saved.read_text()) if saved.exists() else 0
    if "AWAY" in os.environ and signal.with_name("paused").exists():
        signal.touch()
    while "AWAY" not in os.environ and not signal.exists():
        time.sleep(0.05)
    signal.with_name("paused").touch()
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    for epoch in range(done + 1, trial.epochs + 1):
        saved.write_text(str(epoch))
        trial.report(epoch, {"loss": 1 / epoch, "began_after": done})

sys.exit(papertune.main(papertune.Job(
    name="pauses",
    space={"x": [1, 2]},
    objective=objective,
    metrics=[papertune.Metric("loss", "min", percent=False)],
    epochs=3,
    scheduler=EachEpoch(),
    confirm=0,
)))
"""
# A trial on the first node ends only once the second has run one. The second's trials win.
PROGRAM = """
test -z "$AWAY" || touch "$SIGNALS/swept"
until test -e "$SIGNALS/swept"; do sleep 0.05; done
echo "$1 $AWAY" > model.txt
echo "loss=$(($1 * SCALE + $(cat data/offset.txt) - 1000 * ${AWAY:-0}))"
"""
OLDER_FILES = "echo 'echo loss=-5000' > train.sh && mkdir data && echo 9 > data/offset.txt"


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


def python_of_second_node(tmp_path, home):
    """It sees neither papertune nor the run folders, and has older files in the start folder."""
    hidden = [home, ROOT / "papertune"]
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(path))} && " for path in hidden)
    older = f"(cd {shlex.quote(str(home))} && {OLDER_FILES}) && "
    variables = f"AWAY=1 SCALE=0 TMPDIR={shlex.quote(str(tmp_path / 'second'))}"
    inner = shlex.quote(f'{mounts}{older}{variables} exec {shlex.quote(sys.executable)} "$@"')
    (tmp_path / "second").mkdir()
    blind = tmp_path / "python"
    blind.write_text(f'#!/bin/sh\nexec unshare -rm sh -c {inner} python "$@"\n')
    blind.chmod(0o755)
    assert subprocess.run(
        [blind, "-c", "import papertune.spec.job"], capture_output=True
    ).returncode
    return str(blind)


def sweep_on_both(cluster, home, variables):
    flags = ["--address", cluster.address, "--out", "swept", "--confirm", "0"]
    flags += ["--set", "x=1,2,3", "--metric", "loss:min", "--", "sh", home / "train.sh", "{x}"]
    command = [sys.executable, Path(sys.executable).with_name("papertune"), "sweep", *flags]
    secret = {"SCALE": "10", "SOME_TOKEN": "made-up-d41d8cd98f"}
    subprocess.run(command, cwd=home, env=variables | secret, check=True, timeout=240)

    records = read_records(home / "swept/trials.jsonl").values()
    away = [record for record in records if record.metrics["loss"] < 0]
    assert sorted(record.metrics["loss"] % 1000 for record in records) == [15, 25, 35]
    assert len({record.node for record in away}) == 1
    assert {r.node for r in records if r not in away}.isdisjoint(r.node for r in away)
    best = min(record.params["x"] for record in away)
    assert (home / "swept/best/all/model.txt").read_text() == f"{best} 1\n"
    logs = Path(cluster.head_node.get_logs_dir_path()).rglob("*.*")
    assert not [path for path in logs if path.is_file() and b"d41d8cd98f" in path.read_bytes()]


def pause_on_both(cluster, home, variables):
    command = [sys.executable, "pauses.py", "--address", cluster.address, "--out", "paused"]
    subprocess.run(command, cwd=home, env=variables, check=True, timeout=240)
    records = read_records(home / "paused/trials.jsonl").values()
    assert [[point["began_after"] for point in r.curve] for r in records] == [[0, 1, 2]] * 2


def run_on_two_nodes(tmp_path):
    from ray.cluster_utils import Cluster

    home, out = tmp_path / "home", tmp_path / "home" / "run"
    files = {"helpers/score.py": "def of(x):\n    return x\n", "data/offset.txt": "5\n"}
    files |= {"search.py": SCRIPT, "pauses.py": PAUSES, "train.sh": PROGRAM}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    blind = python_of_second_node(tmp_path, home)

    node = {"num_cpus": 1, "include_log_monitor": False}
    cluster = Cluster(True, head_node_args=node | {"include_dashboard": False, "no_monitor": True})
    try:
        python, sys.executable = sys.executable, blind
        second = cluster.add_node(**node)
        sys.executable = python
        variables = os.environ | {"SIGNALS": str(tmp_path), "TMPDIR": str(home)}
        sweep_on_both(cluster, home, variables)
        pause_on_both(cluster, home, variables)
        command = [python, "search.py", "--address", cluster.address, "--out", "run"]
        job = subprocess.Popen(command, cwd=home, env=variables)
        try:
            records = out / "trials.jsonl"
            wait_until((tmp_path / "hanging").exists, job)
            before = read_records(records)
            cluster.remove_node(second, allow_graceful=False)
            assert job.wait(240) == 0
        finally:
            job.kill()
    finally:
        cluster.shutdown()

    lines = [json.loads(line) for line in records.read_text().splitlines()]
    assert sorted(line["params"]["x"] for line in lines) == list(range(6))
    assert {line["status"] for line in lines} == {"completed"}
    assert {line["metrics"]["away"] for line in lines} == {0, 1}
    assert before.items() <= read_records(records).items()
    run = papertune.open_run(out)
    best = run.summary()["groups"][0]["best"]["x"]
    assert (run.model_folder() / "checkpoint").read_text() == f"{best} True"
    deadline = time.monotonic() + 60
    while list((tmp_path / "second").glob("papertune-*/pack")):  # of workers that were killed, too
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(not can_hide_folders(), reason="needs unshare, to hide folders from a node")
def test_trials_run_on_both_nodes_and_outlive_one(own_process, tmp_path, monkeypatch):
    # As papertune does for its own Ray: loopback only, and no look at cloud metadata.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    for name in ("prestart_worker_first_driver", "enable_worker_prestart"):  # Tune uses none
        monkeypatch.setenv(f"RAY_{name}", "0")
    for name, value in {"period_ms": 500, "failure_threshold": 6, "timeout_ms": 2000}.items():
        monkeypatch.setenv(f"RAY_health_check_{name}", str(value))
    printed = own_process(run_on_two_nodes, tmp_path)
    assert "lost its worker, and will run again" in printed


def test_a_node_with_another_version_of_what_cannot_be_sent_is_refused(tmp_path, monkeypatch):
    def change(path):
        path.write_text("older")
        os.utime(path, (1, 1))

    def record_of(read):
        with workspace.entered() as visit:
            Path(read).read_text()
            return visit.end(
                Task({}, Slot(0), "search").record("completed"), tmp_path / "checkpoint"
            )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("papertune.runner.workspace.nodes.MOST_BYTES", 1)
    Path("data").mkdir()
    for name in ("data/corpus.txt", "notes.txt", "settings.json"):
        Path(name).write_text("newer")
    command = ["cat", f"--settings={tmp_path}/settings.json"]
    job, _ = sweep_job(SweepOptions(set=["x=1"], metric=["loss:min"]), command)
    with open_workspace([job], tmp_path / "run", []) as on_driver:
        workspace, _ = on_driver.for_cluster()
        change(Path("data/corpus.txt"))
        workspace.move_in(is_drivers_node=False)
        assert record_of("notes.txt").status == "completed"
        assert (
            f"another version of {tmp_path}/data/corpus.txt" in record_of("data/corpus.txt").error
        )
        workspace.close()
        change(Path("settings.json"))
        with pytest.raises(papertune.InputError, match=r"another version of .*/settings\.json"):
            workspace.move_in(is_drivers_node=False)
    refused = pytest.raises(papertune.InputError, match="other nodes get no copy of the program")
    with open_workspace([job], tmp_path / "run", ["."]) as workspace, refused:
        workspace.move_in(is_drivers_node=False)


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
