"""Reading an experiment file: what its keys mean, and what is said of a mistake."""

import re
from pathlib import Path

import pytest

from papertune import InputError, Options
from papertune.cli.commands import main
from papertune.experiment.file.paper import read_paper
from papertune.experiment.file.table import Table
from tests.papertune.experiment.toy import JOB, PAPER, VARIANTS

TOP = PAPER.partition("[methods.a]")[0]
PYTHON = TOP + '[methods.toy]\njob = "toy_job.py:make_job"\n'


def cells(text, **flags):
    Path("paper.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    paper = read_paper(Table.read(Path("paper.toml")), Options(**flags), Path("out"))
    return {planned.cell.label: planned for planned in paper.planned}


def manifests(text, **flags):
    return {label: planned.command.manifest for label, planned in cells(text, **flags).items()}


MISTAKES = [
    (
        PAPER.replace("trials", "trails"),
        "line 4: trails: unknown key 'trails'. Did you mean 'trials'",
    ),
    (
        PAPER.replace("trials = 4", 'trials = "many"'),
        'line 4: trials: takes a whole number, not "many"',
    ),
    (PAPER.replace("trials = 4", "trials = 0"), "line 4: trials: --trials 0 is out of range"),
    (PAPER.replace("confirm = 2", "confirm = 0"), "confirm must be at least 1"),
    (PAPER.replace("shift = 1", "shift = one"), "is not valid TOML: Invalid value (at line 7"),
    (PAPER.replace("shift = 3", "shfit = 3"), "methods.a: on far: unknown placeholder '{shift}'"),
    (
        PAPER.replace("shift = 3", "shift = 3\nseeds = 2"),
        "line 10: datasets.far.seeds: is a placeholder",
    ),
    (
        PAPER.replace("shift = 3", "shift = 3\nx = 2"),
        "{x} is a key of the data set and a parameter",
    ),
    (
        PAPER.replace("a.sh {shift}", "a.sh 1"),
        "line 11: methods.a: it would run the same on near and on far",
    ),
    (PAPER.replace("sh b.sh", "cd x && sh b.sh"), "line 15: methods.b.command: no shell reads it"),
    (PAPER.replace("sh b.sh", "shh b.sh"), "methods.b: on near: the program 'shh' is not found"),
    (PAPER.replace('command = "sh b', 'comand = "sh b'), "methods.b.comand: unknown key"),
    (PAPER.replace("methods.b", "methods.A"), "methods.A: differs from a only in case"),
    (
        PAPER.replace("methods.b", "methods.gpt-3.5"),
        'a name with a dot needs quotes, as in "gpt-3.5"',
    ),
    (PAPER + 'test_metric = "test_loss:max"', "methods.b: on near it reports test_loss:max"),
    (PAPER + 'time_budget = "1h"', "line 17: methods.b.time_budget: is the same for all methods"),
    (PAPER + 'datasets = ["neer"]', "methods.b.datasets: unknown data set 'neer'. Did you mean"),
    (PAPER + "grace = 2", "methods.b: on near: sweep has no epochs"),
    (
        PAPER + '[ablations.z]\nmethod = "c"\nset = { x = 1 }',
        "ablations.z.method: unknown method 'c'",
    ),
    (
        PAPER + '[ablations.z]\nmethod = "a"\nset = { z = 1 }',
        "line 19: ablations.z.set: on near: unknown parameter 'z'",
    ),
    (PAPER + '[ablations.z]\nmethod = "a"\nset = { x = [1, 2] }', "x has several values"),
    (PAPER + '[sensitivity.a]\nx = "1..9"', "line 18: sensitivity.a.x: on near: x is a range"),
    (PAPER + "[published.P]\nneer = 1", "published.P.neer: unknown data set"),
    (PAPER + '[published.P]\nnear = "83%"', "published.P.near: takes a number or a list"),
    (PAPER + "[published.P]\nnear = nan", "published.P.near: takes a finite number"),
    (TOP, "paper.toml: has no method"),
    (PYTHON.replace("make_job", "make"), "methods.toy.job: unknown name in toy_job.py 'make'"),
    (PYTHON.replace("toy_job", "absent"), "methods.toy.job: absent.py is not found"),
    (PYTHON.replace("test_loss", "f1"), "test_metric names f1, but the job's metrics are"),
    (PYTHON + "set = { x = 0.5 }", "x='0.5' is not a whole number"),
    (PYTHON + "epochs = 3", "methods.toy: on near: toy has no epochs"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[each[1][:50] for each in MISTAKES])
def test_a_mistake_gets_its_key_and_cause_and_nothing_is_written(project, capsys, text, message):
    Path("toy_job.py").write_text(JOB)
    Path("paper.toml").write_text(text)
    assert main(["experiment", "paper.toml", "--out", "out"]) == 2
    [error] = capsys.readouterr().err.splitlines()
    assert error.startswith("error: paper.toml")
    assert message in error
    assert not Path("out").exists()


def test_a_file_as_people_save_it_reads_as_a_clean_one(project):
    clean = PAPER + VARIANTS
    untidy = clean.replace("test_metric", "Test-Metric").replace("[methods.", "\n\n[Methods.")
    assert manifests(untidy.replace("\n", "\r\n").encode("utf-8-sig")) == manifests(clean)
    with pytest.raises(InputError, match="is not UTF-8"):
        cells(clean.encode("utf-16"))


def test_a_data_sets_text_stays_one_argument(project):
    text = PAPER.replace("shift = 1", "shift = 'my {x} $(data)'\nids = [1, 2]\nbig = true")
    text = text.replace("shift = 3", "shift = 3\nids = []\nbig = false")
    found = cells(text.replace("a.sh {shift}", "a.sh --in={shift}/{x} {ids*} {big?--big}"))
    near, far = (found[f"a on {name}"].command.job.objective.command for name in ("near", "far"))
    assert near[2:6] == ["--in=my {{x}} $(data)/{x}", "1", "2", "--big"]
    assert far[2:4] == ["--in=3/{x}", "{x}"]


def test_flags_at_the_top_reach_the_methods_that_can_use_them(project):
    Path("toy_job.py").write_text(JOB)
    text = 'epochs = "{shift}"\nsampler = "tpe"\nbudget = "9x"\n' + PAPER
    found = manifests(text + '[methods.toy]\njob = "toy_job.py:make_job"\n', confirm=3)
    grid, drawn = found["a on far"], found["toy on far"]
    assert (grid.search, grid.trials, grid.epochs, grid.confirm) == ("grid", 0, 3, 3)
    assert (drawn.sampler, drawn.trials, drawn.schedule, drawn.confirm) == ("tpe", 4, None, 3)
    assert grid.budget == drawn.budget


@pytest.mark.parametrize(
    ("signature", "shift"),
    [("keys", "keys['shift']"), ("dataset", "dataset['shift']"), ("dataset, shift", "shift"),
     ("**keys", "keys['shift']"), ("options: Flags", "options.shift")],
)  # fmt: skip
def test_a_function_gets_the_keys_as_it_asks_for_them(project, signature, shift):
    flags = "import dataclasses, papertune\n@dataclasses.dataclass(frozen=True, kw_only=True)\n"
    flags += "class Flags(papertune.Options):\n    shift: int = 0\n"
    job = JOB.replace("make_job(shift):", f"make_job({signature}):\n    shift = {shift}")
    Path("toy_job.py").write_text(flags + job.replace("trials=50", "data=shift"))
    assert [planned.command.job.data for planned in cells(PYTHON).values()] == [1, 3]


def test_modules_of_one_name_are_refused(project):
    for folder, name in (("one", "toy_job"), ("two", "other_job")):
        Path(folder).mkdir()
        Path(folder, f"{name}.py").write_text(JOB)
        Path(folder, "model.py").touch()
    text = (
        PYTHON.replace("toy_job", "one/toy_job") + '[methods.b]\njob = "two/other_job.py:make_job"'
    )
    with pytest.raises(InputError, match=re.escape("two/model.py and one/model.py would both be")):
        cells(text)


CONDITIONAL = (
    "final_epochs = 9\n"
    + TOP
    + """[methods.a]
command = "sh a.sh {shift} -r{rule} --beta={beta} {amp?--amp} --sizes {sizes*} -e {epochs} {seed}"
set = { rule = ["sgd", "adam"], beta = "1e-1,0.9", amp = "yes", sizes = [[8, 8], [4]] }
when = { beta = "rule=adam" }
epochs = 3
[ablations.z]
"""
)


def test_an_ablation_changes_only_what_it_names(project):
    planned = cells(CONDITIONAL + 'set = { rule = "lion", amp = "off", sizes = [2, 2] }')[
        "z on far"
    ]
    [*_, winner] = planned.after.command.job.space.grid()
    planned.follow(winner)
    [setting] = planned.command.manifest.evaluate["variants"]
    declared = planned.command.manifest.space.as_declared(setting.params)
    assert declared == {"rule": "lion", "amp": False, "sizes": [2, 2]}
    assert planned.command.manifest.epochs == 9
    with pytest.raises(InputError, match="with rule=adam, beta applies"):
        cells(CONDITIONAL + 'set = { rule = "adam" }')


def test_a_folder_with_other_things_in_it_is_refused(project, capsys):
    Path("paper.toml").write_text(PAPER)
    assert main(["experiment", "paper.toml", "--out", "."]) == 2
    assert "is not empty, and holds no experiment" in capsys.readouterr().err
