"""Working through what a run folder lacks, on a backend."""

from papertune.console import make_console
from papertune.runner.backend import Backend
from papertune.runner.listener import Listener
from papertune.runner.progress import Progress
from papertune.runner.recorder import Recorder
from papertune.runner.session import Limits, Session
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


def run_trials(
    job: Job,
    folder: Folder,
    start: Continuation,
    backend: Backend,
    shares: Shares,
    limits: Limits,
    controls: Controls,
) -> None:
    """Run the trials that are missing or have failed. The folder's lock must be held.

    Raises:
        InputError: a trial has shown a mistake in the job or its flags.
        KeyboardInterrupt: once the backend has stopped, with every finished trial recorded.
        OSError: the folder cannot be written, or Ray has died.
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
    progress = Progress(
        queue, labels, make_console(), shares, folder.path, is_live=not controls.debug
    )
    session = Session(
        queue,
        recorder,
        progress,
        Listener(job.on_trial_end, manifest.space, progress.say),
        limits,
        to_retrain=lambda: winners_to_retrain(folder, ledger.plan()),
    )
    if session.is_done:
        return

    try:
        with open_workspace(job, folder.path, controls.shared) as workspace, progress:
            work = Work(
                objective=job.objective,
                data=job.data,
                space=manifest.space,
                metrics=job.metrics,
                has_epochs=schedule is not None,
                gpus=shares.gpus,
                cache_mb=job.cache_mb,
                workspace=workspace,
            )
            backend.run(work, session)
    finally:
        session.close()
    session.listener.close()
    if session.listener.was_interrupted:
        raise KeyboardInterrupt
    if session.stopped_by:
        raise session.stopped_by
    if session.early_end and not session.is_done:
        progress.say(f"{session.early_end} Run the same command to continue.")
