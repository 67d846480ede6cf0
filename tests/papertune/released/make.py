"""Write format-N/ here with the papertune that Python imports: each case, cut short and whole."""

import json
import os
import platform
import shutil
import signal
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cases

import papertune
from papertune.store.manifest import FORMAT
from papertune.store.records import RecordWriter

KEPT = {"manifest.json", "trials.jsonl", "decisions.jsonl", "observed.jsonl", "running", "best"}
KEPT |= {"logs", "transcripts", "checkpoints"}


def run(case, out):
    flags = {"out": out, "dashboard": False, "cpus_per_trial": len(os.sched_getaffinity(0))}
    if case == "sweep":
        from papertune.sweep import SweepOptions, sweep_job

        options = SweepOptions(**cases.SWEEP_FLAGS, **flags)
        job = sweep_job(options, cases.SWEEP_COMMAND)[0]
        papertune.run(job, replace(options, set=[], confirm=None))
    else:
        version = {"version": "1"} if FORMAT > 1 and case != "refine" else {}
        papertune.run(cases.job_of(case, **version), papertune.Options(**flags))


def interrupting_after(trials):
    append, recorded = RecordWriter.append, []

    def counted(writer, record):
        append(writer, record)
        recorded.append(record)
        if len(recorded) == trials:
            os.kill(os.getpid(), signal.SIGINT)

    return patch.object(RecordWriter, "append", counted)


def keep(folder, target):
    """The folder less its derived files. Returns what the release says of its groups."""
    derived = {path.name for path in folder.iterdir()} - KEPT
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns(*derived))
    return papertune.open_run(target).summary()["groups"]


def main():
    home, groups = Path(f"format-{FORMAT}"), {}
    for case, trials in list(cases.INTERRUPTED_AFTER.items())[: 3 if FORMAT == 1 else None]:
        folder = Path("runs", case)
        with interrupting_after(trials), suppress(KeyboardInterrupt):
            run(case, folder)
        groups[f"{case}-interrupted"] = keep(folder, home / f"{case}-interrupted")
        run(case, folder)
        groups[case] = keep(folder, home / case)
    lines = [f"{json.dumps(name)}: {json.dumps(each)}" for name, each in groups.items()]
    (home / "groups.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    platform.node = socket.gethostname = lambda: "example"
    papertune.Run.write_report = lambda _: None
    if FORMAT > 1:  # the first release could only run on Ray
        from papertune.runner.in_process import InProcessBackend

        papertune.launch.TuneBackend = lambda *_, **__: InProcessBackend()
    main()
