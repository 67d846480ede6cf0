"""`papertune sweep`, on small programs in Python, awk and sh."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import psutil
import pytest

from papertune import InputError, Options, Trial, open_run
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.cli.commands import main
from papertune.store.records import encode
from tests.papertune.test_scripts import are_gone, wait_for
from tests.papertune.toy import run_without_ray

PYTHON = [sys.executable, "-S"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()  # what trials write there, the test can see


def sweep(command, **flags):
    options = SweepOptions(**{"metric": ["loss:min"], "confirm": 0} | flags)
    general = {f.name: getattr(options, f.name) for f in fields(Options) if f.name != "out"}
    job, _ = sweep_job(options, command)
    return run_without_ray(job, Path("run").resolve(), **general | {"set": [], "confirm": None})


def printing(text, **flags):
    Path("output.txt").write_bytes(text.encode())
    [record] = sweep(["cat", "output.txt"], **flags)
    return record


def test_patterns_and_nested_json():
    flags = {"metric": ["acc:max", "val/f1:max"], "metric_pattern": [r"acc=Accuracy is (\S+)"]}
    record = printing('acc=1\nAccuracy is 84.5%\n{"val": {"f1": 0.5}}', **flags)
    assert record.metrics == {"acc": 84.5, "val/f1": 0.5}


def runs():
    return Path("runs.txt").read_text().split()


def counting_runs(script):
    """A command that notes each run outside its trial's own files."""
    return ["sh", "-c", f"echo {{x}} >> {Path.cwd()}/runs.txt; {script}"]


def test_two_readings_stop_the_run_and_the_trained_trial_is_read_again():
    script = "echo validation acc: 0.$((9 - {x})); echo test acc: 0.{x}; echo {x} > model"
    command = counting_runs(script)
    for _ in range(2):
        with pytest.raises(InputError, match=r'(?s)"validation acc:max".*"test acc:max"'):
            sweep(command, set=["x=1,2"], metric=["acc:max"])
        assert len(runs()) == 1
    sweep(command, set=["x=1,2"], metric=["validation acc:max"])
    run = open_run("run")
    assert (run.best(), sorted(runs())) == ({"x": 1}, ["1", "2"])
    assert (run.model_folder() / "model").read_text() == "1\n"


def test_a_misspelt_test_metric_is_said_and_then_read_without_training():
    command = counting_runs("echo loss={x}; echo Test acc: 0.9")
    records = sweep(command, set=["x=1"], test_metric=["test_accuracy:max"], confirm=1)
    assert "Test acc: 0.9" in records[-1].remarks[0]
    records = sweep(command, set=["x=1"], test_metric=["test acc:max"], confirm=1)
    assert [record.metrics.get("test acc") for record in records] == [None, 0.9]
    assert len(runs()) == 2


def test_trials_that_an_earlier_version_misread_are_read_again_from_their_logs():
    command = counting_runs("echo val acc: 0.{x}")
    records = sweep(command, set=["x=1,2"], metric=["val acc:max"])
    for record in records:  # as if its test score had been taken for the other
        x = record.params["x"]
        Path(f"run/logs/{record.trial_id}.log").write_text(f"val acc: 0.{9 - x}\ntest acc: 0.{x}\n")
    Path("run/trials.jsonl").write_bytes(b"".join(encode(replace(r, read_as="")) for r in records))
    shutil.rmtree("run/transcripts")
    assert open_run("run").best() == {"x": 2}
    sweep(command, set=["x=1,2"], metric=["val acc:max"])
    assert open_run("run").best() == {"x": 1}


RESUMING = """
import os, pathlib, signal, sys, time
state, first, label = pathlib.Path(sys.argv[1], "done"), int(sys.argv[2]), sys.argv[3]
done = int(state.read_text()) if state.exists() else 0
if done and label == "refuses":
    sys.exit("the folder is not empty")
for epoch in range(done, 4):
    state.write_text(str(epoch + 1))
    print(f"{label} {epoch + first}" if label == "epoch" else "", f"loss={[5, 1, 4, 6][epoch]}")
    if epoch == 2 and os.environ.get("INTERRUPTS"):
        time.sleep(0.2)
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(60)
print("test_loss=7")
"""


@pytest.mark.parametrize(("first", "label"), [(1, "epoch"), (0, "epoch"), (1, ""), (1, "refuses")])
@pytest.mark.slow
def test_an_interrupted_program_ends_as_if_it_had_not_been(monkeypatch, first, label):
    Path("train.py").write_text(RESUMING)
    command = [*PYTHON, "train.py", "{out}", str(first), label]
    monkeypatch.setenv("INTERRUPTS", "1")
    assert sweep(command, epochs=4, test_metric=["test_loss:min"], confirm=1) == []
    monkeypatch.delenv("INTERRUPTS")
    searched, confirmed = sweep(command, epochs=4, test_metric=["test_loss:min"], confirm=1)
    assert [(p["epoch"], p["loss"]) for p in searched.curve] == [(1, 5), (2, 1), (3, 4), (4, 6)]
    assert (confirmed.best_epoch, confirmed.other_epochs) == (2, {"test_loss": 4})


def test_a_failed_trial_is_tried_again_with_an_empty_folder():
    script = f"echo loss=$(ls {{out}} | wc -l); touch {{out}}/half; test -e {Path.cwd()}/mended"
    assert sweep(["sh", "-c", script])[0].status == "failed"
    Path("mended").touch()
    assert sweep(["sh", "-c", script])[0].metrics == {"loss": 0}


@pytest.mark.slow
def test_a_trials_usage_includes_its_programs():
    busy = "import time; held = b'x' * 900_000_000\nwhile time.process_time() < 0.5: pass"
    [record] = sweep([*PYTHON, "-c", f"{busy}\ntime.sleep(0.3); print('loss=1')"])
    assert record.cpu_seconds >= 0.5
    assert record.peak_megabytes >= 900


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
    "import json, sys; print('loss=1'); print(json.dumps(sys.argv[1:]), file=open('data/got', 'a'))"
)


def arguments_received():
    return sorted(map(json.loads, Path("data/got").read_text().splitlines()))


@pytest.mark.parametrize("values", ["3.1,3.10", "67217e15,1", "0,0.5,1e-3", "1,1.0"])
def test_a_listed_value_reaches_the_program_as_it_was_typed(values):
    sweep([*PYTHON, "-c", ECHO, "{v}"], set=[f"v={values}"])
    assert arguments_received() == sorted([value] for value in values.split(","))


@pytest.mark.parametrize(
    ("values", "kept"), [("3.9,3.10", {"3.9", "3.10"}), ("1.25,1.50", {1.25, 1.5})]
)
def test_versions_stay_texts_in_the_records(values, kept):
    records = sweep(["echo", "loss=1"], set=[f"v={values}"])
    assert {record.params["v"] for record in records} == kept


def test_values_arrive_unchanged_as_one_argument():
    values = ["a b; $HOME", "--x", "{}", "{v}", "007", "[64, 64]", "../up", "'q\" `id`"]
    sweep([*PYTHON, "-c", ECHO, "{v}", "model.v={v}", "{{v}}"], set=[f"v={','.join(values)}"])
    assert arguments_received() == sorted([v, f"model.v={v}", "{v}"] for v in values)


def test_parameters_without_a_placeholder_are_appended_and_numbers_are_numbers():
    [record] = sweep([*PYTHON, "-c", ECHO], set=["batch-size=8", "lr=1e-3", "wd=1.0"])
    assert record.params == {"batch-size": 8, "lr": 0.001, "wd": 1.0}
    assert arguments_received() == [["--batch-size=8", "--lr=1e-3", "--wd=1.0"]]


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
        sweep(command, set=["x=1"], epochs=4, scheduler="asha", rerun=True)
        [record] = sweep(command, set=["x=1,2"], epochs=4, trial_timeout="30s")
        assert (record.status, record.epochs) == ("stopped_early", 1)


STRAYS = "sleep 601 & first=$!; setsid sleep 602 & echo $first $! $$ >> data/pids"


def listed_processes():
    found = []
    for pid in Path("data/pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return found


def test_a_timed_out_trial_ends_with_all_its_children():
    [record] = sweep(["sh", "-c", f"{STRAYS}; trap '' TERM; sleep 603"], trial_timeout="0.5s")
    assert "timed out" in record.cause
    assert are_gone(listed_processes())


def test_a_child_that_keeps_the_output_open_is_not_waited_for():
    [record] = sweep(
        ["sh", "-c", "yes >&2 & echo $! > data/pids; echo loss=1"], trial_timeout="60s"
    )
    assert record.status == "completed"
    assert are_gone(listed_processes())


def test_a_data_folder_that_the_program_never_enters_is_no_input():
    Path("data/other.csv").write_text("1")
    Path("data/other.csv").read_text()
    sweep(["echo", "loss=1"])
    Path("data/other.csv").write_text("22")
    assert sweep(["echo", "loss=1"]) == []


@pytest.mark.slow
def test_epochs_are_still_found_amid_a_flood_of_lines():
    flood = "yes 'step 5 of many, and some more text' | head -n 40000"
    script = f"for e in 2 4; do echo Epoch $e/4; {flood}; echo loss=$e; done"
    [record] = sweep(["sh", "-c", script], epochs=4)
    assert [(point["epoch"], point["loss"]) for point in record.curve] == [(2, 2), (4, 4)]


@pytest.mark.slow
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
    assert os.listdir() == ["data"]  # noqa: PTH208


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
        f"echo loss=$1; if [ -e {Path.cwd()}/hang ] && [ -s {Path.cwd()}/run/trials.jsonl ]\n"
        f"then {STRAYS}; sleep 600; fi\n"
        "for epoch in 2 3 4; do echo loss=$1; done\n"
    )
    Path("hang").touch()
    flags = ["sweep", "--set", "x=6,5,4,3,2,1", "--metric", "loss:min", "--epochs", "4"]
    flags += ["--out", "run", "--no-dashboard", "--concurrency", "1", "--", "sh", "train.sh", "{x}"]
    with subprocess.Popen([Path(sys.executable).with_name("papertune"), *flags]) as job:
        try:
            wait_for(lambda: Path("run/running").exists() and Path("data/pids").exists())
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
