import json
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import papertune
from papertune import InputError, Options, open_run
from papertune.store.folder import Folder
from papertune.store.records import read_records
from tests.papertune.toy import run_without_ray, toy_job


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("lost_bytes", "kept"), [(1, 3), (2, 2), (40, 2)])
def test_a_torn_last_line_costs_at_most_its_trial(tmp_path, lost_bytes, kept):
    run_without_ray(toy_job(), tmp_path, 3)
    path = tmp_path / "trials.jsonl"
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    assert len(read_records(path)) == kept
    assert len(run_without_ray(toy_job(), tmp_path)) == 28 - kept
    assert len([json.loads(line) for line in path.read_text().splitlines()]) == 28


def test_damage_before_the_last_line_is_named_and_left_alone(tmp_path):
    run_without_ray(toy_job(), tmp_path, 3)
    lines = (tmp_path / "trials.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "trials.jsonl").write_text(lines[0] + "{oops\n" + lines[2])
    with pytest.raises(InputError, match=r"trials.jsonl, line 2"):
        papertune.run(toy_job(), Options(out=tmp_path))
    assert "{oops" in (tmp_path / "trials.jsonl").read_text()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [('{"format": 4}', "Upgrade papertune"), ("{", "damaged"), ("[]", "not a papertune")],
)
def test_a_foreign_manifest_is_refused(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=message):
        open_run(tmp_path)


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a run folder"):
        papertune.run(toy_job(), Options(out=tmp_path))
    with pytest.raises(InputError, match="is a file"):
        papertune.run(toy_job(), Options(out=tmp_path / "notes.txt" / "run"))
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_two_jobs_never_write_one_folder(tmp_path):
    folder = Folder(tmp_path)
    with folder.locked():
        assert folder.is_in_use()
        with pytest.raises(InputError, match="another job is running"):
            papertune.run(toy_job(), Options(out=tmp_path))
    assert not folder.is_in_use()


@pytest.mark.slow
def test_everything_derived_is_rebuilt_without_ray_or_torch(tmp_path, monkeypatch, render):
    monkeypatch.setattr("papertune.report.figures.picture.render", render)
    run_without_ray(toy_job(), tmp_path, search="refine", set=["task=a"])
    primary = contents(tmp_path)
    open_run(tmp_path).write_report()
    derived = {p: c for p, c in contents(tmp_path).items() if p not in primary}
    for path in derived:
        path.unlink()
    code = (
        "import sys; from papertune.cli.commands import main;"
        "assert main(['status', sys.argv[1]]) == main(['report', sys.argv[1]]) == 0;"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, capture_output=True)
    rebuilt = contents(tmp_path)
    assert rebuilt[tmp_path / "figures/effects-a.pdf"].startswith(b"%PDF")
    assert set(rebuilt) == set(primary) | set(derived)
    assert all(rebuilt[p] == c for p, c in derived.items() if "tfevents" not in p.name)


def test_tensorboard_reads_the_curve_and_the_hparams(tmp_path):
    def objective(trial):
        trial.report(1, {"loss": 2})
        trial.report(2, {"loss": 0.5})

    [record] = run_without_ray(toy_job(objective=objective), tmp_path, 1)
    open_run(tmp_path).write_report()
    [folder] = (tmp_path / "tensorboard").iterdir()
    task, x, rate = record.params.values()
    assert folder.name == f"{task},x={x:g},rate={rate:g},seed=0,{record.trial_id}"
    events = EventAccumulator(str(folder)).Reload()
    assert [(e.step, e.value) for e in events.Scalars("epoch/loss")] == [(1, 2), (2, 0.5)]
    assert [e.value for e in events.Scalars("loss")] == [0.5]
    [content] = events.PluginTagToContent("hparams").values()
    row = parse_session_start_info_plugin_data(content).hparams
    assert row["rate"].number_value == record.params["rate"]
