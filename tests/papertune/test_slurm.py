"""`--slurm` and allocations. The slow tests use a real SLURM; none starts Ray on a second node."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import papertune
from papertune import InputError, Options
from papertune.cli.commands import main
from papertune.runner import machine
from papertune.slurm import nodes, stretches, supervisor
from papertune.slurm.sbatch_options import SbatchOptions
from papertune.slurm.script import Script
from papertune.slurm.supervisor import Cut
from papertune.store.folder import Folder
from tests.papertune.experiment import toy
from tests.papertune.slurm_site import IS_INSTALLED, running_slurm, say, shown, wait_until
from tests.papertune.toy import run_without_ray, toy_job

SECRET = "made-up-4f9a1c"
SWEEP = ["sweep", "--set", "x=3,2,1", "--metric", "loss:min", "--no-dashboard"]
# The second trial hangs until the job has been requeued.
PROGRAM = """
test "$3" = "$(cat "$SIGNALS/secret")" || exit 1
echo "$1 $SLURM_RESTART_COUNT $(cat "$RAY_AUTH_TOKEN_PATH")" >> "$SIGNALS/calls"
test -z "$SLURM_RESTART_COUNT" && test "$(wc -l < "$SIGNALS/calls")" = 2 && sleep 600
echo "loss=$1 with $3"
"""
# It needs no Ray. It says that it runs, and then waits to be stopped, in its first stretch only.
WAITS = """
import os, pathlib, sys, time
from papertune import slurm
if slurm.must_submit(sys.argv[2]):
    slurm.submit(sys.argv[2], pathlib.Path(sys.argv[1]), dry_run=False)
pathlib.Path(sys.argv[1], "runs").touch()
time.sleep(0 if "SLURM_RESTART_COUNT" in os.environ else 600)
"""
RAY_START = """
import json, os, pathlib, sys, time
seen = [os.getpid(), sys.argv[1:], os.environ["SLURMD_NODENAME"], os.environ["RAY_AUTH_TOKEN"]]
print(json.dumps(seen), file=open(os.environ["SEEN"], "w"), flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def site():
    if not IS_INSTALLED:
        pytest.skip("needs Debian's munge, slurm-client, slurmctld and slurmd")
    with running_slurm() as home:
        yield home


@pytest.fixture
def typed(monkeypatch, tmp_path):
    """Makes this process look as if `papertune ARGUMENTS` had started it in a new folder."""
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "command.py"
    script.write_text("from papertune.cli.commands import main\nraise SystemExit(main())")
    monkeypatch.setattr(sys.modules["__main__"], "__file__", str(script), raising=False)
    monkeypatch.delattr(sys, "ps1", raising=False)

    def type_in(*arguments):
        monkeypatch.setattr(sys, "argv", [script.name, *arguments])
        monkeypatch.setattr(sys, "orig_argv", ["python", *sys.argv])

    return type_in


@pytest.fixture
def in_job(monkeypatch, tmp_path):
    """The file in which a submitted job remembers its stretches."""
    monkeypatch.setenv(stretches.VARIABLE, str(tmp_path / "stretches.json"))
    return tmp_path / "stretches.json"


@pytest.mark.slow
def test_a_sweep_is_submitted_once_and_continues_after_the_warning(
    site, typed, tmp_path, monkeypatch, capsys
):
    (tmp_path / "train.sh").write_text(PROGRAM)
    (signals := tmp_path / "signals").mkdir()
    (signals / "secret").write_text(SECRET)
    monkeypatch.setenv("SIGNALS", str(signals))
    monkeypatch.delenv("RAY_AUTH_TOKEN_PATH", raising=False)  # that of the tests' own Ray
    out, program = Path("50%j run"), ["sh", "train.sh", "{x}", "--hf-token", SECRET]

    typed(*SWEEP, "--out", str(out), "--slurm", "--partition=none", "--", *program)
    assert main() == 2
    assert "Invalid partition name" in capsys.readouterr().err
    assert not out.exists()

    typed(*SWEEP, "--out", str(out), "--rerun", "--slurm", "--time=10", "--", *program)
    with pytest.raises(SystemExit, match="0"):
        main()
    job = re.search(r"scancel (\d+)", capsys.readouterr().out)[1]
    assert main() == 2
    assert f"SLURM job {job} is already submitted" in capsys.readouterr().err

    calls = signals / "calls"
    wait_until(lambda: calls.exists() and len(calls.read_text().splitlines()) == 2)
    assert SECRET not in say("scontrol", "write", "batch_script", job, "-") != ""
    say("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: not say("squeue", "--noheader", f"--jobs={job}"))
    log = (out / "slurm/job.log").read_text()
    assert (shown(job, "State"), shown(job, "RestartCnt")) == ("COMPLETED", "1"), log
    assert "was stopped at its time limit" in log
    assert "1 at a time" in log
    assert papertune.open_run(out).summary()["groups"][0]["best"] == {"x": 1}
    first, hung, *later = map(str.split, calls.read_text().splitlines())
    assert sorted(x for x, *_ in later[:2]) == sorted({"1", "2", "3"} - {first[0]})
    assert hung[-1] != later[0][-1]  # Ray's tokens
    files = filter(Path.is_file, out.rglob("*"))
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


@pytest.mark.slow
def test_preemption_requeues_a_job_and_scancel_does_not(site, tmp_path):
    (tmp_path / "waits.py").write_text(WAITS)
    jobs = {}
    for name, options in {"preempted": "--partition=scavenge", "cancelled": ""}.items():
        command = [sys.executable, "waits.py", name, options]
        printed = subprocess.check_output(command, cwd=tmp_path, text=True)
        jobs[name] = re.search(r"scancel (\d+)", printed)[1]
    wait_until(lambda: len(list(tmp_path.glob("*/runs"))) == 2)
    say("scancel", jobs["cancelled"])
    say("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    wait_until(lambda: not say("squeue", "--noheader"))
    ends = {name: (shown(job, "State"), shown(job, "RestartCnt")) for name, job in jobs.items()}
    assert ends == {"preempted": ("COMPLETED", "1"), "cancelled": ("CANCELLED", "0")}


@pytest.mark.slow
def test_another_node_gets_its_share_and_the_token_and_is_cleared_up(site, tmp_path, monkeypatch):
    """`ray start` has a stand-in. Ray's own reads the arguments, and starts nothing."""
    from ray.scripts.scripts import start

    (tmp_path / "ray/scripts").mkdir(parents=True)
    (tmp_path / "ray/__init__.py").touch()
    (tmp_path / "ray/scripts/scripts.py").write_text(RAY_START)
    wants = ["--partition=both", "--nodes=2", "--cpus-per-task=1", "--output=/dev/null"]
    job = say("sbatch", "--parsable", *wants, "--wrap=sleep 600")
    wait_until(lambda: shown(job, "State") == "RUNNING")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("SEEN", str(seen := tmp_path / "seen"))
    monkeypatch.setenv("SLURM_JOB_ID", job)
    monkeypatch.setenv("SLURM_JOB_NODELIST", "first,second")
    monkeypatch.setattr("socket.gethostname", lambda: "login")
    with pytest.raises(InputError, match="but runs on login"):
        nodes.other_nodes()
    monkeypatch.setenv("SLURMD_NODENAME", "first")
    with nodes.node_steps(nodes.other_nodes(), "127.0.0.1:9", SECRET, threads=1):
        wait_until(lambda: seen.exists() and seen.read_text())
    say("scancel", job)
    process, (_, *arguments), node, token = json.loads(seen.read_text())
    given = start.make_context("start", arguments).params
    assert (node, token) == ("second", SECRET)
    assert (given["address"], given["num_cpus"]) == ("127.0.0.1:9", 1)
    assert not psutil.pid_exists(process)
    assert not Path(given["temp_dir"]).parent.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time='10", "no closing quotation"),
        ("job.sh", "'job.sh' is not an option"),
        ("--time=10 job.sh", "'job.sh' is not an option"),
        ("--arr=1-3", "takes no --array"),
        ("-a1-3", "takes no --array"),
        ("--wait", "takes no --wait"),
        ("--signal=TERM@60", "--signal must be B:USR1"),
        ("--export NONE", "--export must be ALL"),
    ],
)
def test_options_that_would_break_the_job_are_refused(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        SbatchOptions.of(options)


def test_other_options_are_left_to_sbatch():
    text = "-A lab --time 10 --wait-all-nodes=1 --exclusive --export=ALL,A=1 --signal=B:USR1@90"
    assert SbatchOptions.of(text).words == text.split()


def test_a_script_repeats_any_text_and_holds_no_secret(typed, tmp_path, monkeypatch):
    arguments = ["$(touch x)", "a 'b\" *", "", "é\r\n#SBATCH --array=1-2", "--api-key", SECRET]
    (tmp_path / "a $b").mkdir()
    typed(*arguments)
    monkeypatch.setenv("PWD", str(tmp_path))
    monkeypatch.chdir("a $b")  # as a script may do
    echo = "import json, os, sys; print(json.dumps([os.getcwd(), sys.argv[5:], [*os.environ]]))"
    monkeypatch.setattr("papertune.slurm.script.OWN_PROGRAM", (sys.executable, "-c", echo))
    script = Script.of_this_process(Path("/run's/slurm"))
    assert SECRET not in script.text
    assert "#SBATCH" not in script.text
    printed = subprocess.check_output(["/bin/sh", "-c", script.text], env=script.variables)
    folder, repeated, variables = json.loads(printed)
    assert (folder, repeated) == (str(tmp_path), arguments)
    assert not set(variables) & set(script.variables)


@pytest.mark.parametrize(
    "command", [[*SWEEP, "--", "/bin/echo", "loss={x}"], ["experiment", "paper.toml"]]
)
def test_a_dry_run_shows_the_job_whatever_this_machine_has(
    command, typed, tmp_path, monkeypatch, capsys
):
    Path("paper.toml").write_text(toy.PAPER.replace("sh a.sh", "/bin/echo").split("[methods.b]")[0])
    monkeypatch.setenv("PATH", str(tmp_path))
    wants = ["--cpus-per-trial", "512", "--gpus-per-trial", "8", "--dry-run"]
    typed(command[0], *wants, "--slurm", "-t 5", *command[1:])
    assert main() == 2
    printed = capsys.readouterr()
    assert re.search(r"sbatch .* --requeue .* -t 5 <<'END'\n#!/bin/sh\n", printed.out)
    assert "needs sbatch, which is not found" in printed.err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"debug": True}, "takes no --slurm"),
        ({"address": "auto"}, "takes no --address"),
        ({"gpus_per_trial": 1.5}, "it must be whole"),
        ({"finish": "abc"}, "has no such trial"),
        ({}, "cannot be used from a notebook"),
    ],
)
def test_a_bad_job_is_not_submitted(typed, monkeypatch, flags, message):
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    with pytest.raises(InputError, match=message):
        papertune.run(toy_job(), Options(slurm="", **flags))


DEVICE = "cuda"


def uses_device(trial):
    return {"loss": len(DEVICE)}


def test_a_value_that_the_login_node_gives_otherwise_is_left_to_the_job(
    typed, tmp_path, monkeypatch, capsys
):
    submitted = []
    monkeypatch.setattr("papertune.slurm.submit", lambda _, out, dry_run: submitted.append(out))
    job, options = toy_job(objective=uses_device), Options(slurm="", out=tmp_path / "run")
    run_without_ray(job, options.out, stop_after=1)
    monkeypatch.setitem(globals(), "DEVICE", "cpu")
    papertune.run(job, options)
    assert "variable DEVICE" in capsys.readouterr().out
    with pytest.raises(InputError, match="before a change"):
        papertune.run(toy_job(), options)
    assert submitted == [options.out]


# What SLURM 22.05 shows in each case: state, reason, restarts, the times of preemption and end.
@pytest.mark.parametrize(
    ("fields", "was_warned", "cut"),
    [
        ("RUNNING None 0 N/A 600", True, Cut.TIME_LIMIT),
        ("RUNNING None 0 N/A 600", False, None),
        ("COMPLETING TimeLimit 0 N/A 600", False, Cut.TIME_LIMIT),
        ("COMPLETING None 0 N/A 600", True, None),
        ("COMPLETING None 1 500 NONE", False, Cut.REQUEUE),
        ("COMPLETING None 0 500 500", False, Cut.PREEMPTION),
        ("RUNNING None 0 500 600", True, Cut.PREEMPTION),
        ("COMPLETING None 0 500 510", True, None),
    ],
)
def test_slurm_is_asked_why_the_job_was_stopped(monkeypatch, fields, was_warned, cut):
    monkeypatch.setattr(supervisor, "fields_of", lambda *_: fields.split())
    assert supervisor._cut("7", 0, Cut.TIME_LIMIT if was_warned else None) is cut


def test_a_job_is_requeued_until_two_starts_bring_nothing(in_job, tmp_path, monkeypatch):
    requeued, trials = [], [1, 0, 1, 0, 0]

    def run(*_):
        if count := trials.pop(0):
            run_without_ray(toy_job(), tmp_path / "run", stop_after=count)
            return 130, True
        with suppress(ConnectionError), nodes.ray_across_nodes(threads=1, dashboard=False):
            raise ConnectionError("Ray could not start")
        return 1, False

    monkeypatch.setattr(supervisor, "_run", run)
    monkeypatch.setattr(supervisor, "_cut", lambda job, restarts, own: own)
    monkeypatch.setattr(supervisor, "call", lambda *command: requeued.append(command))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    for name in ("SLURM_JOB_NODELIST", "SLURMD_NODENAME"):
        monkeypatch.setenv(name, "first")
    statuses = []
    for restarts in range(5):
        monkeypatch.setenv("SLURM_RESTART_COUNT", str(restarts))
        statuses.append(supervisor.supervise(tmp_path, []))
    assert statuses == [130, 1, 130, 1, 1]
    assert requeued == 4 * [("scontrol", "requeue", "7")]


def test_a_requeued_job_neither_reruns_nor_gets_its_time_budget_again(in_job, tmp_path):
    job, out = toy_job(), tmp_path / "run"
    assert run_without_ray(job, out, rerun=True)
    assert run_without_ray(job, out, rerun=True) == []
    stretches.Stretches(seconds=3600).write(in_job)
    assert run_without_ray(job, tmp_path / "late", time_budget="1h") == []
    assert run_without_ray(job, tmp_path / "in time", time_budget="2h")


def test_a_folder_with_only_a_jobs_files_is_new(tmp_path):
    Folder(tmp_path).slurm.mkdir()
    assert Folder(tmp_path).existing_manifest() is None
    with pytest.raises(InputError, match="its SLURM job is waiting"):
        papertune.open_run(tmp_path)


@pytest.fixture
def allocation(monkeypatch):
    """Sets the variables of a job on a machine of 16 CPUs, as `CPUS_ON_NODE=4 JOB_ID=7`."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setattr(os, "isatty", lambda _: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def grant(text):
        for name, value in (each.split("=") for each in f"JOB_ID=7 {text}".split()):
            monkeypatch.setenv(name if "CUDA" in name else f"SLURM_{name}", value)

    return grant


@pytest.mark.parametrize(
    ("variables", "cpus"),
    [
        ("CPUS_ON_NODE=3", 3),
        ("CPUS_ON_NODE=8 CPUS_PER_TASK=4", 8),
        ("CPUS_ON_NODE=64", 16),
        ("JOB_CPUS_PER_NODE=2(x2)", 2),
        ("CPUS_ON_NODE=8 CPUS_PER_TASK=4 STEP_ID=0 STEP_NUM_TASKS=2", 4),
        ("CPUS_ON_NODE=3 STEP_ID=0 STEP_NUM_TASKS=3", 1),
        ("CPUS_ON_NODE=3 STEP_ID=0 STEP_NUM_TASKS=1", 3),
    ],
)
def test_cpus_are_those_of_the_allocation_or_of_the_task(allocation, variables, cpus):
    allocation(variables)
    assert machine.cpu_count() == cpus


@pytest.mark.parametrize(
    ("variables", "gpus"),
    [("", 0), ("GPUS_ON_NODE=1", 1), ("CUDA_VISIBLE_DEVICES=0,1,2,3", 4)],
)
def test_gpus_that_were_not_granted_are_not_used(allocation, monkeypatch, variables, gpus):
    monkeypatch.setattr(machine, "_visible_gpus", lambda: 4)
    allocation(variables)
    assert machine.gpu_count() == gpus
