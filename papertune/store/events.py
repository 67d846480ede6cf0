"""TensorBoard's event files: a folder per trial, with its curves and its HParams row.

The driver writes them straight into the run folder, so they can be watched as trials run.
"""

import shutil
import time
from collections.abc import Iterable, Mapping
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from papertune.spec.params import file_name, show
from papertune.store.folder import Folder
from papertune.store.records import Record


def write_epoch(folder: Folder, trial_id: str, point: Mapping[str, float]) -> None:
    curves = {f"epoch/{name}": value for name, value in point.items() if name != "epoch"}
    _append(folder, trial_id, int(point["epoch"]), [_scalars(curves)])


def write_trial(folder: Folder, record: Record) -> None:
    """The trial's row in HParams. A failed trial gets none: it will run again."""
    if record.status == "failed":
        return
    row = {name: show(v) if isinstance(v, bool) else v for name, v in record.params.items()}
    row |= {"seed": record.seed, "stage": record.stage, "status": record.status}
    hparams = hparams_pb(row, trial_id=record.trial_id, start_time_secs=record.started)
    _append(folder, record.trial_id, record.epochs, [hparams, _scalars(record.metrics)])
    (folder.tensorboard / file_name(record.trial_id) / "finished").touch()


def restore_missing(folder: Folder, records: Iterable[Record]) -> None:
    """Write the events of the recorded trials that lack them."""
    for record in records:
        events = folder.tensorboard / file_name(record.trial_id)
        if record.status != "failed" and not (events / "finished").exists():
            shutil.rmtree(events, ignore_errors=True)
            for point in record.curve:
                write_epoch(folder, record.trial_id, point)
            write_trial(folder, record)


def _scalars(values: Mapping[str, float]) -> Any:
    return Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()])


def _append(folder: Folder, trial_id: str, step: int, summaries: list[Any]) -> None:
    path = folder.tensorboard / file_name(trial_id) / "events.out.tfevents.0.papertune"
    path.parent.mkdir(parents=True, exist_ok=True)
    events = [Event(wall_time=time.time(), step=step, summary=summary) for summary in summaries]
    if not path.exists():
        events.insert(0, Event(wall_time=time.time(), file_version="brain.Event:2"))
    with path.open("ab") as file:
        writer = RecordWriter(file)
        for event in events:
            writer.write(event.SerializeToString())
