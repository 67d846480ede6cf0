"""Trials an hour of the Arabic meter grid, from the first trial's start to the last one's end."""

import random
from dataclasses import replace

from benchmarks.gpu.bench import completed
from benchmarks.gpu.plain_tune import spans_in_plain_tune
from benchmarks.gpu.studies import METER_CELL
from papertune.spec.spaces.assignments import parse_assignments
from tune_jobs.meter_grid import Options, make_job

ON_A_CARD = (1, 2, 4, 8, 16)
SECONDS = 510
"""After so long a part ends with the trials that it has, which keeps it within ten minutes."""


def _job(bench, share):
    options = Options(limit=bench.verses, epochs=bench.epochs, scheduler="none", confirm=0)
    if bench.is_rehearsal:
        options = replace(
            options, limit=200, epochs=2, set=[*METER_CELL[:-1], "weighting=false,true"]
        )
    options = replace(options, gpus_per_trial=share, time_budget=f"{SECONDS}s")
    return replace(make_job(options), exhibits=[]), options


def time_ours(name, share, bench):
    job, options = _job(bench, share)
    run, records = bench.run(name, job, options)
    spans = [(record.started, record.started + record.seconds) for record in completed(records)]
    found = run.summary().get("gpu_sharing", {})
    remark = f"; {found['on_a_card']} on a card" if "on_a_card" in found else ""
    yield _rate(name, bench, spans, len(_cells(job, options)), remark)


def time_plain(name, share, bench):
    job, options = _job(bench, share)
    cells = _cells(job, options)
    random.Random(0).shuffle(cells)  # as ours are, in case the time runs out
    spans = spans_in_plain_tune(cells, job.data, options.epochs, share, SECONDS)
    yield _rate(name, bench, spans, len(cells))


def _cells(job, options):
    axes = {**job.space.axes, **parse_assignments(job.space, options.set)}
    return [dict(cell) for cell in replace(job.space, axes=axes).grid()]


def _rate(name, bench, spans, cells, remark=""):
    seconds = max(end for _, end in spans) - min(start for start, _ in spans)
    rate = 3600 * len(spans) / seconds
    detail = f"{rate:.0f} trials an hour: {len(spans)} of {cells} in {seconds:.0f} s{remark}"
    return bench.result(name, "measured", detail, rate)


def targets(bench, rates):
    """What `auto` is meant to reach, against whichever of each kind's parts have been timed."""
    for name, prefixes, least in (
        ("auto against the best fixed share", [f"grid-{count}" for count in ON_A_CARD], 0.85),
        ("auto against plain Tune's best", [f"plain-{count}" for count in ON_A_CARD], 2),
        ("auto against the default, a quarter", ["grid-4"], 3),
    ):
        timed = [part for part in prefixes if part in rates]
        if timed and "grid-auto" in rates:
            best = max(timed, key=rates.get)
            ratio = rates["grid-auto"] / rates[best]
            detail = f"{ratio:.2f} times {best}, of {', '.join(timed)}; the aim is {least}"
            yield bench.verdict(name, ratio >= least, detail)
