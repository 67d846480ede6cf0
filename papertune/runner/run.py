"""Working through what a run folder lacks, on a backend."""

from collections.abc import Sequence

from papertune.runner.backend import Backend, OneRun
from papertune.runner.listener import Listener
from papertune.runner.progress import Display, Line, Progress
from papertune.runner.recorder import Recorder
from papertune.runner.session import Limits, Session
from papertune.runner.sharing.cards import Cards
from papertune.runner.sharing.usher import Usher
from papertune.runner.trial.execute import Work
from papertune.runner.winners import winners_to_retrain
from papertune.runner.workspace import open_workspace
from papertune.search.live.budget import purse_for
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.schedulers.builtin import scheduler_for
from papertune.spec.flags.controls import Controls
from papertune.spec.flags.resources import Shares
from papertune.spec.job import Job
from papertune.store.changes.continuing import Continuation
from papertune.store.checkpoints import Checkpoints
from papertune.store.decisions import encode_decisions
from papertune.store.files import Appender
from papertune.store.folder import Folder
from papertune.store.labels import TrialLabels


def open_session(
    job: Job,
    folder: Folder,
    start: Continuation,
    backend: Backend,
    cards: Cards,
    shares: Shares,
    limits: Limits,
    controls: Controls,
    display: Display,
    method: str = "",
) -> Session:
    """For the trials that are missing or have failed. The folder's lock must be held.

    Args:
        method: in an experiment, the name of the cell's.
    """
    manifest, records = start.manifest, start.records
    log, checkpoints = Appender(folder.decisions.absolute()), Checkpoints(folder)
    ledger = Ledger(
        start.contents,
        write=lambda decisions: log.append(encode_decisions(decisions)),
        interrupted=[each for each in folder.all_progress() if checkpoints.exists(each.trial_id)],
    )
    schedule = manifest.schedule
    scheduler = scheduler_for(schedule, job.scheduler, backend.asha)
    purse = purse_for(ledger, limits.began, shares.concurrency)
    queue = TrialQueue(job, ledger, scheduler, purse, controls.to_finish)
    labels = TrialLabels(manifest, records.values())
    recorder = Recorder(folder, queue, labels, start.observed, keeps_logs=not controls.debug)
    progress = Progress(queue, labels, display, shares, folder.path)
    work = Work(
        objective=job.objective,
        data=job.data,
        space=manifest.space,
        metrics=job.metrics,
        has_epochs=schedule is not None,
        cache_mb=job.cache_mb,
        threads=shares.threads,
        has_own_saver=bool(job.save_model),
    )
    return Session(
        work,
        shares,
        queue,
        recorder,
        progress,
        Listener(job.on_trial_end, manifest.space, progress.say),
        Usher(cards, shares, queue, progress, folder, method),
        limits,
        to_retrain=lambda: winners_to_retrain(folder, ledger.plan()),
    )


def run_alone(
    job: Job, session: Session, backend: Backend, shared: Sequence[str], line: Line
) -> None:
    """Run the session's trials, with a backend to themselves.

    Raises:
        InputError: a trial has shown a mistake in the job or its flags.
        KeyboardInterrupt: once the backend has stopped, with every finished trial recorded.
        OSError: the folder cannot be written, or Ray has died.
    """
    if session.is_done:
        return
    folder, queue = session.recorder.folder, session.queue
    try:
        with (
            open_workspace([job], folder.path, shared) as workspace,
            line.shown(queue.reused, queue.reused + queue.remaining),
        ):
            backend.run(OneRun(job.name, folder, workspace, session))
    finally:
        session.close()
    session.listener.close()
    if session.listener.was_interrupted:
        raise KeyboardInterrupt
    if session.stopped_by:
        raise session.stopped_by
    if session.early_end and not session.is_done:
        line.say(f"{session.early_end} Run the same command to continue.")
