"""Submitting this process's command as a SLURM job."""

import fcntl
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from papertune.console import make_console
from papertune.slurm.client import SlurmError, call, fields_of, for_squeue, without_allocation
from papertune.slurm.sbatch_options import SbatchOptions
from papertune.slurm.script import Script
from papertune.slurm.stretches import is_submitted
from papertune.spec.errors import InputError
from papertune.spec.secrets import masked_command
from papertune.store.folder import Folder

_SECONDS_OF_WARNING = 10
"""SLURM looks at its jobs' time every 30 s, so the warning comes 30 s or more before the end."""


def must_submit(options: str | None) -> bool:
    """For the value of `--slurm`. The submitted command has that flag too, and runs."""
    return options is not None and not is_submitted()


def submit(options: str | None, out: Path, *, dry_run: bool) -> None:
    """Submit the command that started this process, and say how to follow it.

    Only a dry run returns. It shows what would be submitted, and has SLURM check that.

    Args:
        options: the value of `--slurm`.
        out: the command's output folder. The job's own files go into `slurm/` there.

    Raises:
        InputError: nothing was submitted or written.
        SystemExit: with status 0, since the rest of this program runs in the job.
    """
    given, folder = SbatchOptions.of(options or ""), Folder(out)
    script = Script.of_this_process(folder.slurm.absolute())
    log = folder.slurm / "job.log"
    command = ["sbatch", *_defaults(out, log), *given.words]
    if dry_run:
        make_console().print(f"\n{masked_command(command)} <<'END'\n{script.text}END")
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs sbatch, which is not found. Run this on a login node")
    if dry_run:
        _sbatch(["sbatch", "--test-only", *command[1:]], script)
        return
    with _list_of_jobs(folder) as jobs:
        if given.value("--dependency", "-d") is None:
            _check_unused(folder, jobs.read().splitlines(), given)
        job, _, cluster = _sbatch(command, script).rpartition("\n")[2].partition(";")
        if not job.isdecimal():  # as after --help
            raise InputError("--slurm: with these options sbatch submits nothing")
        named = [f"--clusters={cluster}"] if cluster else []
        print(f"Submitted SLURM job {job}.")
        may_requeue, name = fields_of(job, ["Requeue", "Name"], named)
        jobs.write(f"{job} {name}\n")
    if may_requeue == "0":
        print("It may not be requeued. If it stops at its time limit, submit it again to continue.")
    hints = [("its state", ["squeue", *named, "--jobs", job])]
    if given.value("--output", "-o") is None:
        log.touch()
        hints.append(("its output", ["tail", "-f", str(log)]))
    hints.append(("the leaders", ["papertune", "status", str(out)]))
    hints.append(("to cancel it", ["scancel", *named, job]))
    make_console().print("\n".join(f"  {what:14}{shlex.join(how)}" for what, how in hints))
    raise SystemExit(0)


def _defaults(out: Path, log: Path) -> list[str]:
    """The user's options follow, and so override these."""
    path = str(log.absolute())
    literal = path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")
    return [
        *("--parsable", "--requeue", "--export=ALL", f"--signal=B:USR1@{_SECONDS_OF_WARNING}"),
        *(f"--job-name=papertune-{out.resolve().name}", f"--output={literal}"),
        "--open-mode=append",
    ]


def _sbatch(command: list[str], script: Script) -> str:
    try:
        return call(*command, given=script.text, variables=without_allocation() | script.variables)
    except SlurmError as error:
        raise InputError(f"--slurm: {error}") from None


@contextmanager
def _list_of_jobs(folder: Folder) -> Iterator[TextIO]:
    """Each line has a job's number and name. It is locked, and kept only if it has a line."""
    path = folder.slurm / "jobs"
    new_folders = [each for each in path.parents if not each.exists()]
    try:
        folder.slurm.mkdir(parents=True, exist_ok=True)
        jobs = path.open("a+")
    except OSError as error:
        raise InputError(f"{folder.path}: cannot be written: {error.strerror}") from None
    try:
        with jobs:
            fcntl.flock(jobs, fcntl.LOCK_EX)
            jobs.seek(0)
            yield jobs
    except InputError:
        with suppress(OSError):
            if not path.stat().st_size:
                path.unlink()
            for each in new_folders:
                each.rmdir()
        raise


def _check_unused(folder: Folder, jobs: list[str], given: SbatchOptions) -> None:
    """A number alone could be that of a later job, once SLURM has begun to count again."""
    squeue = ["squeue", *given.cluster, "--me", "--all", "--noheader", "--format=%i %j"]
    queued = call(*squeue, variables=for_squeue()).splitlines() if jobs else []
    if waiting := [line.split()[0] for line in jobs if line in queued]:
        raise InputError(
            f"SLURM job {waiting[-1]} is already submitted for {folder.path}. Cancel it with "
            f"scancel, or add --dependency=afterany:{waiting[-1]} to --slurm to follow it"
        )
    if folder.is_in_use():
        raise InputError(f"another job is running in {folder.path}")
