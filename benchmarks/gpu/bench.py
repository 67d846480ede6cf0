"""What every part has to work with, and the form of its results."""

import contextlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import papertune
from papertune.store.records import read_records


@dataclass(frozen=True)
class Result:
    """`status` is passed, FAILED, measured or not run."""

    name: str
    status: str
    detail: str
    trials_an_hour: float | None = None


@dataclass(frozen=True)
class Bench:
    """In a rehearsal Ray's GPU is a logical one, and trials train on the CPU."""

    out: Path
    is_rehearsal: bool
    encoder: str | None
    verses: int
    epochs: int

    def run(self, name, job, options):
        """Afresh. Gives the run and its records; what it prints goes to a log beside its folder."""
        folder = self.out / name
        shutil.rmtree(folder, ignore_errors=True)
        with (self.out / f"{name}.log").open("w") as log, contextlib.redirect_stdout(log):
            run = papertune.run(job, replace(options, out=folder))
        return run, list(read_records(run.path / "trials.jsonl").values())

    def verdict(self, name, holds, detail):
        """Of a check that means something only on CUDA."""
        return self.result(name, "passed" if holds else "FAILED", detail)

    def result(self, name, status, detail, trials_an_hour=None):
        if self.is_rehearsal:
            return Result(name, "not run", f"rehearsed on the CPU: {detail}", trials_an_hour)
        return Result(name, status, detail, trials_an_hour)


def completed(records):
    """The records, all of which must have completed."""
    if unfinished := [record for record in records if record.status != "completed"]:
        raise RuntimeError(f"a trial is {unfinished[0].status}: {unfinished[0].error}")
    return records
