"""From a job and its flags to a finished run folder."""

import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import rmtree

from papertune import slurm
from papertune.adapters.program.objective import ProgramObjective
from papertune.adapters.program.sources import mentioned_in
from papertune.console import make_console
from papertune.results import Run, open_run
from papertune.runner.backend import Backend
from papertune.runner.in_process import InProcessBackend
from papertune.runner.machine import gpus_are_unusable, this_machine
from papertune.runner.outline import outline_lines
from papertune.runner.progress import Line
from papertune.runner.ray.backend import TuneBackend
from papertune.runner.ray.cluster import joined_cluster
from papertune.runner.ray.local import running_nodes
from papertune.runner.ray.payload import check_picklable
from papertune.runner.rereading import read_again
from papertune.runner.run import open_session, run_alone
from papertune.runner.scratch import clear_abandoned
from papertune.runner.session import Limits
from papertune.runner.sharing.cards import Cards
from papertune.runner.signals import interruptible
from papertune.runner.winners import save_winners
from papertune.search.live.budget import check_budget
from papertune.search.resolve import resolve
from papertune.spec.errors import InputError
from papertune.spec.flags.controls import Controls
from papertune.spec.flags.options import Options
from papertune.spec.flags.resources import Node, Shares, share_out, threads_for
from papertune.spec.job import Job
from papertune.spec.secrets import known_secrets
from papertune.spec.spaces.params import file_name
from papertune.store.changes.continuing import Continuation, continuation, end_rerun
from papertune.store.changes.fingerprint import fingerprint, scripts_of
from papertune.store.changes.observed import Observed
from papertune.store.folder import Folder
from papertune.store.manifest import Invocation, Manifest
from papertune.store.provenance import describe_invocation

_ANY_NODE = Node(cpus=10**6, gpus=10**6)


def run(job: Job, options: Options | None = None) -> Run | None:
    """Run what is missing from the job's folder, then report. A dry run returns None.

    With `Options(slurm=...)` it submits the whole script and ends this process. In the SLURM job
    the script runs again from its start, and there this call does the work and returns.

    Raises:
        InputError: before Ray starts or anything is written.
        KeyboardInterrupt: after Ray has stopped, with every finished trial recorded.

    Example:
        >>> from papertune import Metric, Real, Space
        >>> job = Job(
        ...     name="bowl",
        ...     space=Space({"x": Real([0, 1, 2])}),
        ...     objective=lambda trial: {"loss": (trial.params["x"] - 1) ** 2},
        ...     metrics=[Metric("loss", "min", percent=False)],
        ... )
        >>> finished = run(job, Options(debug=True))  # doctest: +ELLIPSIS
        bowl
        3 trials in the grid, 1 seed each
        ...
        >>> finished.summary()["groups"][0]["best"]
        {'x': 1.0}
    """
    command = Command(job, options or Options())
    with interruptible():
        if command.is_to_submit:
            command.submit()
            return None
        if command.options.dry_run:
            command.outline_only()
            return None
        finished = command.debug() if command.controls.debug else command.run_on_ray()
    finished.print_results()
    return finished


class Command:
    """A job with its flags, checked. Nothing is written until it runs.

    Args:
        experiment: the folder of the experiment that it is a cell of. A change then sets its
            trials aside, unless they are to be kept.
    """

    def __init__(self, job: Job, options: Options, experiment: Path | None = None) -> None:
        self.job, self.options, self._experiment = job, options, experiment
        self.is_to_submit = slurm.must_submit(options.slurm)
        self._program = job.objective.command if isinstance(job.objective, ProgramObjective) else ()
        self.folder = Folder(Path(options.out or Path("runs", _folder_name(job))))
        controls = Controls.of(job, options)
        on_change = "renew" if experiment and controls.on_change != "keep" else controls.on_change
        if on_change == "rerun" and slurm.has_begun(self.folder):
            on_change = "refuse"
        time_left = slurm.seconds_left_of(controls.time_budget)
        self.controls = replace(controls, on_change=on_change, time_budget=time_left)
        self._earlier = None if self.controls.debug else self.folder.existing_manifest()
        request = resolve(job, options, self._earlier)
        self.manifest, self.notes = _masked(request.manifest), list(request.notes)
        check_budget(self.manifest)
        if isinstance(program := job.objective, ProgramObjective):
            self.manifest = replace(
                self.manifest,
                spellings=program.spellings,
                masked_parameters=program.masked_parameters,
            )
        now = time.monotonic()
        self._limits = Limits(now + self.controls.time_budget, self.controls.trial_timeout, now)

    def outline_only(self) -> None:
        start = Continuation(self.manifest, {}) if self.controls.debug else self.continuation()
        self._outline(start, None if self.options.address else self.resources()[1])

    def submit(self) -> None:
        """After every check that does not depend on the machine. Only a dry run returns."""
        start = self.continuation()
        check_picklable(self.job)
        self.resources()
        self._outline(start, None)
        slurm.submit(self.options.slurm, self.folder.path, dry_run=self.options.dry_run)

    def run_on_ray(self) -> Run:
        self.continuation()  # a folder that does not fit is refused before Ray is looked for
        check_picklable(self.job)
        clear_abandoned()
        with ExitStack() as held:
            backend = held.enter_context(ray_backend(self.options))
            nodes, shares = self.resources()
            held.enter_context(self.folder.locked())
            self.run_trials(backend, nodes, shares)
            finished = open_run(self.folder.path)
            try:
                self.save_models(finished)
            except Exception:  # in the job's own save_model; the results stand all the same
                finished.write_report()
                raise
            finished.write_report()
        return finished

    def debug(self) -> Run:
        """In a temporary folder, which lasts as long as the `Run` that is returned."""
        self.folder = Folder(Path(tempfile.mkdtemp(prefix="papertune-debug-")))
        try:
            nodes, shares = self.resources()
            self.run_trials(InProcessBackend(), nodes, shares)
            finished = open_run(self.folder.path)
            self.save_models(finished)
        except BaseException:
            rmtree(self.folder.path, ignore_errors=True)
            raise
        weakref.finalize(finished, rmtree, finished.path, ignore_errors=True)
        return finished

    def run_trials(self, backend: Backend, nodes: list[Node], shares: Shares) -> None:
        """The folder's lock must be held."""
        start = self.continuation()
        self._outline(start, shares)
        start = self.begin(start, describe_invocation(self.job.objective, nodes, shares))
        line = Line(make_console(), is_live=not self.controls.debug)
        try:
            cards, limits = Cards(nodes, backend.clock), self._limits
            session = open_session(
                self.job, self.folder, start, backend, cards, shares, limits, self.controls, line
            )
            run_alone(self.job, session, backend, self.controls.shared, line)
        finally:
            if start.observed:
                start.observed.end()
        if (
            start.manifest.is_unfinished_rerun
            and not open_run(self.folder.path)._snapshot.is_unfinished
        ):
            end_rerun(self.folder)

    def begin(self, start: Continuation, invocation: Invocation) -> Continuation:
        """Make the folder this job's. Its lock must be held."""
        invocations = [*start.manifest.invocations, invocation]
        start = replace(start, manifest=replace(start.manifest, invocations=invocations))
        start.apply(self.folder, list(mentioned_in(" ".join(self._program), Path(), set())))
        slurm.note_begun(self.folder)
        return start

    def save_models(self, finished: Run) -> None:
        save_winners(self.job, self.folder, finished._plan, self.manifest)

    def continuation(self) -> Continuation:
        if not self.manifest.fingerprint and self._needs_fingerprint():
            parts = fingerprint(self.job.objective, self.job.data)
            self.manifest = replace(self.manifest, fingerprint=parts | self._left_to_job(parts))
        observed, on_change = None, self.controls.on_change
        if self._program or self.manifest.fingerprint:
            scripts = [] if self._program else scripts_of(self.job.objective)
            stops = on_change != "keep"
            observed = Observed(self.folder.path, scripts, stops=stops, experiment=self._experiment)
        reread = partial(read_again, self.job, self.folder)
        return continuation(self.folder, self.manifest, on_change, observed, reread)

    def _left_to_job(self, parts: dict[str, str]) -> dict[str, str]:
        """The folder's hashes of the variables that differ on a login node, as a device may."""
        old = self._earlier.fingerprint if self._earlier and self.is_to_submit else {}
        names = [n for n in parts if n.startswith("variable ") and old.get(n, parts[n]) != parts[n]]
        if names and self.controls.on_change in ("refuse", "renew"):
            self.notes.append(
                f"Not as the folder's trials had it: {', '.join(names)}. If that is so on the "
                "job's node too, it counts as a change there."
            )
        return {name: old[name] for name in names}

    def _needs_fingerprint(self) -> bool:
        """A job that has just begun to state a version is compared by its code one last time."""
        if self.controls.debug:
            return False
        if self.job.version is None:
            return True
        old = self._earlier
        return bool(old and old.version is None and old.fingerprint)

    def resources(self) -> tuple[list[Node], Shares]:
        cluster = [] if self.controls.debug else running_nodes()
        if self.is_to_submit:  # the login node says nothing of the job's
            cluster = [_ANY_NODE]
        gpus = self.options.gpus_per_trial
        wants_gpu = self.job.gpus_per_trial if gpus is None else gpus
        if wants_gpu and not cluster and gpus_are_unusable():
            self.notes.append(
                "The driver lists a GPU that torch cannot use, so trials run on the CPU. The "
                "driver may be too old for this build of torch."
            )
            gpus = 0
        nodes = cluster or [this_machine()]
        shares = share_out(nodes, self.options.cpus_per_trial, gpus, self.job.gpus_per_trial)
        return nodes, shares.at_most(1 if self.controls.debug else self.controls.concurrency)

    def _outline(self, start: Continuation, shares: Shares | None) -> None:
        for key in self.controls.to_finish:
            if key not in start.records:
                raise InputError(f"--finish {key}: {self.folder.path} has no such trial")
        folder = None if self.controls.debug else self.folder.path
        lines = outline_lines(self.job, start, folder, shares)
        make_console().print("\n".join([*lines, *start.notes, *self.notes]))


@contextmanager
def ray_backend(options: Options) -> Iterator[Backend]:
    """Joins the cluster that is named, or makes one of a SLURM allocation's nodes.

    A Ray on this machine alone starts only once it has work.
    """
    address, threads = options.address, threads_for(options.cpus_per_trial)
    with (
        slurm.ray_across_nodes(threads=threads, dashboard=options.dashboard)
        if address is None
        else joined_cluster(address, threads=threads)
    ):
        yield TuneBackend(
            running_nodes() or [this_machine()],
            threads=threads,
            dashboard=options.dashboard,
            code_is_shipped=address is not None,
        )


def _masked(manifest: Manifest) -> Manifest:
    """A job's own words may hold a secret, such as the address that its data came from."""
    mask = known_secrets().mask
    inputs = {
        mask(name): replace(given, source=mask(given.source), description=mask(given.description))
        for name, given in manifest.inputs.items()
    }
    notes = list(map(mask, manifest.notes))
    return replace(manifest, title=mask(manifest.title), inputs=inputs, notes=notes)


def _folder_name(job: Job) -> str:
    return file_name("-".join(filter(None, [job.name, job.data_name])))
