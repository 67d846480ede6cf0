"""TensorBoard's event files: a folder per trial, with its curves and its HParams row.

The driver writes them straight into the run folder, so they can be watched as trials run.

They are written with tensorboard's own records. tensorboardX imports torch, which reports and the
ESN search must not load. The event writers of both libraries start a thread or sync to the disk
for each trial, which takes 2 to 17 ms where a whole empty trial takes about 22.
"""

import math
import re
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from papertune.spec.spaces.params import show
from papertune.store.folder import Folder
from papertune.store.labels import TrialLabels
from papertune.store.records import Record

_LONGEST_LABEL = 200  # bytes; a file's name may have 255
_FINISHED = "finished"


class Events:
    """A trial's folder is named by its label and then its id, which is how it is found again."""

    def __init__(self, folder: Folder, labels: TrialLabels) -> None:
        self._root, self._labels = folder.tensorboard, labels
        self._folders = {path.name.rpartition(",")[2]: path for path in self._root.glob("*")}

    def begin(self, record: Record) -> None:
        """Replace what earlier attempts wrote by the curve that this one starts from."""
        if old := self._folders.pop(record.trial_id, None):
            shutil.rmtree(old, ignore_errors=True)
        if record.curve:
            self._append(record, list(map(_point, record.curve)))

    def write_epoch(self, record: Record) -> None:
        self._append(record, [_point(record.curve[-1])])

    def write_trial(self, record: Record) -> None:
        """The trial's row in HParams. A failed trial gets none: it will run again."""
        if record.status == "failed":
            return
        row = {
            name: show(v) if isinstance(v, bool | str) else v for name, v in record.params.items()
        }
        row |= {"seed": record.seed, "stage": record.stage, "status": record.status}
        row |= {} if record.fold is None else {"fold": record.fold}
        hparams = hparams_pb(row, trial_id=self._name(record), start_time_secs=record.started)
        summaries = [hparams, _scalars(record.metrics)]
        self._append(record, [_event(record.epochs, summary) for summary in summaries])
        (self._folders[record.trial_id] / _FINISHED).touch()

    def restore_missing(self, records: Iterable[Record]) -> None:
        """Write the events of the recorded trials that lack them, or have them by another name."""
        for record in records:
            is_written = (self._root / self._name(record) / _FINISHED).exists()
            if record.status != "failed" and not is_written:
                self.begin(record)
                self.write_trial(record)

    def _name(self, record: Record) -> str:
        label = self._labels.label(record.params, record.slot)
        short = label.encode(errors="replace")[:_LONGEST_LABEL].decode(errors="ignore")
        return re.sub(r"[^\w=,.+-]", "_", f"{short},{record.trial_id}")

    def _append(self, record: Record, events: list[Any]) -> None:
        folder: Path = self._folders.setdefault(record.trial_id, self._root / self._name(record))
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "events.out.tfevents.0.papertune"
        if not path.exists():
            events.insert(0, Event(wall_time=time.time(), file_version="brain.Event:2"))
        with path.open("ab") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())


def _point(point: Mapping[str, float]) -> Any:
    curves = {f"epoch/{name}": value for name, value in point.items() if name != "epoch"}
    return _event(math.ceil(point["epoch"]), _scalars(curves))


def _event(step: int, summary: Any) -> Any:
    return Event(wall_time=time.time(), step=step, summary=summary)


def _scalars(values: Mapping[str, float]) -> Any:
    return Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()])
