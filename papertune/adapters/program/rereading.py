"""A trial's record from its transcript, for other metrics than those that it ran with."""

from dataclasses import replace
from pathlib import Path

from papertune.adapters.program.lines import lines_of
from papertune.adapters.program.reading.entries import Ended, Entry, Printed
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.adapters.program.transcript import read_transcript
from papertune.spec.errors import DivergedError, InputError, TrialError
from papertune.spec.metrics import Metric
from papertune.spec.reading import Reading
from papertune.spec.secrets import known_secrets
from papertune.spec.seeds import is_fresh
from papertune.store.folder import Folder
from papertune.store.records import NO_METRIC, UNREADABLE, Record, with_reading


def read_again(wanted: Wanted, record: Record, folder: Folder) -> Record:
    """The record as it is, if it was read in this way or its transcript does not serve.

    Raises:
        InputError: the output has two readings.
    """
    is_unread = record.fault in (UNREADABLE, NO_METRIC)
    if not is_unread and (record.status == "failed" or record.read_as == wanted.signature):
        return record
    if record.read_as:
        entries = read_transcript(folder.transcript(record.trial_id), wanted.last_words)
        return _read(wanted, record, entries) if entries else record
    # An earlier papertune read it, by rules that could take a test score for the selecting one.
    entries = _entries_in_log(folder.log(record.trial_id), record)
    again = _read(wanted, record, entries) if entries else record
    name = wanted.metrics[0].name
    is_same = again.metrics.get(name) == record.metrics.get(name)
    return record if is_same or again.status != record.status else again


def _read(wanted: Wanted, record: Record, entries: list[Entry]) -> Record:
    has_ended = isinstance(entries[-1], Ended)
    scoring = Scoring(
        wanted.on_seed(record.seed), may_test=is_fresh(record.seed), example=record.counting
    )
    for entry in entries:
        scoring.add(entry)
    again = replace(record, error="", fault="", read_as=wanted.signature)
    try:
        reading = scoring.result()
    except DivergedError as error:
        return replace(again, status="diverged", metrics={}, curve=[], error=str(error))
    except TrialError as error:
        if has_ended:
            raise InputError(str(error)) from None
        reading = None
    if reading and has_ended:
        return replace(with_reading(again, reading), status="completed")
    if reading and record.status == "stopped_early":
        last = record.curve[-1]["epoch"]
        return with_reading(again, _until(last, reading, wanted.metrics[0]))
    if has_ended:
        return record
    cause = "It had ended early, before it gave the metric that now selects. It runs again."
    return replace(again, status="failed", metrics={}, curve=[], error=cause, fault="other metric")


def _entries_in_log(log: Path, record: Record) -> list[Entry]:
    """Empty unless it holds the whole of one attempt."""
    output = log.read_bytes() if log.is_file() else b""
    if b"\n[papertune: " in output or record.status not in ("completed", "stopped_early"):
        return []
    mask = known_secrets().mask
    printed: list[Entry] = [Printed(mask(text), is_bar) for text, is_bar in lines_of(output)]
    return [*printed, Ended()] if printed and record.status == "completed" else printed


def _until(last: float, reading: Reading, selecting: Metric) -> Reading:
    """A stopped trial has its best epoch's scores. Its program may have printed later ones."""
    curve = [point for point in reading.curve if point["epoch"] <= last] or reading.curve[:1]
    best = min(curve, key=lambda point: selecting.cost(point[selecting.name]))
    metrics = {name: value for name, value in best.items() if name not in ("epoch", "step")}
    return Reading(metrics=metrics, curve=curve, read_from=reading.read_from)
