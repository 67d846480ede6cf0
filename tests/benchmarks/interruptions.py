"""Seeded interruptions at random moments, from start-up to the report, of generated searches.

python -m tests.benchmarks.interruptions [COUNT [SEED]]

Each folder is interrupted until a command gets to its end, and is then checked. An interruption
counts only if it reaches a process that is running. A moment is drawn in two steps, first a phase
and then a time within it, so that the short phases get their share.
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
PHASES = ["start-up", "trials", "trials", "report"]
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


def interrupt(folder, job, kind, to_group):
    """Whether it found something to interrupt."""
    if job.poll() is not None:
        return False
    if kind in SIGNALS:
        (os.killpg if to_group or kind == "Ctrl-C" else os.kill)(job.pid, SIGNALS[kind])
        return True
    for process in folder.processes():
        with suppress(psutil.Error):
            if "seed=" in " ".join(process.cmdline()):  # it bears the name of its trial
                process.kill()
                return True
    return False


def attempt(folder, kind, seconds, draw):
    """Run the command once. Gives the phase that was interrupted, its status and time to stop."""
    wanted = "trials" if kind == "killed worker" else draw.choice(PHASES)
    records, starts = folder.records(), len(folder.lines("starts.txt"))
    job, began = folder.start(), time.monotonic()
    while job.poll() is None and PHASES.index(folder.phase_now(starts)) < PHASES.index(wanted):
        if time.monotonic() - began > SECONDS_TO_STALL:
            break
        time.sleep(0.1)
    time.sleep(draw.uniform(0, seconds[wanted]))
    phase = folder.phase_now(starts)
    was_hit, sent = interrupt(folder, job, kind, draw.random() < 0.5), time.monotonic()
    status = finish(folder, job, records, starts)
    return phase if was_hit else None, status, time.monotonic() - sent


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
        while status != 0 and tally.total() < count:
            kind = KINDS[tally.total() % len(KINDS)]
            if folder.phase_now(0) == "report" and kind == "killed worker":
                break
            phase, status, wait = attempt(folder, kind, seconds[search], draw)
            output = "\n".join(folder.lines("output.txt"))
            print(f"{folder.path.name}: {kind} in {phase}: {status}, {wait:.1f} s", flush=True)
            # Until Python has imported papertune, a signal has its default effect.
            allowed = {130, -SIGNALS[kind]} if kind in SIGNALS and phase else {0}
            if wait < 1:  # it was on its way out
                allowed.add(0)
            assert status in allowed, output
            if phase:
                tally[kind, phase] += 1
                waits += [wait] if kind in SIGNALS else []
        if status != 0:
            before = folder.records(), len(folder.lines("starts.txt"))
            assert finish(folder, folder.start(), *before) == 0, folder.lines("output.txt")
        check_finished(folder, whole[search])
    for kind in KINDS:
        print(kind, {phase: tally[kind, phase] for phase in dict.fromkeys(PHASES)})
    waits.sort()
    print(f"{tally.total()} interruptions of {folders} folders; every check held.")
    print(
        f"From a signal to the exit: median {waits[len(waits) // 2]:.1f} s, most {waits[-1]:.1f} s"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
