"""Running an experiment: what its cells hold, and what a second command repeats."""

import os
from pathlib import Path

import pytest

from papertune import open_run
from papertune.cli.commands import main
from papertune.experiment.report import open_experiment
from tests.papertune.experiment.toy import JOB, PAPER, PROGRAM, VARIANTS, means, run
from tests.papertune.toy import StoppingBackend

pytestmark = pytest.mark.slow


def test_each_method_is_tuned_on_each_data_set_and_followed(project, without_ray, capsys):
    calls = run(PAPER + VARIANTS)
    cells = {("a", "near"): 1.005, ("a", "far"): 1.005, ("b", "near"): 6.005, ("b", "far"): 6.005}
    assert means() == pytest.approx(cells)
    assert [open_run(f"out/runs/a/{name}").best()["x"] for name in ("near", "far")] == [1, 3]
    ablations = {("with y", "near"): 3.505, ("with y", "far"): 3.505}
    ablations |= {("retuned", "near"): 2.005, ("retuned", "far"): 2.005}
    assert means("ablations", "name") == pytest.approx(ablations)
    # 4 trials in each of 6 searches, 2 for each ablation, and 2 for each point but x=1 on near.
    assert len(calls) == 24 + 4 + 6
    capsys.readouterr()
    assert main(["command", "out/runs/a/far"]) == 0
    assert capsys.readouterr().out == "sh a.sh 3 3 0 0\n"


def test_a_second_command_runs_only_what_is_new_or_changed(project, without_ray, capsys):
    ablated = PAPER + VARIANTS.partition("[ablations.retuned]")[0]
    run(ablated)
    manifest = Path("out/runs/a/near/manifest.json").read_bytes()
    assert run(ablated) == []
    wider = ablated + "[datasets.third]\nshift = 0\n"
    assert sorted(run(wider)) == ["a.sh"] * 6 + ["b.sh"] * 4
    assert Path("out/runs/a/near/manifest.json").read_bytes() == manifest

    Path("a.sh").write_text(PROGRAM.replace("loss + 1", "loss + 2"))
    assert run(wider, "--dry-run") == []
    assert "a: a.sh has changed. The old trials of 6 cells" in capsys.readouterr().out
    assert run(wider) == ["a.sh"] * 18
    assert means()["a", "near"] == pytest.approx(2.005)
    assert means("ablations", "name")["with y", "near"] == pytest.approx(4.505)
    assert len(open_run("out/runs/a/near/set-aside/1").trials()) == 4
    assert not Path("out/runs/b/near/set-aside").exists()

    moved = wider.replace("shift = 3", "shift = 2.9")
    assert run(moved, status=2) == []
    assert "reaches 3 cells of a, b. Add --rerun" in capsys.readouterr().err
    assert sorted(run(moved, "--rerun")) == ["a.sh"] * 6 + ["b.sh"] * 4


def test_old_scores_never_stand_beside_new_ones(project, without_ray, monkeypatch):
    paper = PAPER.partition("[methods.b]")[0] + VARIANTS.partition("[ablations.retuned]")[0]
    run(paper)
    Path("a.sh").write_text(PROGRAM.replace("loss + 1", "loss + 2"))
    monkeypatch.setattr("papertune.launch.TuneBackend", lambda *_, **__: StoppingBackend(4))
    run(paper, status=130)
    assert means() == {("a", "near"): pytest.approx(2.005), ("a", "far"): None}
    assert set(means("ablations", "name").values()) == {None}


def test_an_edit_during_the_run_is_not_taken_for_what_a_later_cell_ran(project, without_ray):
    Path("part.sh").write_text(":\n")
    Path("a.sh").write_text(f'. ./part.sh\necho x=1 > "$CALLS.link"\n{PROGRAM}')
    Path(os.environ["CALLS"] + ".link").symlink_to(project / "part.sh")
    paper = PAPER.partition("[methods.b]")[0] + "[ablations.late]\nset = { y = 1 }\n"
    run(paper)
    assert len(run(paper)) == 12
    assert Path("out/ablations/late/far/set-aside").exists()


@pytest.mark.parametrize(
    ("broken", "status"),
    [("[ $1 = 1 ] && exit 3\n", 1), ("[ $1 = 1 ] && echo val_loss=1 val_loss=2 && exit\n", 2)],
    ids=["it fails", "it cannot be read"],
)
def test_a_failed_cell_costs_no_other(project, without_ray, broken, status):
    Path("a.sh").write_text(broken + PROGRAM)
    run(PAPER + VARIANTS.partition("[ablations.retuned]")[0], status=status)
    failed = {cell.label for cell in open_experiment(Path("out")).failed}
    assert failed == {"a on near", "with y on near"}
    assert [cell for cell, mean in means().items() if mean is None] == [("a", "near")]
    assert means("ablations", "name")["with y", "far"] == pytest.approx(3.505)


def test_interruptions_change_no_score(project, without_ray, monkeypatch):
    paper = (PAPER + VARIANTS).replace("x = [1, 3], y", 'x = "0.0..4.0", y')
    whole = run(paper)
    expected = open_experiment(Path("out")).summary()
    Path("out").rename("../whole")
    monkeypatch.setattr("papertune.launch.TuneBackend", lambda *_, **__: StoppingBackend(5))
    parts = [run(paper, status=130) for _ in range(len(whole) // 5)] + [run(paper)]
    assert sum(map(len, parts)) == len(whole)
    summary = open_experiment(Path("out")).summary()
    for key in ("cells", "ablations"):
        assert [(e["mean"], e.get("params")) for e in summary[key]] == [
            (e["mean"], e.get("params")) for e in expected[key]
        ]


PYTHON = PAPER.partition("[methods.a]")[0] + '[methods.toy]\njob = "toy_job.py:make_job"\n'


def test_a_python_job_gets_the_files_budget_and_seeds(project, without_ray):
    Path("toy_job.py").write_text(JOB)
    run(PYTHON + '[ablations."no decay"]\nset = { decay = 0 }\n')
    trials = open_run("out/runs/toy/far").trials()
    assert list(trials.stage.value_counts().items()) == [("search", 4), ("confirm", 2)]
    x = open_run("out/runs/toy/far").best()["x"]
    assert means("ablations", "name")["no decay", "far"] == (x - 3) ** 2 + 1


def test_a_method_without_parameters_is_a_baseline(project, without_ray):
    run(PAPER.partition("[methods.a]")[0] + '[methods.c]\ncommand = "sh a.sh {shift} 0 0 {seed}"')
    assert means() == pytest.approx({("c", "near"): 2.005, ("c", "far"): 10.005})


def test_paths_start_beside_the_file(project, without_ray, monkeypatch):
    Path("paper.toml").write_text(PAPER.partition("[methods.b]")[0])
    monkeypatch.chdir(project.parent)
    assert main(["experiment", "project/paper.toml"]) == 0
    assert means(out="runs/paper")["a", "far"] == pytest.approx(1.005)


def test_folds_reach_the_ablations_and_count_as_no_seeds(project, without_ray):
    paper = PAPER.partition("[methods.b]")[0] + VARIANTS.partition("[ablations.retuned]")[0]
    Path("a.sh").write_text(
        PROGRAM.replace("-v y=", '-v fold="$5" -v y=').replace("+ y", "+ y + fold")
    )
    run("folds = 3\n" + paper.replace("{seed}", "{seed} {fold}"))
    assert means()["a", "near"] == pytest.approx(2.005)
    assert means("ablations", "name")["with y", "near"] == pytest.approx(4.505)
    assert {cell["n"] for cell in open_experiment(Path("out")).summary()["cells"]} == {2}


def test_debug_runs_without_ray_and_keeps_nothing(project, capfd):
    assert len(run(PAPER.partition("[methods.b]")[0], "--debug")) == 8
    assert "1.005" in capfd.readouterr().out
    assert not Path("out").exists()
