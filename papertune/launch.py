"""From a job and its flags to a finished run folder."""

import errno
import io
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import tyro

from papertune.console import make_console
from papertune.report.outline import outline_lines
from papertune.results import Run, open_run
from papertune.runner.machine import this_machine
from papertune.runner.ray.cluster import joined_cluster
from papertune.runner.ray.local import local_ray, running_nodes
from papertune.runner.winners import prune_checkpoints, save_winners
from papertune.search.plan import Records
from papertune.search.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.options import Options, seconds_in
from papertune.spec.params import file_name
from papertune.spec.resources import Node, Shares, share_out, threads_for
from papertune.store.folder import Folder
from papertune.store.manifest import Manifest, continued, write_manifest
from papertune.store.provenance import describe_invocation
from papertune.store.records import read_records

_O = TypeVar("_O", bound=Options)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run(job: Job, options: Options | None = None) -> Run | None:
    """Run what is missing from the job's folder, then report. A dry run returns None.

    Raises:
        InputError: before Ray starts or anything is written.
        KeyboardInterrupt: after Ray has stopped, with every finished trial recorded.
    """
    options = options or Options()
    manifest = resolve(job, options)
    deadline = time.monotonic() + seconds_in("--time-budget", options.time_budget)
    folder = Folder(Path(options.out or Path("runs", _folder_name(job))))
    checked = _in_folder(manifest, folder)
    if options.dry_run:
        _outline(job, checked, folder, None if options.address else _resources(job, options)[1])
        return None
    with ExitStack() as held:
        if options.address is not None:
            threads = threads_for(options.cpus_per_trial)
            held.enter_context(joined_cluster(options.address, threads=threads))
        nodes, shares = _resources(job, options)
        invocation = describe_invocation(job.objective, nodes, shares)
        held.enter_context(folder.locked())
        manifest = _in_folder(replace(manifest, invocations=[invocation]), folder)
        queue = TrialQueue(manifest, _outline(job, manifest, folder, shares), job.evaluate)
        write_manifest(folder.manifest, manifest)
        if not queue.is_done:
            _run_trials(job, options, folder, queue, nodes[0], shares, deadline)
        finished = open_run(folder.path)
        finished.write_report()
        save_winners(job, folder, finished._plan, options.epochs or job.epochs or 1)
        prune_checkpoints(folder, finished._plan)
    finished.print_results()
    return finished


def main(
    job: Job | Callable[[_O], Job],
    options: type[_O] = Options,  # type: ignore[assignment]
    arguments: Sequence[str] | None = None,
    *,
    program: str | None = None,
) -> int:
    """Parse the command line and run the job; return the exit status.

    Args:
        job: the job; or a function that reads the data that the flags name and returns it, whose
            docstring heads the help.
        options: `Options`, or a subclass with more flags.
        arguments: by default the process's own.
        program: the command's name in the help.
    """

    def command() -> int:
        about = job.title or job.name if isinstance(job, Job) else job.__doc__
        flags = tyro.cli(options, args=arguments, prog=program, description=about)
        if isinstance(job, Job) and (flags.data or flags.vectors or flags.limit):
            raise InputError(
                f"{job.name} has its data, so it takes no --data, --vectors or --limit"
            )
        finished = run(job if isinstance(job, Job) else job(flags), flags)
        if finished and not finished.succeeded:
            print("error: no trial succeeded", file=sys.stderr)
            return 1
        return 0

    return exit_status(command)


def exit_status(command: Callable[[], int | None]) -> int:
    """Call `command`, and turn a user's mistake or Ctrl-C into a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks ± must not end a run
        sys.stdout.reconfigure(errors="replace")
    try:
        return command() or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to continue.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    except OSError as error:
        full = " Make room, and run the same command to continue." * (error.errno in _NO_ROOM)
        print(f"error: {error}.{full}", file=sys.stderr)
        return 1


def _folder_name(job: Job) -> str:
    return file_name("-".join(filter(None, [job.name, job.data_name])))


def _resources(job: Job, options: Options) -> tuple[list[Node], Shares]:
    nodes = running_nodes() or [this_machine()]
    asked = options.cpus_per_trial, options.gpus_per_trial
    return nodes, share_out(nodes, *asked, job.gpus_per_trial)


def _outline(job: Job, manifest: Manifest, folder: Folder, shares: Shares | None) -> Records:
    """Print what is about to run, and return the records that the folder has."""
    records = read_records(folder.records)
    lines = outline_lines(manifest, records, folder.path, list(job.evaluate), shares)
    make_console().print("\n".join(lines))
    return records


def _in_folder(manifest: Manifest, folder: Folder) -> Manifest:
    existing = folder.existing_manifest()
    return continued(existing, manifest, folder.path) if existing else manifest


def _run_trials(
    job: Job,
    options: Options,
    folder: Folder,
    queue: TrialQueue,
    machine: Node,
    shares: Shares,
    deadline: float,
) -> None:
    from papertune.runner.progress import ProgressBar
    from papertune.runner.session import Session

    console = make_console()
    progress = ProgressBar(queue, console, shares.concurrency)
    session = Session(folder, queue, progress, deadline)
    ray = local_ray(machine, threads=shares.threads, dashboard=options.dashboard)
    # Ray replaces the signal handlers as it starts, so they are set on both sides of that.
    with session.stopping_cleanly(), ray as dashboard, session.stopping_cleanly():
        from papertune.runner.ray.tune_backend import run_on_tune

        if dashboard:
            console.print(f"Ray dashboard: {dashboard.url}  (token: {dashboard.token_hint})")
        console.print(f"Curves and HParams: tensorboard --logdir {folder.path}")
        with progress:
            run_on_tune(job, session, shares, code_is_shipped=options.address is not None)
    if session.early_end and not queue.is_done:
        console.print(f"{session.early_end} Run the same command to continue.")
