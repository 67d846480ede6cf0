"""A job whose optimum is known, and a way to run jobs without Ray."""

import math

from papertune import Choice, Job, Metric, Options, Real, Space
from papertune.runner.execute import execute
from papertune.search.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.spec.metrics import selecting_metric
from papertune.store.folder import Folder
from papertune.store.manifest import continued, write_manifest
from papertune.store.records import RecordWriter, read_records

OPTIMUM = {"a": (1.5, 0.1), "b": (2.0, 1.0)}


def bowl(trial):
    x, rate = OPTIMUM[trial.params["task"]]
    loss = (trial.params["x"] - x) ** 2 + math.log10(trial.params["rate"] / rate) ** 2
    metrics = {"loss": loss + 0.01 * trial.instance}
    return metrics | ({"test_loss": loss + 1} if trial.may_test else {})


def toy_job(**changes):
    space = Space(
        {
            "task": Choice(["a", "b"]),
            "x": Real([0, 1, 2.5, 4], low=0, high=10),
            "rate": Real([0.01, 0.1, 1], high=1, log=True),
        },
        group_by=["task"],
    )
    metrics = [Metric("loss", "min", percent=False), Metric("test_loss", "min", percent=False)]
    fields = {"name": "toy", "space": space, "objective": bowl, "metrics": metrics, "confirm": 2}
    return Job(**fields | changes)


def run_without_ray(job, path, stop_after=math.inf, **flags):
    """Work through the queue in this process, and return the records that this adds."""
    folder, manifest = Folder(path), resolve(job, Options(**flags))
    if existing := folder.existing_manifest():
        manifest = continued(existing, manifest, path)
    write_manifest(folder.manifest, manifest)
    queue = TrialQueue(manifest, read_records(folder.records), job.evaluate)
    writer, added = RecordWriter(folder.records), []
    while len(added) < stop_after and (task := queue.take()):
        outcome = execute(
            job.objective,
            task,
            selecting_metric(job.metrics, task.params),
            data=job.data,
            checkpoint_dir=folder.checkpoints / task.id,
            on_epoch=lambda record: None,
            epochs=manifest.schedule and manifest.schedule.epochs,
        )
        if outcome.attachments:
            folder.write_attachments(task.id, outcome.attachments)
        writer.append(outcome.record)
        queue.finish(outcome.record)
        added.append(outcome.record)
    write_manifest(folder.manifest, queue.manifest)
    return added
