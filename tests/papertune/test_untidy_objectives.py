"""Objectives that misbehave, each in one search on Ray and in one in this process."""

import argparse
import asyncio
import contextlib
import ctypes
import io
import logging
import math
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import papertune
from papertune import Choice, Job, Metric, Options, Space
from papertune.store.changes.mirrored import users_path
from papertune.store.logs import MOST_BYTES
from tests.papertune.toy import run_without_ray


class Unprintable(Exception):
    def __str__(self):
        raise TypeError


class Unpicklable(Exception):
    def __init__(self, lock, *, needed):
        super().__init__("holds a lock", lock)


def throw(error):
    raise error


def needs_a_flag():
    parser = argparse.ArgumentParser()
    parser.add_argument("--corpus", required=True)
    parser.parse_args()


def recurse():
    return recurse()


FAILING = {
    "exit": (lambda trial: sys.exit("no corpus"), "SystemExit: no corpus"),
    "exit 0": (lambda trial: sys.exit(0), "exited with status 0, instead of returning"),
    "flag": (lambda trial: needs_a_flag(), "exited with status 2"),
    "surrogate": (lambda trial: throw(ValueError("bad \udc80")), r"ValueError: bad \udc80"),
    "interrupt": (lambda trial: throw(KeyboardInterrupt()), "KeyboardInterrupt"),
    "cancelled": (lambda trial: throw(asyncio.CancelledError()), "CancelledError"),
    "stop iteration": (lambda trial: next(iter([])), "StopIteration"),
    "unprintable": (lambda trial: throw(Unprintable()), "Unprintable"),
    "unpicklable": (lambda trial: throw(Unpicklable(threading.Lock(), needed=1)), "holds a lock"),
    "long": (lambda trial: throw(ValueError("x" * 10**6 + "end")), "xend"),
    "recursion": (lambda trial: recurse(), "RecursionError"),
    "breakpoint": (lambda trial: breakpoint(), "Add --debug"),
    "pdb": (lambda trial: __import__("pdb").Pdb(nosigint=True).set_trace() or {}, "Add --debug"),
    "input": (lambda trial: input("which? "), "Add --debug"),
    "number": (lambda trial: 0.5, "a dict of metrics, such as {'loss': 0.5}, not 0.5"),
    "nothing": (lambda trial: None, "gave no metric 'loss'; it gave none"),
    "no number": (lambda trial: {"loss": None}, "'loss' must be a number, not None"),
    "epoch 0": (lambda trial: trial.report(0, {"loss": 1}), "counted from 1"),
    "no epoch": (lambda trial: trial.report(0.5, {"loss": 1}), "a whole epoch and then a dict"),
    "attachment": (lambda trial: trial.attach("lock", threading.Lock()), "attach('lock')"),
}


def square(number):
    return number * number


def state_of_process():
    threads = max(pool["num_threads"] for pool in threadpool_info())
    umask = os.umask(0)
    os.umask(umask)
    filters = any(action == "error" and kind is Warning for action, _, kind, *_ in warnings.filters)
    folder = users_path(Path.cwd())
    return str([folder, os.environ.get("LEAK"), os.environ["PATH"], umask, threads, filters])


def meddle(trial):
    os.chdir("/")
    os.environ["LEAK"] = "1"
    del os.environ["PATH"]
    os.umask(0o777)
    threadpool_limits(3)
    warnings.simplefilter("error")


def break_streams(trial):
    print("before")
    sys.stdout.close()
    sys.stderr = None
    os.close(1)
    os.close(2)


def print_every_way(trial):
    print("python φ \udc80", end="")
    sys.stdout.flush()
    print("\nstderr", file=sys.stderr)
    os.write(1, b"descriptor \xff\n")
    subprocess.run(["echo", "child"], check=True)
    logging.Logger("own").warning("logging")
    ctypes.CDLL(None).printf(b"native\n")


def flood(trial):
    print("first", "x" * 3 * MOST_BYTES, "last")


def use_a_pool(trial):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(square, [2, 3]) == [4, 9]


def fork_and_return_twice(trial):
    if child := os.fork():
        os.waitpid(child, 0)


def odd_metrics(trial):
    trial.attach("weights", {"w": np.arange(2.0)})
    loop = []
    loop.append(loop)
    odd = {"note": "fine", "gap": None, "per_class": {"a": np.float32(0.5)}, "loop": loop}
    return odd | {"grad_norm": math.inf, "precision": math.nan, "predictions": np.arange(2000)}


COMPLETING = {
    "meddle": meddle,
    "streams": break_streams,
    "print": print_every_way,
    "flood": flood,
    "pool": use_a_pool,
    "fork": fork_and_return_twice,
    "flags": lambda trial: argparse.ArgumentParser().parse_args() and None,
    "thread": lambda trial: threading.Thread(target=lambda: time.sleep(20), daemon=True).start(),
    "odd": odd_metrics,
    "own names": lambda trial: {"kind": 0.5, "seed": 7, "epochs": 3},
    **{f"quiet {number}": lambda trial: None for number in range(6)},
}


def objective(trial):
    kind, state = trial.params["kind"], state_of_process()
    if kind in FAILING:
        return FAILING[kind][0](trial)
    return {"loss": 1, "state": state, **(COMPLETING[kind](trial) or {})}


def untidy_job():
    return Job(
        name="untidy",
        space=Space({"kind": Choice([*FAILING, *COMPLETING])}),
        objective=objective,
        metrics=[Metric("loss", "min", percent=False)],
        confirm=0,
    )


@pytest.fixture(
    scope="module", params=["in this process", pytest.param("on Ray", marks=pytest.mark.slow)]
)
def search(request, tmp_path_factory):
    """The run, its records by kind, and what the command printed."""
    path = tmp_path_factory.mktemp("untidy") / "a run"
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir(path.parent)
        patch.setattr("papertune.report.files._group_pictures", lambda *_: [])
        if request.param == "on Ray":
            request.getfixturevalue("shared_ray")
            papertune.run(untidy_job(), Options(out=path))
        else:
            run_without_ray(untidy_job(), path)
    run = papertune.open_run(path)
    records = {record.params["kind"]: record for record in run._snapshot.records.values()}
    return run, records, printed.getvalue()


@pytest.mark.parametrize("kind", FAILING)
def test_whatever_it_raises_fails_that_trial_with_its_cause(search, kind):
    _, records, printed = search
    assert records[kind].status == "failed"
    assert FAILING[kind][1] in records[kind].cause
    assert len(records[kind].error) < 30_000
    assert "runner/" not in records[kind].error
    assert "lost its worker" not in printed


def test_whatever_else_it_does_it_completes_and_the_next_trial_starts_clean(search):
    _, records, _ = search
    assert {records[kind].status for kind in COMPLETING} == {"completed"}
    assert len({records[kind].extras["state"] for kind in COMPLETING}) == 1
    assert {record.device for record in records.values()} == {"cpu"}


def test_a_failure_shows_its_parameters_its_traceback_and_the_way_to_its_log(search):
    run, records, printed = search
    first = next(record for record in records.values() if record.status == "failed")
    assert f"Trial {first.trial_id} failed, with kind={first.params['kind']}, seed 0:" in printed
    assert f"Its log: papertune logs '{run.path}' {first.trial_id}" in printed
    assert "SystemExit: no corpus" in printed
    assert records["exit"].error.splitlines()[1].endswith("in objective")


def test_the_log_has_all_that_a_trial_printed_up_to_its_size(search):
    run, records, _ = search
    assert run.log(records["print"].trial_id[:10]).splitlines()[1:] == [
        *["python φ \\udc80", "stderr", "descriptor \ufffd", "child", "logging", "native"]
    ]
    assert "the following arguments are required: --corpus" in run.log(records["flag"].trial_id)
    assert "before" in run.log(records["streams"].trial_id)
    cut = (run.path / f"logs/{records['flood'].trial_id}.log").read_text()
    assert (cut[:5], cut[-5:]) == ("first", "last\n")
    assert len(cut) <= MOST_BYTES
    assert "the middle of this log is cut out" in cut
    assert not (run.path / f"logs/{records['quiet 0'].trial_id}.log").exists()


def test_the_logs_command_shows_the_last_failure(search, capsys):
    from papertune.cli.commands import main

    run, records, _ = search
    failed = [record for record in records.values() if record.status == "failed"]
    last = max(failed, key=lambda record: record.started + record.seconds)
    assert main(["logs", str(run.path)]) == 0
    assert capsys.readouterr().out.startswith(f"Trial {last.trial_id}: failed, with kind=")
    assert main(["logs", str(run.path), "nothing"]) == 2
    assert "has no trial 'nothing'" in capsys.readouterr().err


def test_side_metrics_of_any_type_or_name_are_kept(search):
    run, records, _ = search
    table = run.trials().set_index("kind")
    assert table.columns.is_unique
    odd, own = table.loc["odd"], table.loc["own names"]
    assert (odd.note, odd.per_class, odd.grad_norm) == ("fine", '{"a": 0.5}', math.inf)
    assert records["odd"].extras["precision"] == "nan"
    attached = run._snapshot.folder.attachment
    assert attached(records["odd"].trial_id, "weights") == {"w": [0, 1]}
    assert attached(records["odd"].trial_id, "predictions") == list(range(2000))
    assert (own.seed, own.epochs) == (0, 0)
    assert (own.metric_kind, own.metric_seed, own.metric_epochs) == (0.5, 7, 3)
