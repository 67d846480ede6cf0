"""What one trial writes under a relative path is its own, and a winner's is kept."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import papertune
from papertune import InputError, Job, Metric, Options, from_tune
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.runner.workspace import open_workspace, survey, turns
from papertune.runner.workspace.mirror import Mirror
from papertune.search.task import Task
from papertune.spec.seeds import Slot
from papertune.store.records import UNREADABLE
from tests.papertune.toy import run_without_ray


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project" / "work"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    found = {str(path.relative_to(folder)): path for path in paths}
    ours = ("trial.json", "params.json")
    return {name: path.read_text("latin-1") for name, path in found.items() if name not in ours}


def job_of(objective, values=(2, 1, 3), **fields):
    metrics = [Metric("loss", "min", percent=False)]
    space = {"x": list(values)}
    return Job(name="own", space=space, objective=objective, metrics=metrics, confirm=0, **fields)


def program_job(*command, values="2,1,3"):
    options = SweepOptions(set=[f"x={values}"], metric=["loss:min"], confirm=0)
    return sweep_job(options, [*command, "{x}"])[0]


def losses(job, out, **flags):
    records = run_without_ray(job, out, **flags)
    assert [record.error for record in records if record.error] == []
    return {record.params["x"]: record.metrics["loss"] for record in records}


MEDDLER = """
set -e
test "$(cat model.txt log.txt notes/a.txt old/b.txt ../results/model.txt)" = "mine"
test ! -e cache.txt -a ! -e moved -a ! -e ../new.txt -a -z "$(ls empty)"
test "$(cat ../data/corpus.txt)" = words
echo "$1" > model.txt
echo "$1" >> log.txt
echo "$1" | tee empty/model.txt ../results/model.txt ../new.txt linked/model.txt "$PWD/cache.txt"
ln -s "$PWD/empty/model.txt" latest.txt
rm -r notes
ln -s ../../../untouchable notes
mv old moved
chmod 500 moved
echo "loss=$(cat model.txt)"
"""


def test_a_program_finds_the_users_files_as_they_were_and_leaves_them_so(tmp_path):
    write({"train.sh": MEDDLER, "model.txt": "m", "log.txt": "i", "notes/a.txt": "n"})
    write({"old/b.txt": "e", "../results/model.txt": "", "../data/corpus.txt": "words"})
    write({"../../elsewhere/model.txt": "theirs"})
    Path("empty").mkdir()
    Path("linked").symlink_to(tmp_path / "elsewhere")
    before = files_in(tmp_path)

    assert losses(program_job("sh", "train.sh"), tmp_path / "run") == {1: 1, 2: 2, 3: 3}

    assert {k: v for k, v in files_in(tmp_path).items() if not k.startswith("run/")} == before
    saved = ["model.txt", "empty/model.txt", "results/model.txt", "new.txt", "linked/model.txt"]
    expected = dict.fromkeys([*saved, "cache.txt", "latest.txt"], "1\n")
    assert files_in(tmp_path / "run/best/all") == expected | {"log.txt": "i1\n", "moved/b.txt": "e"}
    assert not (tmp_path / "run/workspaces").exists()


@pytest.mark.parametrize("folder", [".", "../../scripts"])
def test_a_script_that_saves_beside_itself_is_kept_apart_too(tmp_path, folder):
    script = Path(folder, "train.py").resolve()
    program = (
        "import pathlib, sys, helper\n"
        "saved = pathlib.Path(__file__).resolve().with_name('saved.txt')\n"
        "assert not saved.exists()\n"
        "saved.write_text(sys.argv[1])\n"
        "print('loss:', helper.WEIGHT * int(sys.argv[1]))"
    )
    write({script: program, script.with_name("helper.py"): "WEIGHT = 10"})
    job = program_job(sys.executable, "-S", str(script))
    assert losses(job, tmp_path / "run") == {1: 10, 2: 20, 3: 30}
    assert sorted(path.name for path in script.parent.iterdir()) == ["helper.py", "train.py"]
    assert list(files_in(tmp_path / "run/best/all").values()) == ["1"]


def test_a_name_that_the_checkpoint_has_too_is_set_apart(tmp_path):
    def objective(trial):
        write({trial.checkpoint_dir / "model.txt": "best", "model.txt": "last"})
        return {"loss": trial.params["x"]}

    losses(job_of(objective), tmp_path / "run")
    expected = {"model.txt": "best", "working-directory/model.txt": "last"}
    assert files_in(tmp_path / "run/best/all") == expected


def test_an_edit_during_the_run_reaches_no_trial(tmp_path, project):
    def objective(trial):
        (project / "scale.txt").write_text("100")
        return {"loss": trial.params["x"] * int(Path("scale.txt").read_text())}

    write({"scale.txt": "1"})
    assert losses(job_of(objective), tmp_path / "run") == {1: 1, 2: 2, 3: 3}


def test_a_write_after_trials_that_touched_nothing_is_undone(tmp_path):
    calls = []

    def objective(trial):
        calls.append(trial)
        if len(calls) == 3:
            write({"deep/er/state.txt": "7"})
        return {"loss": int(Path("deep/er/state.txt").read_text()) if len(calls) == 4 else 1}

    write({"deep/er/state.txt": "1"})
    job = job_of(objective, values=range(4), version="1")
    assert set(losses(job, tmp_path / "run").values()) == {1}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("folder", ["data", "src/datasets", "cache/corpus"])
def test_a_download_to_a_common_folder_happens_once(tmp_path, folder, exists):
    def objective(trial):
        is_missing = not Path(folder, "words.txt" if exists else "").exists()
        if is_missing:
            write({f"{folder}/words.txt": "words", "model/data/weights.txt": "own"})
        assert Path(folder, "words.txt").read_text() == "words"
        return {"loss": -is_missing}

    Path("src").mkdir()
    if exists:
        Path(folder).mkdir(parents=True)
    found = losses(job_of(objective), tmp_path / "run", shared=["cache/corpus"])
    assert sorted(found.values()) == [-1, 0, 0]
    assert files_in(".") == {f"{folder}/words.txt": "words"}
    assert files_in(tmp_path / "run/best/all") == {"model/data/weights.txt": "own"}


def test_half_a_download_of_a_trial_that_failed_is_never_seen(tmp_path):
    def objective(trial):
        assert not Path("data").exists()
        write({"data/words.txt": "wo"})
        raise ConnectionError

    records = run_without_ray(job_of(objective), tmp_path / "run")
    assert [record.cause for record in records] == ["ConnectionError"] * 3
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("name", "linked", "why"),
    [
        ("big.bin", "big.bin", "it is larger than 100 MB"),
        ("images/7.png", "images", "files and folders are copied"),
        ("../unnamed/model.txt", "../unnamed", "it lies outside the folder where the job started"),
    ],
)
@pytest.mark.slow
def test_a_write_to_what_has_no_copy_stops_the_run(tmp_path, monkeypatch, name, linked, why):
    def reader(trial):
        with open(name, "rb") as file:  # noqa: PTH123
            return {"loss": file.read(1)[0]}

    def writer(trial):
        with open(name, "r+b") as file:  # noqa: PTH123
            file.write(b"!")
        return {"loss": 1}

    monkeypatch.setattr(survey, "MOST_ENTRIES", 20)
    write({name: "A", **{f"images/{number}.png": "A" for number in range(21)}})
    if name == "big.bin":
        os.truncate(name, survey.LARGEST_FILE + 1)
    assert set(losses(job_of(reader), tmp_path / "read").values()) == {ord("A")}
    with pytest.raises(InputError, match=f"^{name} was changed.*{why}.*--shared {linked}$"):
        run_without_ray(job_of(writer), tmp_path / "written")
    assert list(papertune.open_run(tmp_path / "written").trials().status) == ["failed"]
    assert len(losses(job_of(writer), tmp_path / "shared", shared=[linked])) == 3


def test_environments_repositories_and_run_folders_are_linked(tmp_path):
    write({".venv/pyvenv.cfg": "", ".git/HEAD": "", "runs/old/manifest.json": ""})
    write({"runs/old/trials.jsonl": "", "runs/new/workspaces/left/pack": "", "src/model.py": ""})
    with open_workspace([job_of(print)], Path("runs/new"), []) as workspace:
        assert not Path("runs/new/workspaces/left").exists()
        with workspace.entered():
            links = {str(path) for path in Path().rglob("*") if path.is_symlink()}
            assert links == {".venv", ".git", "runs/old"}
            assert not Path("runs/new").exists()


def test_a_run_folder_on_a_disk_without_links_gets_its_mirrors_elsewhere(tmp_path, monkeypatch):
    def symlink_to(path, target):
        if path.is_relative_to(tmp_path / "run"):
            raise PermissionError
        os.symlink(target, path)  # noqa: PTH211

    def objective(trial):
        write({"model.txt": str(trial.params["x"])})
        return {"loss": trial.params["x"]}

    monkeypatch.setattr(Path, "symlink_to", symlink_to)
    losses(job_of(objective), tmp_path / "run")
    assert (files_in("."), files_in(tmp_path / "run/best/all")) == ({}, {"model.txt": "1"})


def test_a_trial_that_is_read_again_later_keeps_its_files(tmp_path):
    record = Task({"x": 1}, Slot(0), "search").record("failed", fault=UNREADABLE)
    with open_workspace([job_of(print)], tmp_path / "run", []) as space, space.entered() as visit:
        write({"model.txt": "trained"})
        assert visit.end(record, tmp_path / "checkpoint").has_checkpoint
    assert files_in(tmp_path / "checkpoint") == {"model.txt": "trained"}


def test_with_the_start_folder_shared_nothing_is_mirrored(tmp_path, project, monkeypatch):
    monkeypatch.delattr(Mirror, "__init__")
    job = job_of(lambda trial: {"loss": Path.cwd() == project}, shared=["."])
    assert set(losses(job, tmp_path / "run").values()) == {1}
    with pytest.raises(InputError, match=r'shared takes a list, as in shared=\["cache"\]'):
        run_without_ray(job_of(print, shared="cache"), tmp_path / "other")


def test_others_wait_for_the_first_trial_with_each_text_until_it_is_quiet(tmp_path, monkeypatch):
    events, is_waiting = [], threading.Event()

    def has_written_since(_):
        assert is_waiting.wait(60)
        events.append("downloading" if len(events) < 2 else "quiet")
        return events[-1] == "downloading"

    def turn_of(params, on_wait=None):
        turn = turns.Turn(tmp_path, has_written_since, lambda: events.append("published"))
        turn.wait(params, on_wait)
        return turn

    turn_of({"corpus": "a", "x": 1}).end(is_done=True)
    monkeypatch.setattr(turns, "QUIET_SECONDS", 0.01)
    turn_of({"corpus": "b", "x": 1})
    turn_of({"corpus": "a", "x": 2})  # a wait would call None
    turn_of({"corpus": "b", "x": 2}, lambda is_over: is_waiting.set())
    assert events == ["downloading", "downloading", "quiet", "published"]


def save_and_score(config):
    """It waits between saving and loading until another trial has saved, if one is running."""
    x, meeting = config["x"], Path(os.environ["MEETING"])
    is_first = not Path("data").exists()
    if is_first:
        write({"data/corpus.txt": "half"})
        (meeting / f"download-{x}").touch()
        time.sleep(1)
        write({"data/corpus.txt": "whole"})
    assert Path("data/corpus.txt").read_text() == "whole"
    subprocess.run(f"echo {x} > checkpoints/model.txt", shell=True, check=True)
    (meeting / f"saved-{x}").write_text(str(os.getpid()))
    deadline = time.monotonic() + 120
    while not is_first and time.monotonic() < deadline:
        workers = {path.read_text() for path in meeting.glob("saved-*")} - {""}
        if len(workers) >= int(os.environ["WORKERS"]):
            break
        time.sleep(0.02)
    return {"loss": int(Path("checkpoints/model.txt").read_text())}


def test_twenty_trials_that_save_to_one_name_score_alike_on_one_worker_and_on_four(
    shared_ray, tmp_path, monkeypatch
):
    monkeypatch.setattr("papertune.report.files._group_pictures", lambda *_: [])
    job = job_of(from_tune(save_and_score), values=range(20), version="1")
    for workers in (1, 4):
        write({tmp_path / f"{workers}/checkpoints/model.txt": "mine"})
        write({tmp_path / f"{workers}/train.py": "CORPUS = 'data/corpus.txt'"})
        (meeting := tmp_path / f"meeting-{workers}").mkdir()
        monkeypatch.chdir(tmp_path / str(workers))
        monkeypatch.setenv("MEETING", str(meeting))
        monkeypatch.setenv("WORKERS", str(workers))
        options = Options(out=Path("run"), concurrency=4, cpus_per_trial=0.25, debug=workers == 1)
        run = papertune.run(job, options)
        trials = run.trials()
        assert dict(zip(trials.x, trials.loss, strict=True)) == {x: x for x in range(20)}
        assert len({path.read_text() for path in meeting.glob("saved-*")}) == workers
        assert len(list(meeting.glob("download-*"))) == 1
        assert Path("checkpoints/model.txt").read_text() == "mine"
        assert files_in(run.model_folder()) == {"checkpoints/model.txt": "0\n"}
