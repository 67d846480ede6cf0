"""`--start-from`, on files that papertune, Optuna, Tune and spreadsheets write."""

import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna
import pytest

from papertune import Choice, InputError, Integer, Job, Metric, Options, Real, Space, open_run
from papertune.cli.commands import main
from papertune.search.resolve import resolve
from papertune.spec.spaces.compound import all_unwrapped
from tests.papertune.toy import ROOT, run_without_ray, toy_job

SPACE = {
    "lr": Real.between(1e-4, 1, log=True),
    "depth": Integer.between(1, 8),
    "act": ["ReLU", "tanh"],
}


def loss(trial):
    return {"loss": abs(trial.params["lr"] - 0.01) + trial.params["depth"] / 100}


def job_of(space=SPACE, **changes):
    metrics = [Metric("loss", "min", percent=False)]
    fields = {"name": "warm", "objective": loss, "metrics": metrics, "confirm": 0, "version": "1"}
    return Job(space=space, **fields | changes)


def taken(*paths, job=None, **flags):
    """The first configurations' values, and the notes."""
    request = resolve(job or job_of(), Options(start_from=list(map(str, paths)), **flags))
    values = [tuple(all_unwrapped(params).values()) for params in request.manifest.start_with]
    return values, "\n".join(request.notes)


def state_of(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture
def table(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_a_runs_best_are_trained_anew_and_the_appendix_says_so(tmp_path, no_figures):
    old, new = tmp_path / "old_run", tmp_path / "new"
    earlier = run_without_ray(job_of(), old, trials=6, search="random")
    before = state_of(old)
    job = job_of(objective=lambda trial: {"loss": 7.0}, start_from=[old])
    records = run_without_ray(job, new, trials=4)
    best = sorted(earlier, key=lambda record: record.metrics["loss"])[:3]
    assert [record.params for record in records[:3]] == [record.params for record in best]
    assert records[3].params == {"lr": 0.01, "depth": 5, "act": "ReLU"}  # the centre
    assert [record.metrics["loss"] for record in records] == [7] * 4
    assert state_of(old) == before
    open_run(new).write_report()
    appendix = (new / "appendix.tex").read_text().replace(r"\allowbreak{}", "")
    assert "started from 3 configurations from the run " in appendix
    assert r"old\_" in appendix
    assert str(tmp_path) not in appendix


@pytest.mark.parametrize("repeats_the_flag", [True, False])
def test_a_run_continues_alike_without_its_source(tmp_path, table, repeats_the_flag):
    flags = {"start_from": [str(table("lr,depth\n0.1,2\n0.2,3\n0.3,4\n"))], "trials": 7}
    whole = run_without_ray(job_of(), tmp_path / "whole", **flags)
    parts = run_without_ray(job_of(), tmp_path / "parts", stop_after=1, **flags)
    Path(flags["start_from"][0]).unlink()
    parts += run_without_ray(
        job_of(), tmp_path / "parts", **flags if repeats_the_flag else {"trials": 7}
    )
    assert [record.params for record in parts] == [record.params for record in whole]
    with pytest.raises(InputError, match="No such file"):
        run_without_ray(job_of(), tmp_path / "parts", rerun=True, **flags)


def test_a_released_folder_is_read_and_left_as_it_is(tmp_path):
    old = shutil.copytree(ROOT / "docs/results/records/wnut-best", tmp_path / "old")
    before, best = state_of(old), open_run(old).best()
    space = {"hidden": Integer.between(1, 999), "learning_rate": Real.between(0, 1)}
    assert taken(old, job=job_of(space))[0][0] == (best["hidden"], best["learning_rate"])
    assert state_of(old) == before


def test_each_group_starts_from_its_own_rows_or_else_from_the_others(table):
    path = table("task,x,rate,loss\na,1,0.1,1\nb,4,1,2\na,0,0.1,0\n")
    job = toy_job()
    assert taken(path, job=job)[0] == [("a", 0, 0.1), ("b", 4, 1), ("a", 1, 0.1)]
    assert taken(table("task,x,rate\nc,4,1\n"), job=job)[0] == [("a", 4, 1), ("b", 4, 1)]


def test_three_runs_with_groups_give_each_group_their_three_winners(tmp_path):
    space = Space(SPACE | {"task": ["a", "b"]}, group_by=["task"])
    job, paths = job_of(space), [tmp_path / name for name in "xyz"]
    for seed, path in enumerate(paths):
        run_without_ray(job, path, trials=3, search="random", search_seed=seed)
    winners = [tuple(open_run(path).best(task).values()) for task in "ab" for path in paths]
    assert taken(*paths, job=job)[0] == winners


def test_several_sources_take_turns_and_give_fewer_each(table):
    def scored(depth):
        rows = "".join(f"0.{rank},{depth},tanh,{rank}\n" for rank in (3, 1, 2))
        return table(f"lr,depth,act,loss\n{rows}", f"{depth}.csv")

    def firsts(count):
        return [values[:2] for values in taken(*map(scored, range(1, count + 1)))[0]]

    assert firsts(2) == [(0.1, 1), (0.1, 2), (0.2, 1), (0.2, 2)]
    assert firsts(5) == [(0.1, depth) for depth in range(1, 6)]


def test_values_are_moved_filled_in_or_skipped_with_a_note(table):
    space = Space(
        SPACE | {"width": Integer([16, 64, 256], log=True)}, constraints=["depth * lr < 4"]
    )
    rows = ["5,2.4,relu,40,", "0.1,,TANH,999,", "0.1,2,gelu,16,", "1,9,tanh,16,", "auto,1,tanh,16,"]
    path = table("\n".join(["lr,depth,act,width,momentum", *rows]))
    values, notes = taken(path, job=job_of(space), trials=1)
    assert values == [(1, 2, "ReLU", 64), (0.1, 5, "tanh", 256)]
    for note in (
        "not used as parameters here: momentum",
        "line 2: lr=5 is moved to 1; depth=2.4 is moved to 2; width=40 is moved to 64.",
        "line 3: depth is not given, and starts at 5; width=999 is moved to 256.",
        "line 4 is skipped: act=gelu is not in ReLU, tanh",
        "line 5 is skipped: it breaks a constraint",
        "line 6 is skipped: lr=auto is not in 0.0001..1:log",
        "only the first 1 will be tried",
    ):
        assert note in notes


def test_every_kind_of_value_comes_back_from_a_runs_own_table(tmp_path, no_figures):
    space = {
        "net": {"sizes": Choice([(8, 8), (4,), None]), "bias": [True, False]},
        "optimizer": ["adam", "sgd"],
        "momentum": Real.between(0, 1, when={"optimizer": "sgd"}),
        "epochs": [1, 2],
    }
    job = job_of(space, objective=lambda trial: {"loss": len(str(trial.params))}, confirm=1)
    run_without_ray(job, tmp_path, trials=8, search="random")
    open_run(tmp_path).write_report()
    from_folder, notes = taken(tmp_path, job=job)
    assert len(from_folder) == 3
    assert "moved" not in notes
    assert taken(tmp_path / "trials.csv", job=job)[0] == from_folder
    assert taken(tmp_path / "optuna.db", job=job)[0] == from_folder


CLEAN = "lr,depth,act,loss\n0.5,2,tanh,0.75\n0.01,3,ReLU,0.25\n"
SAVED_AS = {
    "clean": CLEAN,
    "a byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": f"Résumé – été\n{CLEAN}".encode("cp1252"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "quotes": '"lr", "depth", "act", "loss"\n"0,5","2","tanh","75%"\n"1E-2","3.0","ReLU","25%"',
    "a title and empty rows": f'Best "lr", by depth,,,\n,,,\n\n{CLEAN},,,\n\n',
    "a title that names a parameter": f"lr\n{CLEAN}",
    "an index and empty columns": ",lr,depth,act,loss,,\n0,0.5,2,tanh,1,,\n1,0.01,3,ReLU,0,,\n",
    "two files joined": CLEAN + "\ufeff" + CLEAN,
    "rows without a score": CLEAN + "0.2,1,tanh,nan\n0.3,1,tanh\nTotal\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(table, content):
    assert taken(table(content))[0] == [(0.01, 3, "ReLU"), (0.5, 2, "tanh")]


@pytest.mark.parametrize("text", ["128,256", "größe", "模型", "α→β ✓"])
def test_a_text_stays_as_it_is(table, text):
    job = job_of({"lr": SPACE["lr"], "kind": ["plain", text]})
    assert taken(table(f"lr;kind\n0,5;{text}\n"), job=job)[0] == [(0.5, text)]


def test_a_table_without_scores_is_tried_whole_and_in_order(table):
    values, notes = taken(table("depth\n" + "\n".join("87654")))
    assert [depth for _, depth, _ in values] == [8, 7, 6, 5, 4]
    assert "it gives no loss, so all its rows are taken, in order" in notes


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("lr,depth\n", "no row below its header, line 1"),
        ("0.1,2\n0.2,3\n", "no header that names any of lr, depth, act"),
        ("lr,depth\n0,1,2\n", "line 2 has 3 cells, and the header, line 1, has 2"),
        ('lr,depth\n0.1,2\n"0.2,3\n0.3,4\n', "line 3: .* quotation marks"),
        ("lr;depth\n0.1;1,024\n", "line 2: depth is 1,024, which could be 1.024 or 1024"),
        ("lr;depth\n0,1;1.024\n", "line 2: depth is 1.024, which could be 1.024 or 1024"),
        ("LR,Lr\n0.1,0.2\n", "lr could be 'LR' or 'Lr'"),
        ("lr,lr\n0.1,0.2\n", "lr could be 'lr' or 'lr'"),
        ("lr,loss\n0.1,nan\n", "none of its trials has completed"),
        (pickle.dumps(Trap()), "it is a pickle"),
        (b"PK\3\4", "it is a workbook"),
        (bytes(range(256)), "neither an Optuna database nor a text"),
        (b"SQLite format 3\0" + bytes(200), "cannot read it: file is not a database"),
        ('{"op_code": 0}\n', "cannot read it"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(table, content, message):
    with pytest.raises(InputError, match=f"--start-from .*table.csv: .*{message}"):
        taken(table(content))


def test_what_is_no_source_is_refused(tmp_path, table):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE notes (text)")
    run_without_ray(job_of(), tmp_path / "run", trials=1)
    other = job_of({"rate": Real.between(0, 1)})
    for call, message in [
        (lambda: taken(tmp_path / "absent"), "absent: No such file"),
        (lambda: taken(tmp_path), "neither a run folder.*Did you mean .*run"),
        (lambda: taken(tmp_path / "other.db"), "none of Optuna's tables"),
        (lambda: taken(tmp_path / "run", job=other), "it has lr, .* this job searches rate"),
        (lambda: taken("mysql://me:word@127.0.0.1/db"), "^[^@]*not a mysql address[^@]*$"),
        (lambda: taken(table(CLEAN), search="random"), "add --search optuna"),
        (lambda: taken(job=job_of(start_from="runs/a")), "takes a list"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def study_in(storage, direction, name="study"):
    """Its best trial, were it not pruned, would be the last."""

    def objective(trial):
        value = trial.suggest_float("lr", 1e-4, 1) + trial.suggest_int("depth", 1, 8)
        trial.suggest_categorical("act", ["tanh", "ReLU"])
        if trial.number == 4:
            trial.report(-99 if direction == "minimize" else 99, 1)
            raise optuna.TrialPruned
        return value

    sampler = optuna.samplers.RandomSampler(len(name))
    study = optuna.create_study(
        storage=storage, direction=direction, study_name=name, sampler=sampler
    )
    study.optimize(objective, n_trials=5)
    return study


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_optunas_studies_are_each_ranked_in_their_own_direction(tmp_path, kind):
    path = tmp_path / "studies"
    storage = given = f"sqlite:///{path}"
    if kind == "journal":
        backend, given = optuna.storages.journal.JournalFileBackend(str(path)), path
        storage = optuna.storages.JournalStorage(backend)
    studies = [study_in(storage, "maximize", "up"), study_in(storage, "minimize", "down")]
    before = state_of(tmp_path)
    values, _ = taken(given)
    assert len(values) == 4
    assert set(values[:2]) == {tuple(study.best_params.values()) for study in studies}
    assert state_of(tmp_path) == before


def test_optunas_own_table_is_ranked_without_its_pruned_trials(tmp_path):
    study = study_in(None, "minimize")
    study.trials_dataframe().to_csv(tmp_path / "study.csv")
    assert taken(tmp_path / "study.csv")[0][0] == tuple(study.best_params.values())


def test_a_tune_experiment_is_ranked_by_this_jobs_metric(tmp_path, shared_ray):
    from ray import tune

    def train(config):
        for worsening in (0, config["lr"] * -0.1 + 1):
            tune.report({"val": {"loss": -config["lr"] + worsening}})
        if config["lr"] > 0.8:
            raise ValueError("the best score, but an error")

    space = {"lr": tune.grid_search([0.1, 0.3, 0.9]), "net": {"sizes": (8, 8)}, "hook": len}
    results = tune.Tuner(
        train,
        param_space=space,
        tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=1),
        run_config=tune.RunConfig(name="tuned", storage_path=str(tmp_path), verbose=0),
    ).fit()
    path = tmp_path / "tuned"
    for file in path.rglob("*.pkl"):
        file.write_bytes(pickle.dumps(Trap()))
    ours = {"lr": SPACE["lr"], "net": {"sizes": Choice([(4,), (8, 8)])}}
    job, before = job_of(ours, metrics=[Metric("val_loss", "min")]), state_of(path)
    assert taken(path, job=job)[0] == [(0.3, (8, 8)), (0.1, (8, 8))]
    assert state_of(path) == before
    with pytest.raises(InputError, match=r"its trials report val\.loss, but not loss"):
        taken(path)
    results.get_dataframe().to_csv(tmp_path / "tuned.csv")
    assert (0.3, (8, 8)) in taken(tmp_path / "tuned.csv", job=job)[0]


def test_a_sweep_of_lists_starts_from_a_table(tmp_path, table, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table("X\n3\n")
    flags = "--start-from table.csv --set x=1,2,3 --trials 1 --metric loss:min"
    assert not main(["sweep", *flags.split(), "--debug", "--", "echo", "loss={x}.25"])
    printed = capsys.readouterr().out
    assert "--start-from table.csv: 1 configuration to try first." in printed
    assert "3.25" in printed
