"""An experiment whose scores are known."""

import os
from pathlib import Path

from papertune.cli.commands import main
from papertune.experiment.report import open_experiment

PROGRAM = """echo "$0 $*" >> "$CALLS"
awk -v shift="$1" -v x="$2" -v y="$3" -v seed="$4" 'BEGIN {
    loss = (x - shift) ^ 2 + y + (seed % 1000) / 100
    print "val_loss=" loss; print "test_loss=" loss + 1 }'
"""
PAPER = """metric = "val_loss:min"
test_metric = "test_loss:min"
confirm = 2
trials = 4

[datasets.near]
shift = 1
[datasets.far]
shift = 3

[methods.a]
command = "sh a.sh {shift} {x} {y} {seed}"
set = { x = [1, 3], y = 0 }
[methods.b]
command = "sh b.sh {shift} {x} 5 {seed}"
set = { x = [1, 3] }
"""
VARIANTS = """
[ablations."with y"]
method = "a"
set = { y = 2.5 }
[ablations.retuned]
method = "a"
set = { x = [0, 4] }
retune = true
[sensitivity.a]
x = [1, 2]
"""
JOB = """import os
from papertune import Job, Metric, Real

def make_job(shift):
    def objective(trial):
        loss = (trial.params["x"] - shift) ** 2 + trial.params["decay"] + OFFSET
        return {"val_loss": loss, "test_loss": loss + 1, "process": os.getpid()}

    metrics = [Metric(name, "min", percent=False) for name in ("val_loss", "test_loss")]
    space = {"x": [1, 3], "decay": Real.between(0.01, 1, log=True)}
    return Job(name="toy", space=space, objective=objective, metrics=metrics, trials=50, confirm=9)

OFFSET = 0
"""


def run(text, *flags, status=0):
    """The scripts that it ran, each time."""
    Path("paper.toml").write_text(text)
    (calls := Path(os.environ["CALLS"])).write_text("")
    assert main(["experiment", "paper.toml", "--out", "out", *flags]) == status
    return [line.split()[0] for line in calls.read_text().splitlines()]


def means(key="cells", name="method", out="out"):
    entries = open_experiment(Path(out)).summary()[key]
    return {(each[name], each["dataset"]): each["mean"] for each in entries}
