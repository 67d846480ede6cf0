"""Seeded interruptions at random moments, from start-up to the report, of generated searches.

python -m benchmarks.interruptions [COUNT [SEED]]

Each folder is interrupted until it gets to its report, and is then finished and checked. An
interruption counts only if it reaches a process that is running. A moment is drawn in two steps,
first a phase and then a time within it, so that the short phases get their share.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

SCRIPT = """
import os, sys, time
from papertune import Integer, Job, Metric, Real, Space, main

def objective(trial):
    with open("starts.txt", "a") as file:
        print(trial.checkpoint_dir.name, file=file)
    loss = (trial.params["x"] - 1.7) ** 2 + abs(trial.params["n"] - 3)
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    for epoch in range(1, trial.epochs + 1):
        time.sleep(0.1)
        (trial.checkpoint_dir / "model.txt").write_text(f"{trial.params['x']} {epoch}")
        trial.report(epoch, {"loss": loss + 1 / epoch})

space = Space({"x": Real([0, 1, 2.5, 4, 6], continuous=True), "n": Integer([1, 2, 4, 8], low=1)})
metrics = [Metric("loss", "min", percent=False)]
job = Job(name="s", space=space, objective=objective, metrics=metrics, epochs=4, confirm=2)
sys.exit(main(job))
"""
SEARCHES = {
    "grid": ["--scheduler", "none"],
    "refine": ["--search", "refine", "--scheduler", "none"],
    "optuna": ["--search", "optuna", "--trials", "24", "--scheduler", "asha"],
}
SIGNALS = {
    "kill -9": signal.SIGKILL,
    "SIGTERM": signal.SIGTERM,
    "SIGHUP": signal.SIGHUP,
    "Ctrl-C": signal.SIGINT,
}
KINDS = [*SIGNALS, "killed worker"]
PHASES = ["start-up", "trials", "report"]
SECONDS_TO_STALL = 120


def as_from_a_terminal():
    """Under nohup, or in the background, this script would pass on that it ignores these."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


class Folder:
    """One search, in a working directory of its own."""

    def __init__(self, root, search, number):
        self.search, self.path = search, root / f"{search}-{number}"
        self.path.mkdir()
        (self.path / "search.py").write_text(SCRIPT)
        self.run = self.path / "runs/s"

    def start(self):
        command = [sys.executable, "search.py", "--no-dashboard", *SEARCHES[self.search]]
        with (self.path / "output.txt").open("w") as output:
            return subprocess.Popen(
                command,
                cwd=self.path,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=as_from_a_terminal,
            )

    def lines(self, name):
        path = self.path / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def records(self):
        return [json.loads(line) for line in self.lines("runs/s/trials.jsonl")]

    def best(self):
        return json.loads((self.run / "summary.json").read_text())["groups"][0]["best"]

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() == str(self.path):
                    found.append(process)
        return found

    def phase_now(self, starts_before):
        if sum(record["stage"] == "confirm" for record in self.records()) == 2:
            return "report"
        return "trials" if len(self.lines("starts.txt")) > starts_before else "start-up"


def timed_phases(folder):
    """How long each phase of an uninterrupted run takes."""
    job, seconds, last = folder.start(), Counter(), time.monotonic()
    while job.poll() is None:
        time.sleep(0.1)
        now = time.monotonic()
        seconds[folder.phase_now(0)] += now - last
        last = now
    assert job.returncode == 0, folder.lines("output.txt")
    return seconds


def kill_a_worker(folder):
    """Whether there was one, in a trial."""
    for process in folder.processes():
        with suppress(psutil.Error):
            if "seed=" in " ".join(process.cmdline()):  # it bears the name of its trial
                process.kill()
                return True
    return False


def attempt(folder, kind, seconds, draw, kills_worker):
    """Run the command once, and check what it leaves.

    Gives its status, what hit it in which phase, and the seconds from the signal to its exit.
    """
    wanted = draw.choices(PHASES, [3, 4, 1])[0]
    records, starts = folder.records(), len(folder.lines("starts.txt"))
    job, began, hits = folder.start(), time.monotonic(), []
    while job.poll() is None and PHASES.index(folder.phase_now(starts)) < PHASES.index(wanted):
        assert time.monotonic() - began < SECONDS_TO_STALL, folder.lines("output.txt")
        if kills_worker and not hits and folder.phase_now(starts) == "trials":
            hits += [("killed worker", "trials")] * kill_a_worker(folder)
        time.sleep(0.1)
    if wanted == "trials" and kills_worker:
        time.sleep(draw.uniform(0, 0.5))
        hits += [("killed worker", "trials")] * kill_a_worker(folder)
    # A continued run has fewer trials left, and over its commands a folder is hit at every stage.
    time.sleep(draw.uniform(0, seconds[wanted] * (0.4 if wanted == "trials" else 0.9)))
    phase, to_group = folder.phase_now(starts), kind == "Ctrl-C" or draw.random() < 0.5
    is_hit, sent = job.poll() is None, time.monotonic()
    if is_hit:
        (os.killpg if to_group else os.kill)(job.pid, SIGNALS[kind])
        hits.append((kind, phase))
    status = finish(folder, job, records, starts)
    wait = time.monotonic() - sent
    # Until Python has imported papertune, and once the run is over, a signal has its usual effect.
    allowed = {130, -SIGNALS[kind]} if is_hit else set()
    assert status in allowed or (status == 0 and wait < 1), (
        kind,
        status,
        folder.lines("output.txt"),
    )
    return status, hits, wait if is_hit else None


def finish(folder, job, records_before, starts_before):
    try:
        status = job.wait(SECONDS_TO_STALL)
    except subprocess.TimeoutExpired:
        job.kill()
        raise AssertionError(f"stalled: {folder.lines('output.txt')}") from None
    assert folder.records()[: len(records_before)] == records_before, "a record was lost"
    finished = {record["trial_id"] for record in records_before if record["status"] != "failed"}
    assert not finished & set(folder.lines("starts.txt")[starts_before:]), "a trial was repeated"
    return status


def check_finished(folder, whole):
    records = folder.records()
    ids = [record["trial_id"] for record in records]
    assert len(ids) == len(set(ids)), "a trial has two records"
    assert all(record["status"] != "failed" for record in records)
    assert (folder.run / "best/all/model.txt").read_text() == f"{folder.best()['x']} 4"
    assert (folder.run / "report.html").exists()
    if folder.search == "optuna":
        assert len(ids) == len(whole.records())
    else:
        assert set(ids) == {record["trial_id"] for record in whole.records()}
        assert folder.best() == whole.best()
    psutil.wait_procs(folder.processes(), timeout=5)
    assert not folder.processes(), "processes were left behind"


def main(count=100, seed=0):
    draw, tally, waits, folders = random.Random(seed), Counter(), [], 0
    root = Path(tempfile.mkdtemp(prefix="interruptions-")).resolve()
    print(f"Folders: {root}", flush=True)
    whole = {search: Folder(root, search, "whole") for search in SEARCHES}
    seconds = {search: timed_phases(folder) for search, folder in whole.items()}
    while tally.total() < count:
        search = list(SEARCHES)[folders % len(SEARCHES)]
        folder, status = Folder(root, search, folders), None
        folders += 1
        has_reported = False
        while status != 0 and not has_reported and tally.total() < count:
            kind = list(SIGNALS)[len(waits) % len(SIGNALS)]
            kills_worker = tally["killed worker", "trials"] < (tally.total() + 1) / len(KINDS)
            kills_worker &= tally.total() + 2 <= count
            status, hits, wait = attempt(folder, kind, seconds[search], draw, kills_worker)
            print(f"{folder.path.name}: {hits}: status {status}", flush=True)
            tally.update(hits)
            waits += [] if wait is None else [wait]
            has_reported = (kind, "report") in hits
        if status != 0:
            before = folder.records(), len(folder.lines("starts.txt"))
            assert finish(folder, folder.start(), *before) == 0, folder.lines("output.txt")
        check_finished(folder, whole[search])
    for kind in KINDS:
        print(kind, {phase: tally[kind, phase] for phase in PHASES})
    waits.sort()
    print(f"{tally.total()} interruptions of {folders} folders; every check held.")
    print(
        f"From a signal to the exit: median {waits[len(waits) // 2]:.1f} s, most {waits[-1]:.1f} s"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
