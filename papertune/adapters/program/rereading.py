"""A trial's record from its transcript, for other metrics than those that it ran with."""

from dataclasses import replace
from pathlib import Path

from papertune.adapters.program.reading.entries import Ended
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.adapters.program.transcript import read_transcript
from papertune.spec.errors import DivergedError, InputError, TrialError
from papertune.spec.metrics import Metric
from papertune.spec.reading import Reading
from papertune.spec.seeds import is_fresh
from papertune.store.records import NO_METRIC, UNREADABLE, Record, with_reading


def read_again(wanted: Wanted, record: Record, transcript: Path) -> Record:
    """The record as it is, if it was read in this way or its transcript does not serve.

    Raises:
        InputError: the output has two readings.
    """
    is_unread = record.fault in (UNREADABLE, NO_METRIC)
    if not is_unread and (record.status == "failed" or record.read_as == wanted.signature):
        return record
    if not (entries := read_transcript(transcript, wanted.last_words)):
        return record
    has_ended = isinstance(entries[-1], Ended)
    scoring = Scoring(wanted, may_test=is_fresh(record.seed), example=record.counting)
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
        return with_reading(again, _until_stopped(reading, wanted.metrics[0]))
    if has_ended:
        return record
    cause = "It had ended early, before it gave the metric that now selects. It runs again."
    return replace(again, status="failed", metrics={}, curve=[], error=cause, fault="other metric")


def _until_stopped(reading: Reading, selecting: Metric) -> Reading:
    """A stopped trial has its best epoch's scores, and none that a program prints at its end."""
    best = min(reading.curve, key=lambda point: selecting.cost(point[selecting.name]))
    metrics = {name: value for name, value in best.items() if name not in ("epoch", "step")}
    return Reading(metrics=metrics, curve=reading.curve, read_from=reading.read_from)
