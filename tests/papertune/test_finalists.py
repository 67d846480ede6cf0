"""`--finalists`: the leaders get more validation seeds, and their means choose."""

from collections import Counter

import pytest

from papertune import InputError, Job, Metric, Options, open_run
from papertune.search.resolve import resolve
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")

LOSSES = {  # on seeds 0, 1 and 2
    "lucky": [1.0, 5.0, 5.0],
    "fragile": [1.5, 1.5, float("nan")],
    "steady": [2.0, 2.0, 2.1],
    "unlucky": [3.0, 0.0, 0.0],
}


def noisy(trial):
    loss = LOSSES[trial.params["kind"]][trial.instance]
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    (trial.checkpoint_dir / "model").write_text(f"{trial.params['kind']} {trial.seed}")
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"loss": 1 if epoch < trial.epochs and not trial.seed else loss + 9})
    return {"loss": loss}


def job_of(**changes):
    metrics = [Metric("loss", "min", percent=False), Metric("size", "min")]
    fields = {"space": {"kind": list(LOSSES)}, "confirm": 3} | changes
    return Job(name="noisy", objective=noisy, metrics=metrics, **fields)


@pytest.mark.parametrize("epochs", [None, 4], ids=["plain", "under ASHA"])
def test_the_best_mean_wins_and_only_it_is_confirmed(tmp_path, epochs):
    job = job_of(epochs=epochs)
    records = run_without_ray(job, tmp_path, stop_after=6, finalists=3)
    assert not open_run(tmp_path).summary()["groups"][0]["finished"]
    records += run_without_ray(job, tmp_path, finalists=3)
    assert Counter(r.stage for r in records) == {"search": 4, "finalist": 6, "confirm": 3}
    assert {r.seed for r in records if r.stage == "finalist"} == {1, 2}
    assert "stopped_early" not in {record.status for record in records}
    assert {r.params["kind"] for r in records if r.stage == "confirm"} == {"steady"}
    assert open_run(tmp_path).best() == {"kind": "steady"}


def test_finalists_extend_a_finished_run_and_its_model_follows(tmp_path):
    job = job_of(confirm=0)
    run_without_ray(job, tmp_path)
    assert (open_run(tmp_path).model_folder() / "model").read_text() == "lucky 0"
    assert len(run_without_ray(job, tmp_path, finalists=9)) == 8
    assert (open_run(tmp_path).model_folder() / "model").read_text() == "unlucky 0"


def test_the_report_suggests_finalists_and_then_shows_them(tmp_path):
    def reported(**flags):
        run_without_ray(job_of(), tmp_path, **flags)
        open_run(tmp_path).write_report()
        return " ".join(path.read_text() for path in (tmp_path / "tables").glob("*.md"))

    assert "the best 4 configurations apart. Run the command again with --finalists 4" in reported()
    assert "--finalists" not in reported(finalists=3)
    table = (tmp_path / "tables" / "finalists-all.md").read_text()
    assert table.index("steady") < table.index("2.033") < table.index("lucky") < table.index("div")
    assert "best 3 configurations on 3 seeds each" in (tmp_path / "appendix.tex").read_text()
    finalists = open_run(tmp_path).summary()["groups"][0]["finalists"]
    assert finalists[0]["search"]["loss"]["mean"] == pytest.approx(11 / 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"finalists": 1}, "nothing to choose"),
        ({"finalists": -2}, "whole number"),
        ({"finalists": 3, "pareto": "loss,size"}, "one winner"),
    ],
)
def test_finalists_that_cannot_choose_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        resolve(job_of(), Options(**flags))
