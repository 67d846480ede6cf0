"""From an experiment file to a finished folder."""

import sys
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from papertune import launch, slurm
from papertune.console import make_console
from papertune.experiment.agenda import Cells
from papertune.experiment.design import is_experiment, read_design, write_design
from papertune.experiment.file.paper import read_paper
from papertune.experiment.file.start import start_folder
from papertune.experiment.file.table import Table
from papertune.experiment.outline import outline_lines
from papertune.experiment.planned import Paper
from papertune.experiment.progress import Overall
from papertune.experiment.report import open_experiment
from papertune.experiment.standing import Standing
from papertune.results import open_run
from papertune.runner.backend import Backend
from papertune.runner.in_process import InProcessBackend
from papertune.runner.machine import this_machine
from papertune.runner.progress import Line
from papertune.runner.ray.local import running_nodes
from papertune.runner.ray.payload import check_picklable
from papertune.runner.scratch import clear_abandoned
from papertune.runner.signals import interruptible
from papertune.runner.workspace import open_workspace
from papertune.spec.errors import InputError
from papertune.spec.flags.options import Options
from papertune.spec.spaces.params import file_name
from papertune.store.folder import Folder

Problems = Mapping[Path, InputError]
"""By the cell's path: mistakes that only its trials could show."""


def run_experiment(file: Path, options: Options) -> int:
    """Run what the experiment's folder lacks, then report. Return the exit status.

    Raises:
        InputError: before Ray starts or anything is written.
        KeyboardInterrupt: after Ray has stopped, with every finished trial recorded.
        SystemExit: `--slurm` has submitted the command.
    """
    top = Table.read(file)
    start = start_folder(file, top)
    with interruptible(), _folder_for(file, options) as out:
        is_elsewhere = not start.samefile(Path())
        if is_elsewhere:
            print(f"Paths start in {start}, beside the file.")
        place = out.absolute() if is_elsewhere else out
        if slurm.must_submit(options.slurm):
            with chdir(start):
                _check_for_slurm(Standing(read_paper(top, options, place), place), place)
            slurm.submit(options.slurm, out, dry_run=options.dry_run)
            return 0
        with chdir(start):
            paper = read_paper(top, options, place)
            if options.dry_run:
                _outline(Standing(paper, place), place, knows_machine=not paper.options.address)
                return 0
            problems = _run(paper, Folder(place))
        experiment = open_experiment(out)
        if not options.debug:
            experiment.write_report()
        experiment.print_results()
    return 2 if problems else 1 if experiment.failed else 0


@contextmanager
def _folder_for(file: Path, options: Options) -> Iterator[Path]:
    if options.debug:
        with tempfile.TemporaryDirectory(prefix="papertune-debug-") as folder:
            yield Path(folder)
        return
    out = options.out or Path("runs", file_name(file.stem))
    if is_experiment(out):
        read_design(out)  # one of a later format is refused
    elif Folder(out).manifest.exists():
        raise InputError(f"{out} holds a single run. Choose another folder with --out")
    elif Folder(out).has_other_files():
        raise InputError(f"{out} is not empty, and holds no experiment. Choose another with --out")
    yield out


def _check_for_slurm(standing: Standing, folder: Path) -> None:
    for planned in standing.to_run():
        check_picklable(planned.command.job)
        standing.shares(planned)
    _outline(standing, folder, knows_machine=False)


def _run(paper: Paper, folder: Folder) -> Problems:
    options = paper.options
    with ExitStack() as held:
        if is_locked := folder.path.exists():  # so that what is read next stays true
            held.enter_context(folder.locked())
        standing = Standing(paper, folder.path)
        if options.debug:
            backend: Backend = InProcessBackend()
        else:
            for planned in standing.to_run():
                check_picklable(planned.command.job)
            clear_abandoned()
            backend = held.enter_context(launch.ray_backend(options))
        _outline(standing, folder.path, knows_machine=True)
        if not is_locked:
            held.enter_context(folder.locked())
        standing.begin()
        problems = _run_trials(standing, folder, backend) if standing.to_run() else {}
        _save_models(paper)
    return problems


def _outline(standing: Standing, folder: Path, *, knows_machine: bool) -> None:
    shown = None if standing.paper.options.debug else folder
    make_console().print("\n".join(outline_lines(standing, shown, knows_machine=knows_machine)))


def _run_trials(standing: Standing, folder: Folder, backend: Backend) -> Problems:
    paper, options = standing.paper, standing.paper.options
    commands = [planned.command for planned in standing.to_run()]
    shared = [*options.shared, *(each for command in commands for each in command.controls.shared)]
    overall = Overall(standing, Line(make_console(), is_live=not options.debug))
    nodes = running_nodes() or [this_machine()]
    with (
        open_workspace([command.job for command in commands], folder.path, shared) as workspace,
        overall.line.shown(overall.done, overall.total),
    ):
        cells = Cells(Folder(folder.path.absolute()), workspace, standing, backend, nodes, overall)
        try:
            backend.run(cells)
        finally:
            cells.close()
            if found := cells.problems:
                marked = [
                    replace(c, problem=str(found.get(c.path, ""))) for c in paper.design.cells
                ]
                write_design(folder.path, replace(paper.design, cells=marked))
    cells.deliver()
    if cells.stopped_by:
        raise cells.stopped_by
    if not cells.is_done:
        overall.say("Stopped at the time budget. Run the same command to continue.")
    return cells.problems


def _save_models(paper: Paper) -> None:
    """A job's own `save_model` that fails costs no other cell its model, and none its results."""
    for planned in paper.planned:
        command = planned.command
        if not planned.cell.follows_winner:
            try:
                command.save_models(open_run(command.folder.path))
            except OSError:
                raise
            except Exception:
                failure = traceback.format_exc()
                print(f"{planned.cell.label}: its model is not saved.\n{failure}", file=sys.stderr)
