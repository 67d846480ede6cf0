"""Write today's format-N/ beside this file: each case, cut short and whole, and an experiment."""

import json
import math
import shutil
import socket
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from papertune import open_run
from papertune.cli import commands
from papertune.store.manifest import FORMAT
from tests.papertune.released import cases
from tests.papertune.toy import run_without_ray

HERE = Path(__file__).parent.resolve()
KEPT = {"manifest.json", "trials.jsonl", "decisions.jsonl", "observed.jsonl", "running", "best"}
KEPT |= {"logs", "transcripts", "checkpoints"}


def keep(folder, copy):
    derived = {path.name for path in folder.iterdir()} - KEPT
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(*derived))


def write_searches(home):
    lines = []
    for case, trials in cases.INTERRUPTED_AFTER.items():
        folder = Path("runs", case).resolve()
        for name, stop_after in ((f"{case}-interrupted", trials), (case, math.inf)):
            job, flags = cases.command_of(case, version="1")
            run_without_ray(job, folder, stop_after, **flags)
            keep(folder, home / name)
            lines.append(f'"{name}": {json.dumps(open_run(folder).summary()["groups"])}')
    (home / "groups.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_experiment(home):
    folder = Path("runs/paper")
    assert commands.main(["experiment", "paper.toml", "--no-dashboard"]) == 0
    for cell in folder.glob("*/*/*/manifest.json"):
        keep(cell.parent, home / cell.parent.relative_to(folder))
    for name in ("experiment.json", "summary.json"):
        shutil.copy(folder / name, home)


if __name__ == "__main__":
    socket.gethostname = lambda: "example"
    sys.argv = ["make"]
    with TemporaryDirectory() as empty, chdir(empty):
        for name in ("train.sh", "paper.toml"):
            shutil.copy(HERE / name, empty)
        write_searches(HERE / f"format-{FORMAT}")
        write_experiment(HERE / f"format-{FORMAT}/experiment")
