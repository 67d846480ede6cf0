"""How long `--budget 10m` takes on Ray, for trials that sleep.

    python -m benchmarks.budget 1|60|mixed [BUDGET]

The time is that of the whole command, from its start to its exit after the report.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import papertune

LENGTHS = {"1": [1], "60": [60], "mixed": [1, 5, 20, 60]}
SCRIPT = """
import time
import papertune
from papertune import Job, Metric, Real

def objective(trial):
    time.sleep(trial.params["length"])
    return {{"loss": (trial.params["x"] - 0.3) ** 2 - trial.params["length"] / 1e4}}

space = {{"x": Real.between(0, 1), "length": {lengths}}}
metrics = [Metric("loss", "min", percent=False)]
job = Job(name="sleeps", space=space, objective=objective, metrics=metrics)
raise SystemExit(papertune.main(job))
"""

if __name__ == "__main__":
    kind, budget = [*sys.argv[1:], "10m"][:2]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(SCRIPT.format(lengths=LENGTHS[kind]))
        began = time.monotonic()
        command = [sys.executable, "job.py", "--budget", budget, "--out", "run"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        minutes = (time.monotonic() - began) / 60
        trials = papertune.open_run(Path(folder, "run")).trials().query("status == 'completed'")
    print(f"{kind}: {minutes:.2f} minutes; completed {trials.stage.value_counts().to_dict()}")
