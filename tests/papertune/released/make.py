"""Write today's format-N/ beside this file: each case, cut short and whole."""

import json
import math
import shutil
import socket
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from papertune import open_run
from papertune.store.manifest import FORMAT
from tests.papertune.released import cases
from tests.papertune.toy import run_without_ray

HERE = Path(__file__).parent.resolve()
KEPT = {"manifest.json", "trials.jsonl", "decisions.jsonl", "observed.jsonl", "running", "best"}
KEPT |= {"logs", "transcripts", "checkpoints"}


def main():
    home, lines = HERE / f"format-{FORMAT}", []
    for case, trials in cases.INTERRUPTED_AFTER.items():
        folder = Path("runs", case).resolve()
        for name, stop_after in ((f"{case}-interrupted", trials), (case, math.inf)):
            job, flags = cases.command_of(case, version="1")
            run_without_ray(job, folder, stop_after, **flags)
            derived = {path.name for path in folder.iterdir()} - KEPT
            shutil.copytree(folder, home / name, ignore=shutil.ignore_patterns(*derived))
            lines.append(f'"{name}": {json.dumps(open_run(folder).summary()["groups"])}')
    (home / "groups.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    socket.gethostname = lambda: "example"
    sys.argv = ["make"]
    with TemporaryDirectory() as empty, chdir(empty):
        shutil.copy(HERE / "train.sh", empty)
        main()
