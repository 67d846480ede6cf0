"""What a report claims, against runs whose truth is known."""

import csv
import html
import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from papertune import Choice, Input, Integer, Job, Metric, Real, open_run
from papertune.store.folder import Folder
from papertune.store.records import encode, read_records
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")


def job_of(objective, space, **changes):
    fields = {"name": "known", "version": "1", "metrics": [Metric("loss", "min", percent=False)]}
    return Job(space=space, objective=objective, **fields | changes)


def sweep_of(objective, space, command, **changes):
    """A job that leaves the folder of a sweep."""
    inputs = {"command": Input.of(command, command.encode())}
    return job_of(objective, space, name="sweep", title=command[:200], inputs=inputs, **changes)


def rewrite_records(path, change):
    records = read_records(Folder(path).records).values()
    Folder(path).records.write_bytes(b"".join(encode(change(record)) for record in records))


class Said:
    """What each output says of a run."""

    def __init__(self, path, capsys):
        run = open_run(path)
        capsys.readouterr()
        run.print_results()
        self.terminal = capsys.readouterr().out
        self.markup = run.write_report().read_text().partition('<script id="plotly"')[0]
        self.first_screen = html.unescape(self.markup.partition("<h2")[0])
        self.appendix = (path / "appendix.tex").read_text().replace(r"\allowbreak{}", "")
        self.summary = json.loads((path / "summary.json").read_text())
        self.group = self.summary["groups"][0]

    def answers(self):
        return re.findall("<dd><strong>(.*?)</strong>", self.first_screen)


def near_ties(gap, goal="min"):
    """x=0 is best on the search's seed, and the next two are `gap` and twice that behind.

    The fresh seeds have an SD of 0.01, and on the finalists' further seeds x=2 is the best.
    """

    def objective(trial):
        x = trial.params["x"]
        level = x * gap if x < 3 else 1 + x / 10
        level += 0.01 * trial.instance if trial.may_test else -(x == 2) * trial.seed
        for epoch in range(1, trial.epochs + 1):
            trial.report(epoch, {"loss": (level + 1 / epoch) * (1 if goal == "min" else -1)})

    metrics = [Metric("loss", goal, percent=False)]
    return job_of(objective, {"x": list(range(8))}, metrics=metrics, epochs=4, confirm=3)


def with_rivals_stopped(job, path, **flags):
    """The winner runs first, so that its two rivals are stopped."""
    for values in ("0", "0,1", "0,1,2"):
        run_without_ray(job, path, set=[f"x={values}"], confirm=0, scheduler="asha")
    run_without_ray(job, path, **flags)


@pytest.mark.parametrize(
    ("gap", "goal", "close"), [(0.002, "min", 2), (0.025, "max", 1), (0.03, "min", 0)]
)
def test_a_stopped_rival_counts_by_one_rule(tmp_path, capsys, gap, goal, close):
    with_rivals_stopped(near_ties(gap, goal), tmp_path)
    said = Said(tmp_path, capsys)
    for text in (said.first_screen, said.terminal):
        assert f"Its lead is {'within' if close else 'beyond'} 2 SD" in text
        assert f"leads the runner-up, x=1, by {gap} at epoch 1, where that trial was" in text
        assert "has an SD of 0.01414" in text
        assert text.count(f"--finalists {close + 1}") == bool(close)
    assert said.group.get("within_noise", []) == [
        {"params": {"x": x}, "lead": pytest.approx(x * gap), "stopped_at": 1}
        for x in range(1, close + 1)
    ]
    assert (f"({close} stopped early" in said.appendix) == bool(close)


def test_a_stopped_rival_is_not_told_apart_by_the_seeds_that_it_lacks(tmp_path, capsys):
    with_rivals_stopped(near_ties(0.002), tmp_path, seeds=2)
    said = Said(tmp_path, capsys)
    assert said.answers()[2] == "Its lead is within 2 SD"
    assert [rival["params"] for rival in said.group["within_noise"]] == [{"x": 1}, {"x": 2}]


@pytest.mark.parametrize("stop_after", [1, 99], ids=["interrupted after each", "whole"])
@pytest.mark.slow
def test_stopped_rivals_are_finished_as_finalists(tmp_path, capsys, stop_after):
    job, records = near_ties(0.002), []
    with_rivals_stopped(job, tmp_path)
    while added := run_without_ray(job, tmp_path, stop_after, finalists=3):
        records += added
    assert [(r.params["x"], r.status, r.epochs) for r in records if r.seed == 0] == [
        (1, "completed", 4),
        (2, "completed", 4),
    ]
    said = Said(tmp_path, capsys)
    assert said.group["best"] == {"x": 2}
    assert [(f["params"]["x"], f["search"]["loss"]["n"]) for f in said.group["finalists"]] == [
        (x, 3) for x in range(3)
    ]
    assert "| 0.254 | 2 |" in (tmp_path / "tables/winners.md").read_text()  # its own search score
    assert "we trained 2 configurations to the end that had been stopped" in said.appendix


def test_a_rival_that_was_ahead_when_it_was_stopped_is_not_called_beaten(tmp_path, capsys):
    curves = {0: [3, 2, 1, 0.1], 1: [1, 1, 1, 1], 2: [2.5, 2, 1, 0]}

    def objective(trial):
        for epoch, loss in enumerate(curves[trial.params["x"]], 1):
            trial.report(epoch, {"loss": loss + trial.instance / 1000})

    with_rivals_stopped(job_of(objective, {"x": [0, 1, 2]}, epochs=4), tmp_path)
    said = Said(tmp_path, capsys)
    assert said.answers()[2] == "Not shown"
    assert "it trailed x=2 by 0.5 at epoch 1" in said.first_screen


@pytest.mark.parametrize(
    ("search", "axis", "optimum", "is_edge"),
    [
        ("random", [16, 32, 64], 99, True),
        ("optuna", [16, 32, 64], 0, True),
        ("random", [16, 32, 64], 32, False),
        ("grid", [0, 1, 2], 0, False),
        ("random", Integer([1, 2, 3], high=3), 9, False),
        ("random", Choice([1, 2, 3]), 9, False),
        ("random", Integer.between(2, 4), 9, True),
    ],
)
def test_an_edge_is_one_finding(tmp_path, capsys, search, axis, optimum, is_edge):
    job = job_of(lambda t: {"loss": abs(t.params["x"] - optimum)}, {"x": axis}, sampler="tpe")
    run_without_ray(job, tmp_path, search=search, confirm=0)
    said = Said(tmp_path, capsys)
    assert said.group["on_edge"] == (["x"] if is_edge else [])
    assert (said.answers()[3] == "Widen x") == is_edge
    for text in (said.first_screen, said.terminal, said.appendix):
        assert ("on the edge of the values tried for x" in text) == is_edge


def test_one_trial_shows_no_edge(tmp_path, capsys):
    job = job_of(lambda trial: {"loss": 1}, {"x": [16, 32]})
    run_without_ray(job, tmp_path, search="random", trials=1, confirm=0)
    said = Said(tmp_path, capsys)
    assert (said.group["on_edge"], said.answers()[3]) == ([], "More trials may pay")


def test_the_edge_is_that_of_the_finalist_that_won(tmp_path):
    def objective(trial):
        return {"loss": abs(trial.params["x"] - (30 if trial.seed else 20))}

    run_without_ray(job_of(objective, {"x": [10, 20, 30]}), tmp_path, finalists=3, confirm=0)
    group = open_run(tmp_path).summary()["groups"][0]
    assert (group["best"], group["on_edge"]) == ({"x": 30}, ["x"])


@pytest.mark.parametrize(("sampler", "is_claimed"), [("tpe", True), ("auto", False)])
def test_importance_is_not_claimed_from_a_short_search_of_the_gaussian_process(
    tmp_path, sampler, is_claimed
):
    space = {"x": Real.between(0, 1), "idle": Real.between(0, 1)}
    job = job_of(lambda trial: {"loss": trial.params["x"]}, space, sampler=sampler)
    run_without_ray(job, tmp_path, trials=6, confirm=0)
    open_run(tmp_path).write_report()
    assert (tmp_path / "tables/importance-all.md").exists() == is_claimed


def test_a_confirming_seed_that_fails_is_told_of(tmp_path, capsys):
    def objective(trial):
        if trial.seed == 1001:
            raise OSError("the disk is full")
        loss = trial.params["x"] + trial.instance / 8
        return {"loss": loss} | ({"test_loss": loss + 1} if trial.may_test else {})

    run_without_ray(job_of(objective, {"x": [1, 5]}), tmp_path, confirm=3)
    said = Said(tmp_path, capsys)
    for text in (said.first_screen, said.terminal, said.appendix, *said.summary["notes"]):
        assert text.count("3 fresh seeds, 2 completed and 1 failed, so there is no mean") == 1
        assert "test loss 2.000 and 2.250" in text
    for text in (said.first_screen, said.terminal):
        assert "1 of 5 trials failed" in text
        assert "OSError: the disk is full" in text
    assert said.answers()[1:3] == ["Not confirmed", "Its lead is beyond 2 SD"]
    assert "mean and standard deviation" not in said.appendix


def test_the_appendix_of_a_sweep_is_true_and_whole(tmp_path, capsys):
    def objective(trial):
        for epoch in range(1, 7):  # of the 12 that it is allowed
            trial.report(epoch, {"loss": trial.params["x"] + 1 / epoch})

    command = f"python train.py {'flag ' * 60}last '{{x}}'"
    job = sweep_of(objective, {"x": [0, 1, 2, 3]}, command, epochs=12, confirm=1)
    with_rivals_stopped(job, tmp_path)
    run_without_ray(job, tmp_path, set=["x=0,1,2"], finalists=2)
    own = {"python": "3.9.1", "torch": "1.0"}
    rewrite_records(tmp_path, lambda r: replace(r, libraries={"rich": "1"} if r.seed else own))
    said = Said(tmp_path, capsys)
    for fact in (
        "flag last '\\{x\\}'",
        "We tried 3 configurations, using an exhaustive grid, with 1 run each. Of these, 1 stopped",
        "ran 1 other trial, which tried 1 configuration besides",
        "The longest training took 6 of 12 epochs allowed",
        "After epoch 3, ASHA",
        "the best 2 configurations 3 times each",
        "9 trials (",
        "The trials ran with python 3.9.1, torch 1.0.",
    ):
        assert fact in said.appendix
    assert not re.search(r"seeds|numpy|optuna|rich", said.appendix)


@pytest.mark.parametrize("is_released", [False, True])
def test_start_up_is_not_counted_among_the_seconds_saved(tmp_path, is_released):
    def timed(record):
        """Half a second an epoch, after 30 to start, and 100 more for one trial's imports."""
        start = 30 + 100 * (record.params["x"] == 1)
        times = {
            "first_epoch_seconds": start + 0.5,
            "last_epoch_seconds": start + record.epochs / 2,
        }
        times = dict.fromkeys(times) if is_released else times
        return replace(record, seconds=start + record.epochs / 2, **times)

    with_rivals_stopped(near_ties(0.002), tmp_path, confirm=0)
    rewrite_records(tmp_path, timed)
    open_run(tmp_path).write_report()
    [row] = csv.DictReader((tmp_path / "tables/asha.csv").read_text().splitlines())
    spared = sum(4 - record.epochs for record in read_records(Folder(tmp_path).records).values())
    assert spared > 10
    assert int(row["seconds saved"]) == round(spared / 2)


def test_what_was_read_from_a_program_is_said_once_and_as_text(tmp_path, capsys):
    def as_read(record):
        near = f"  <b>test_los</b>: {record.seed} [red]"
        return replace(
            record,
            read_from={"loss": f"<i>[bold]epoch 2\x1b[2J loss={record.params['x']}"},
            remarks=[f"test_acc never appeared. These lines come near:\n{near}"],
            best_epoch=2,
            other_epochs={"test_loss": 4} if record.seed else {},
            checkpoint_epoch=4,
            node="ab"[record.seed % 2],
        )

    job = job_of(
        lambda t: {"loss": t.params["x"]} | ({"test_loss": 1} if t.may_test else {}), {"x": [1, 2]}
    )
    run_without_ray(job, tmp_path, confirm=2)
    rewrite_records(tmp_path, as_read)
    said = Said(tmp_path, capsys)
    for text in (said.first_screen, said.terminal, " ".join(said.summary["notes"])):
        assert text.count("test_acc never appeared") == text.count("<b>test_los</b>: 0 [red]") == 1
    for text in (said.first_screen, said.terminal, said.group["read_from"]):
        assert re.search(r"<i>\[bold\]epoch 2.\[2J loss=1", text)
    assert "\x1b[2J" not in said.terminal
    assert not re.search("<[ib]>", said.markup)
    for text in (said.first_screen, said.terminal, said.appendix):
        assert text.count("is that of epoch 2") == 1
        assert (
            "test loss came after epoch 4 and the saved model was last written after epoch 4"
            in text
        )
    assert said.group["epochs"] == {"loss": 2, "test_loss": 4}
    assert all("3 on a, 1 on b" in text for text in (said.terminal, said.markup))
    assert Counter(open_run(tmp_path).trials()["node"]) == {"a": 3, "b": 1}


def test_a_model_that_is_no_longer_the_leaders_says_so_and_so_does_the_summary(tmp_path, capsys):
    def objective(trial):
        trial.checkpoint_dir.mkdir(parents=True)
        return {"loss": trial.params["x"]}

    def origin():
        return json.loads((tmp_path / "best/all/trial.json").read_text())

    job = job_of(objective, {"x": Real([1, 2, 3])}, confirm=2)
    run_without_ray(job, tmp_path, set=["x=2,3"])
    run_without_ray(job, tmp_path, stop_after=1)
    said = Said(tmp_path, capsys)
    assert (said.group["best"], origin()["params"]) == ({"x": 1}, {"x": 2})
    for text in (*said.summary["notes"], origin()["outdated"], said.first_screen, said.terminal):
        assert "best/all holds the model of an earlier winner, x=2, and not that of x=1" in text
    run_without_ray(job, tmp_path, set=["x=2,3"])
    assert Said(tmp_path, capsys).summary["notes"] == []
    assert "outdated" not in origin()


def test_a_programs_last_lines_are_logged_once(tmp_path):
    run_without_ray(job_of(lambda trial: 1 / 0, {"x": [1]}), tmp_path)
    error = (
        "$ train\nThe last that it printed:\n  Traceback\n    KeyError\nIt exited with status 1."
    )
    rewrite_records(tmp_path, lambda record: replace(record, error=error))
    assert open_run(tmp_path).log().count("KeyError") == 1
    [trial_id] = read_records(Folder(tmp_path).records)
    Folder(tmp_path).log(trial_id).parent.mkdir(exist_ok=True)
    Folder(tmp_path).log(trial_id).write_text("Traceback\n  KeyError\n")
    assert open_run(tmp_path).log().endswith("  KeyError\n$ train\nIt exited with status 1.\n")
    assert open_run(tmp_path).log().count("KeyError") == 1
