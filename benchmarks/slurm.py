"""Whether a search that needs three of SLURM's time limits ends as an uninterrupted one does.

    python -m benchmarks.slurm [MINUTES] [FLAG...]

It starts a SLURM of its own on loopback, as the tests do, and submits the same search twice to one
node: with that limit, by default 1, and with none. The second job stays until the first has ended,
so its Ray is beside each of the first's. Trials sleep, on generated curves that cross: an epoch
takes as many seconds as the limit has minutes. The flags go to both jobs.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.kills import outcome
from tests.papertune.slurm_site import running_slurm, say, shown, wait_until

LIMIT = sys.argv[1] if sys.argv[1:] else "1"
SCRIPT = """
import math, os, pathlib, random, time
import papertune
from papertune import Job, Metric, Real

def objective(trial):
    x, rate, saved = trial.params["x"], trial.params["rate"], trial.checkpoint_dir / "epoch"
    while trial.may_test and os.environ["WAIT"] and not os.path.exists(os.environ["WAIT"]):
        time.sleep(0.2)
    for epoch in range(int(saved.read_text()) + 1 if saved.exists() else 1, trial.epochs + 1):
        time.sleep(int(os.environ["EPOCH"]))
        noise = random.Random(f"{x} {rate} {trial.seed} {epoch}").gauss(0, 0.01)
        loss = (x - 0.62) ** 2 + 0.2 * rate + math.exp(-rate * epoch) + noise
        trial.report(epoch, {"loss": loss})
        trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
        saved.with_suffix(".new").write_text(str(epoch))
        saved.with_suffix(".new").replace(saved)

space = {"x": Real.between(0, 1), "rate": Real.between(0.1, 1, log=True)}
metrics = [Metric("loss", "min", percent=False)]
job = Job(name="sleeps", space=space, objective=objective, metrics=metrics, epochs=8, confirm=2)
raise SystemExit(papertune.main(job))
"""


def submit(folder, name, options, wait=""):
    command = ["env", f"WAIT={wait}", f"EPOCH={LIMIT}", sys.executable, "job.py", "--out", name]
    command += ["--search=optuna", "--trials=20", "--slurm", options, *sys.argv[2:]]
    return re.search(r"scancel (\d+)", subprocess.check_output(command, cwd=folder, text=True))[1]


def wait_for(job):
    wait_until(lambda: not say("squeue", "--noheader", f"--jobs={job}"), seconds=1800)


if __name__ == "__main__":
    with running_slurm(), tempfile.TemporaryDirectory() as place:
        folder, began = Path(place, "project"), time.monotonic()
        folder.mkdir()
        (folder / "job.py").write_text(SCRIPT)
        jobs = {"whole": submit(folder, "whole", "", wait=Path(place, "ended"))}
        jobs["limited"] = submit(folder, "limited", f"--time={LIMIT}")
        wait_for(jobs["limited"])
        minutes, beside = (time.monotonic() - began) / 60, shown(jobs["whole"], "State")
        Path(place, "ended").touch()
        wait_for(jobs["whole"])
        for name in jobs:
            log = (folder / name / "slurm/job.log").read_text()
            print(name, *re.findall(r".*(?:SLURM job|Ray dashboard|lost).*", log), sep="\n  ")
        (trials, decisions), (whole_trials, whole_decisions) = (
            outcome(folder / name) for name in ("limited", "whole")
        )
    print(f"The limited job took {minutes:.1f} minutes; the other was then {beside}.")
    print(f"The same winner: {decisions[-1] == whole_decisions[-1]}")
    print(f"The same {len(trials)} trials and curves: {trials == whole_trials}")
    print(f"The same {len(decisions)} decisions: {decisions == whole_decisions}")
