"""`papertune sweep`, on small programs in Python, awk and sh."""

import json
import os
import re
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import psutil
import pytest

from papertune import InputError, Options, Trial, open_run
from papertune.sweep import SweepOptions, sweep_job
from tests.papertune.test_scripts import are_gone, wait_for
from tests.papertune.toy import run_without_ray
from tune_jobs.cli import main

PYTHON = [sys.executable, "-S"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(command, **flags):
    options = SweepOptions(**{"metric": ["loss:min"], "confirm": 0} | flags)
    general = {f.name: getattr(options, f.name) for f in fields(Options) if f.name != "out"}
    job, _ = sweep_job(options, command)
    return run_without_ray(job, Path("run").resolve(), **general | {"set": [], "confirm": None})


def printing(text, **flags):
    Path("output.txt").write_bytes(text.encode())
    [record] = sweep(["cat", "output.txt"], **flags)
    return record


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("loss=3\nloss = 0.25.\n", 0.25),
        ("Epoch 1/2 - val_loss: 9 - loss: 1e-3 - val/loss=8 my-loss=7 loss_sum=6", 0.001),
        ('{"step": 1, "train": {"loss": 9}, "loss": -2}\r\n', -2),
        ("INFO {'loss': '0.5', 'epoch': 1.0}\n", 0.5),
        ("\x1b[32mloss\x1b[0m: \x1b[1m0.5\x1b[0m\n", 0.5),
        ("loss: tensor(0.5000, grad_fn=<Mean>)\n", 0.5),
        ("loss=np.float64(0.5), n=3\n", 0.5),
        ("loss: 12,345.5\n", 12345.5),
        ("loss: 0,25\n", 0.25),
        ("loss=nan\nloss=1\nloss=information\n", 1),
        ("\r 10%| loss=9\r100%| loss=2\n", 2),
        ("loss=1\n\r 10%| loss=9\r100%| loss=8\n", 1),
        ("x" * 200_000 + " loss=4\n", 4),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_last_value_counts_however_it_is_printed(text, loss):
    assert printing(text).metrics == {"loss": loss}


def test_patterns_and_nested_json():
    flags = {"metric": ["acc:max", "val/f1:max"], "metric_pattern": [r"acc=Accuracy is (\S+)"]}
    record = printing('acc=1\nAccuracy is 84.5%\n{"val": {"f1": 0.5}}', **flags)
    assert record.metrics == {"acc": 84.5, "val/f1": 0.5}


@pytest.mark.parametrize(
    "text",
    [
        "loss=3 acc=1\nloss=1 acc=2\nloss=2 acc=3\n",
        "acc=1\nloss=3\nacc=2\nloss=1\nacc=3\nloss=2\n",
        "loss=3\nacc=1\nloss=1\nacc=2\nloss=2\nacc=3\n",
        "".join(
            f"\r1/2 loss=0\r2/2 loss=0\nloss={n} acc={a}\n" for a, n in enumerate([3, 1, 2], 1)
        ),
        "".join(f"\r1/2 loss=0\b\b\r2/2 loss={n} acc={a}\n" for a, n in enumerate([3, 1, 2], 1)),
    ],
)
def test_with_epochs_each_line_is_one_and_the_best_counts(text):
    record = printing(text, metric=["loss:min", "acc:max"], epochs=3)
    assert [point["loss"] for point in record.curve] == [3, 1, 2]
    assert record.metrics == {"loss": 1, "acc": 2}


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("echo loss=1; echo out of memory >&2; exit 3", "failed", "exited with status 3"),
        ("echo out of memory; kill -SEGV $$", "failed", "killed by signal 11"),
        ("echo out of memory, val_loss=1", "failed", "never printed loss.*have val_loss"),
        ("echo loss: NaN", "diverged", "loss is nan"),
    ],
)
def test_a_trial_that_goes_wrong_gives_the_cause_and_the_last_lines(program, status, cause):
    [record] = sweep(["sh", "-c", program])
    assert record.status == status
    assert re.search(cause, record.cause)
    assert ("\n  out of memory" in record.error) == (status == "failed")


ECHO = (
    "import json, os, sys; print('loss=1'); print(json.dumps(sys.argv[1:]), file=open('got', 'a'))"
)


def arguments_received():
    return sorted(map(json.loads, Path("got").read_text().splitlines()))


def test_values_arrive_unchanged_as_one_argument():
    values = ["a b; $HOME", "--x", "{}", "{v}", "007", "[64, 64]", "../up", "'q\" `id`"]
    sweep([*PYTHON, "-c", ECHO, "{v}", "model.v={v}", "{{v}}"], set=[f"v={','.join(values)}"])
    assert arguments_received() == sorted([v, f"model.v={v}", "{v}"] for v in values)


def test_parameters_without_a_placeholder_are_appended_and_numbers_are_numbers():
    [record] = sweep([*PYTHON, "-c", ECHO], set=["batch-size=8", "lr=1e-3", "wd=1.0"])
    assert record.params == {"batch-size": 8, "lr": 0.001, "wd": 1.0}
    assert arguments_received() == [["--batch-size=8", "--lr=0.001", "--wd=1.0"]]


@pytest.mark.parametrize(("seed", "confirmed"), [("{seed}", [1000, 1001]), ("7", [7])])
def test_the_test_metric_is_recorded_only_when_confirming(seed, confirmed):
    script = f"echo loss={{x}}; echo test={seed}; echo $OMP_NUM_THREADS > {{out}}/model"
    records = sweep(["sh", "-c", script], set=["x=1,2"], test_metric=["test:max"], confirm=2)
    assert [record.metrics.get("test") for record in records] == [None, None, *confirmed]
    run = open_run("run")
    assert (run.model_folder() / "model").read_text() == "1\n"
    assert ("confirmed once" in str(run.summary()["notes"])) == (seed == "7")


def test_asha_stops_a_program_that_buffers_or_has_already_exited():
    awk = 'BEGIN {{ for (e = 1; e <= {epochs}; e++) print "loss=" {x} }}'
    perl = "print qq(loss={x}\\n) for 1..{epochs}; sleep 600 if {x} > 1"
    for command in (["awk", awk], ["perl", "-e", perl]):
        sweep(command, set=["x=1"], epochs=4, rerun=True)
        [record] = sweep(command, set=["x=1,2"], epochs=4, trial_timeout="30s")
        assert (record.status, record.epochs) == ("stopped_early", 1)


STRAYS = "sleep 601 & echo $! >> pids; setsid sleep 602 & echo $! >> pids; echo $$ >> pids"


def listed_processes():
    found = []
    for pid in Path("pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return found


def test_a_timed_out_trial_ends_with_all_its_children():
    [record] = sweep(["sh", "-c", f"{STRAYS}; trap '' TERM; sleep 603"], trial_timeout="0.5s")
    assert "timed out" in record.cause
    assert are_gone(listed_processes())


def test_a_child_that_keeps_the_output_open_is_not_waited_for():
    [record] = sweep(["sh", "-c", "yes >&2 & echo $! > pids; echo loss=1"], trial_timeout="60s")
    assert record.status == "completed"
    assert are_gone(listed_processes())


def test_memory_does_not_grow_with_the_output(capfd):
    program = "head -c 30000000 /dev/zero; yes 'some text' | head -n 100000; echo loss=1"
    job, _ = sweep_job(SweepOptions(metric=["loss:min"]), ["sh", "-c", program])
    tracemalloc.start()
    try:
        assert job.objective(Trial(params={})) == {"loss": 1}
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "edit", "is_change"),
    [
        ("train.py", "# a comment\n", False),
        ("results.csv", "more\n", False),
        ("train.py", "x = 1\n", True),
        ("lib/model.py", "x = 1\n", True),
        ("net.yaml", "x: 1\n", True),
    ],
)
def test_editing_the_script_counts_as_changed_code(name, edit, is_change):
    Path("lib").mkdir()
    Path("train.py").write_text("from lib import model\nprint('loss=1')\n")
    for each in ("lib/model.py", "net.yaml", "results.csv"):
        Path(each).touch()
    command = [*PYTHON, "train.py", "--with=net.yaml", "results.csv"]
    sweep(command)
    Path(name).write_text(Path(name).read_text() + edit)
    if is_change:
        with pytest.raises(InputError, match=f"{name} has changed.*--rerun"):
            sweep(command)
    else:
        assert sweep(command) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--metric l:min -- no-such-program", "the program 'no-such-program' is not found"),
        ("--metric l:min --set lr=1 -- echo {rl}", "unknown placeholder '{rl}'"),
        ("--metric l:min -- echo {epochs}", "needs --epochs"),
        ("--metric l -- echo", "expected NAME:min or NAME:max"),
        ("-- echo", "name the metric"),
        ("--metric l:min", "must follow --"),
        ("--metric l:min --metric-pattern l=( -- echo", "is no pattern"),
        ("--metric l:min --set x=1..9 --search grid -- echo", "needs --search optuna or random"),
        ("--metric l:min --set x=1,2 --constraint x>5 -- echo", "no configuration meets"),
    ],
)
def test_a_bad_command_line_is_refused_before_anything_runs(capsys, arguments, message):
    assert main(["sweep", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not os.listdir()  # noqa: PTH208


@pytest.mark.parametrize(
    ("values", "plan"), [("1,2", "2 trials in the grid"), ("1..99", "by Optuna")]
)
def test_lists_give_a_grid_and_a_range_gives_optuna(capsys, values, plan):
    assert (
        main(["sweep", "--set", f"x={values}", "--metric", "l:min", "--dry-run", "--", "echo"]) == 0
    )
    assert plan in capsys.readouterr().out


@pytest.mark.usefixtures("no_figures")
def test_a_sweep_under_asha_survives_kill_9_and_leaves_no_child(shared_ray):
    Path("train.sh").write_text(
        f"echo loss=$1; if [ -e hang ] && [ -s run/trials.jsonl ]; then {STRAYS}; sleep 600; fi\n"
        "for epoch in 2 3 4; do echo loss=$1; done\n"
    )
    Path("hang").touch()
    flags = ["sweep", "--set", "x=6,5,4,3,2,1", "--metric", "loss:min", "--epochs", "4"]
    flags += ["--out", "run", "--no-dashboard", "--concurrency", "1", "--", "sh", "train.sh", "{x}"]
    with subprocess.Popen([Path(sys.executable).with_name("papertune"), *flags]) as job:
        try:
            wait_for(lambda: Path("run/running").exists() and Path("pids").exists())
            wait_for(lambda: len([p for p in listed_processes() if p.status() != "zombie"]) >= 3)
            time.sleep(0.5)
        finally:
            job.kill()
    assert are_gone(listed_processes())
    before = Path("run/trials.jsonl").read_text()
    Path("hang").unlink()
    assert main(flags) == 0
    assert Path("run/trials.jsonl").read_text().startswith(before)
    run = open_run("run")
    assert (run.best(), len(Path("run/trials.jsonl").read_text().splitlines())) == ({"x": 1}, 7)
