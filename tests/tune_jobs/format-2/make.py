"""Run the best recipes on ../format-1/data, with the papertune that Python imports."""

import shutil
import socket
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tune_jobs.cli import main

import papertune
from papertune.runner.in_process import InProcessBackend

DATA = "../format-1/data"
SEARCH = "--recipe best --trials 2 --confirm 1"
FLAGS = {
    "esn_grid": f"--vectors {DATA}/esn/vectors-462-50d.txt --limit 24 --set units=6 --set folds=2",
    "meter_grid": f"--data {DATA}/verses.csv --epochs 2 --set size=4 --set layers=1",
    "dstc_search": f"--data {DATA}/dialogues --epochs 2 --set embedding_dim=4 --set hidden_dim=4",
}
NOT_DERIVED = {"manifest.json", "trials.jsonl", "artifacts", "best"}


def run_job(job):
    sys.argv = ["papertune", job.replace("_", "-"), *f"{SEARCH} {FLAGS[job]} --out {job}".split()]
    assert main(sys.argv[1:]) == 0
    for model in Path(job).glob("best/*"):
        printed = Path(f"predictions/{job}/{model.name}.jsonl")
        printed.parent.mkdir(parents=True, exist_ok=True)
        with printed.open("w", encoding="utf-8") as file, redirect_stdout(file):
            assert main(["predict", job, f"{DATA}/new/{job}.txt", "--group", model.name]) == 0
    for path in Path(job).iterdir():
        if path.name not in NOT_DERIVED:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    socket.gethostname = lambda: "example"
    papertune.Run.write_report = lambda _: None
    papertune.launch.TuneBackend = lambda *_, **__: InProcessBackend()
    for job in FLAGS:
        run_job(job)
