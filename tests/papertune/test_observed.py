"""What trials import and read is compared at the next command; what they write is not."""

import importlib
import json
import os
import shutil
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest
import yaml

from papertune import InputError, Job, Metric, Options, from_tune
from papertune.adapters.program.job import SweepOptions, sweep_job
from tests.papertune.test_fingerprint import write
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("DECAY", "SLURM_JOB_ID", "UNUSED"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_TOKEN", "made-up-token")


def sweep(*command, stop_after=99, on_trial_end=None, **flags):
    options = SweepOptions(**{"metric": ["loss:min"], "confirm": 0, "set": ["x=1"]} | flags)
    general = {f.name: getattr(options, f.name) for f in fields(Options) if f.name != "out"}
    job = replace(sweep_job(options, command)[0], on_trial_end=on_trial_end)
    general |= {"set": [], "confirm": None}
    return run_without_ray(job, Path("run").resolve(), stop_after, **general)


def refusal(run):
    """What the next command says has changed; nothing if it goes on."""
    try:
        run()
    except InputError as error:
        return str(error).partition("before a change: ")[2].partition(". Add")[0] or str(error)
    return ""


def after(run, files):
    """The refusal while these files have this content, or with None are deleted."""
    before = {name: Path(name).read_text() if Path(name).exists() else None for name in files}

    def put(contents):
        for name, text in contents.items():
            write(Path(), {name: text}) if text is not None else Path(name).unlink()

    put(files)
    try:
        return refusal(run)
    finally:
        put(before)


TRAIN = """
import glob, importlib, json, os, sqlite3, sys, yaml
settings = json.load(open("conf/settings.json"))
rows = [open(path).read() for path in glob.glob("data/parts/*.txt")]
sqlite3.connect("file:data/table.db?mode=ro", uri=True).execute("pragma user_version")
model = importlib.import_module("nets." + settings["net"])
print(os.getenv("DECAY"), os.getenv("SLURM_JOB_ID"))
print(len(os.environ["HF_TOKEN"]), len(dict(os.environ)))
for path in ("model.txt", "data/cache.txt", os.path.expanduser("~/.cache/seen"), sys.argv[2]):
    with open(path, "a" if "/" in path else "w") as file:
        file.write("more")
    open(path).read()
open("/proc/self/stat").read()
print(f"loss={model.LOSS}")
"""


def test_a_python_program(tmp_path, monkeypatch):
    files = {"train.py": TRAIN, "conf/settings.json": '{"net": "small"}', "model.txt": "mine"}
    files |= {"nets/small.py": "LOSS = 3", "nets/large.py": "LOSS = 4", "../home/.cache/seen": ""}
    write(Path(), files | {"data/parts/a.txt": "a", "data/unread.csv": ""})
    importlib.import_module("sqlite3").connect("data/table.db").execute("pragma user_version = 1")

    def run():
        return sweep(sys.executable, "train.py", "{x}", str(tmp_path / "calls"), set=["x=1,2"])

    first, _ = run()
    assert first.metrics == {"loss": 3}
    assert first.libraries == {"PyYAML": yaml.__version__, "python": sys.version.split()[0]}
    assert after(run, {"conf/settings.json": "{}"}) == "conf/settings.json has changed"
    assert after(run, {"conf/settings.json": None}) == "conf/settings.json has been deleted"
    assert after(run, {"nets/small.py": "LOSS = 2"}) == "nets/small.py has changed"
    assert after(run, {"data/parts/a.txt": "b"}) == "data/parts/a.txt has changed"
    assert after(run, {"data/parts/b.txt": "b"}) == "data/parts/ holds other files"
    harmless = {"nets/small.py": "LOSS = 3  # best", "nets/large.py": "", "data/unread.csv": "1"}
    harmless |= {"model.txt": "again", "data/cache.txt": None, "../calls": "", "notes.json": ""}
    assert after(run, harmless | {"data/parts/README.md": "", "../home/.cache/seen": ""}) == ""
    for name in ("SLURM_JOB_ID", "UNUSED", "HF_TOKEN"):
        monkeypatch.setenv(name, "another-value")
    monkeypatch.chdir(shutil.move(Path.cwd(), tmp_path / "moved"))
    assert run() == []
    monkeypatch.delenv("DECAY")
    importlib.import_module("sqlite3").connect("data/table.db").execute("pragma user_version = 2")
    assert set(refusal(run).split("; ")) == {"$DECAY has changed", "data/table.db has changed"}


HYDRA = """
import hydra
@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(config):
    print(f"loss={hydra.utils.instantiate(config.net) + float(config.decay)}")
main()
"""


def test_a_hydra_program(monkeypatch):
    config = "defaults: [{net: small}, _self_]\nx: 0\ndecay: ${oc.env:DECAY}"
    files = {"conf/config.yaml": config, "conf/net/small.yaml": "_target_: nets.build"}
    write(Path(), files | {"train.py": HYDRA, "nets.py": "def build(): return 2"})

    def run():
        return sweep(sys.executable, "train.py", "x={x}")

    assert [record.metrics for record in run()] == [{"loss": 3}]
    assert after(run, {"conf/net/large.yaml": "", "outputs/by-hand/train.log": ""}) == ""
    assert after(run, {"conf/net/small.yaml": "{}"}) == "conf/net/small.yaml has changed"
    assert after(run, {"nets.py": "def build(): return 1"}) == "nets.py has changed"
    monkeypatch.setenv("DECAY", "2")
    assert refusal(run) == "$DECAY has changed"


SHELL = """
. "$(dirname "$0")/../lib/common.sh"
cat "sizes-$1" data/rows-*.csv OUTSIDE/vectors.txt > out.txt
echo "$1 ${LABEL:-}" | tee -a OUTSIDE/calls.txt
echo "loss=$((BASE + DECAY))"
"""


def test_a_shell_script(tmp_path, monkeypatch):
    files = {"bin/train.sh": SHELL.replace("OUTSIDE", str(tmp_path)), "lib/common.sh": "BASE=4"}
    inputs = ["sizes-1", "data/rows-1.csv", "../vectors.txt"]
    write(Path(), files | dict.fromkeys([*inputs, "sizes-2", "out.txt", "../calls.txt"], "1"))

    def run():
        return sweep("sh", "bin/train.sh", "{x}")

    [record] = run()
    assert (record.metrics, record.libraries) == ({"loss": 5}, {})
    for name in (*inputs, "lib/common.sh"):
        assert after(run, {name: "2"}).endswith(f"{name.lstrip('.')} has changed")
    assert after(run, {"data/rows-2.csv": ""}) == "data/ holds other files"
    assert after(run, {"sizes-2": "", "out.txt": "", "../calls.txt": None}) == ""
    monkeypatch.setenv("DECAY", "2")
    monkeypatch.setenv("LABEL", "2")
    assert refusal(run) == "$LABEL has changed; $DECAY has changed"


def test_a_killed_program_with_many_files_and_a_sitecustomize_of_its_own(monkeypatch):
    program = """
import builtins, os, sys
open(os.path.join(sys.argv[1], "model"), "w").close()
rows = [open(f"data/{n}.txt").read() for n in range(300)]
print(f"epoch 1 loss={builtins.CUSTOM}\\nepoch 2 loss=1", flush=True)
os.kill(os.getpid(), 9) if sys.argv[2] == "2" else rows.clear()
open(f"late-{sys.argv[2]}").read()
"""
    files = {"train.py": program, "site/sitecustomize.py": "import builtins; builtins.CUSTOM = 0"}
    write(Path(), files | {f"data/{n}.txt": "" for n in range(300)} | {"late-1": "", "notes": ""})
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))

    def run(x):
        return sweep(sys.executable, "train.py", "{out}", "{x}", set=[f"x={x}"], epochs=2)

    assert [record.status for record in run(2)] == ["failed"]
    assert "data/299.txt" in Path("run/observed.jsonl").read_text()
    assert [record.metrics for record in run(1)] == [{"loss": 0}]
    assert after(lambda: run(1), {"notes": "1"}) == ""
    assert after(lambda: run(1), {"data/299.txt": "1"}) == "data/299.txt has changed"


def test_the_journal_of_a_killed_command_counts(monkeypatch):
    write(Path(), {"rate": "1"})
    command = (sys.executable, "-c", "print('loss=' + open('ra' 'te').read())", "{x}")
    with monkeypatch.context() as patch:
        patch.setattr("papertune.store.changes.observed.Observed.take", lambda *_: None)
        patch.setattr("papertune.store.changes.observed.Observed.end", lambda *_: None)
        sweep(*command)
    assert sweep(*command, dry_run=True) == []
    assert after(lambda: sweep(*command), {"rate": "2"}) == "rate has changed"


@pytest.mark.parametrize("name", ["rate", "data/rate"])
def test_an_edit_in_the_middle_of_a_run(name):
    """Trials keep their copy of the first; the second is shared, so the run has to stop."""
    write(Path(), {name: "1"})
    command = (sys.executable, "-c", f"print('loss=' + open('{name}').read())", "{x}")
    edit = {"set": ["x=1,2,3"], "on_trial_end": lambda _: Path(name).write_text("2")}
    if name == "rate":
        assert [record.metrics["loss"] for record in sweep(*command, **edit)] == [1, 1, 1]
    else:
        with pytest.raises(InputError, match="data/rate has changed while trials were reading"):
            sweep(*command, **edit)
    assert refusal(lambda: sweep(*command)) == f"{name} has changed"
    sweep(*command, keep_trials=True)
    assert sweep(*command) == []
    assert after(lambda: sweep(*command), {name: "3"}) == f"{name} has changed"


def train(config):
    from penalties.late import penalty

    net = importlib.import_module("penalties." + "early")
    rate = json.loads(Path("rate.json").read_text()) * float(os.environ["DECAY"])
    return {"loss": penalty(config["x"]) * rate + net.BONUS}


@pytest.mark.parametrize("objective", [lambda trial: train(trial.params), from_tune(train)])
def test_a_python_objective(objective, monkeypatch):
    late = "from .floor import floor\nSTRENGTH = 2\ndef penalty(x): return STRENGTH * floor(x)"
    files = {"late.py": late, "floor.py": "def floor(x): return x // 1", "early.py": "BONUS = 1"}
    write(Path("penalties"), files)
    write(Path(), {"rate.json": "3"})
    monkeypatch.syspath_prepend(Path.cwd())
    for name in [name for name in sys.modules if name.startswith("penalties")]:
        del sys.modules[name]
    importlib.import_module("penalties.early")
    job = Job(name="own", space={"x": [1]}, objective=objective, metrics=[Metric("loss", "min")])

    def run():
        return run_without_ray(job, Path("run").resolve(), confirm=0)

    assert [record.metrics["loss"] for record in run()] == [7]
    assert after(run, {"penalties/late.py": f"# A comment.\n{late}"}) == ""
    for name, text in files.items():
        edited = {f"penalties/{name}": text.replace("1", "5").replace("2", "5")}
        assert after(run, edited).endswith(f"penalties/{name} has changed")
    assert after(run, {"rate.json": "4"}) == "rate.json has changed"
    monkeypatch.setenv("DECAY", "2")
    assert refusal(run) == "$DECAY has changed"


@pytest.mark.slow
def test_watching_does_not_break_a_compiled_function_that_reads_a_variable():
    import torch

    def objective(trial):
        shift = torch.compile(
            lambda x: x + int(os.environ["DECAY"]), fullgraph=True, backend="eager"
        )
        return {"loss": shift(torch.ones(1))}

    job = Job(name="own", space={"x": [1]}, objective=objective, metrics=[Metric("loss", "min")])
    [record] = run_without_ray(job, Path("run").resolve(), confirm=0)
    assert record.metrics == {"loss": 2}


def test_an_indexer_that_follows_every_link_and_a_folder_that_leads_back_to_itself():
    """The program stands in for the indexer, and for someone else who writes next door."""
    script = """cat "data/$1" >/dev/null; ls -lL "$PAPERTUNE_MIRROR" .. >/dev/null 2>&1
    echo new >> "$(dirname "$(readlink -f data)")/../$(echo next)door/log"; echo loss=1"""
    write(Path(), {"train.sh": script, "data/1": "1", "../nextdoor/log": ""})
    for name in ("here", "there"):
        Path("data", name).symlink_to(".")

    def run():
        return sweep("sh", "train.sh", "{x}")

    assert [record.status for record in run()] == ["completed"]
    assert after(run, {"../nextdoor/log": "2"}) == ""
    assert after(run, {"data/1": "22"}) == "data/1 has changed"
