"""`papertune sweep --from`, on sweep files of Weights & Biases."""

import ast
import json
import math
import sys
from pathlib import Path

import pytest

from papertune import open_run
from papertune.cli.commands import main
from papertune.spec.spaces.axes import span_of
from tests.papertune.test_command_lines import arguments_of, in_own_folder  # noqa: F401

USUAL = {
    "program": "train.py",
    "method": "random",
    "metric": "{name: loss}",
    "parameters": "{x: {values: [1, 2]}}",
}


def write(**keys):
    lines = [f"{key}: {value}\n" for key, value in (USUAL | keys).items() if value is not None]
    Path("sweep.yaml").write_text("".join(lines))


@pytest.fixture
def read(monkeypatch, capsys):
    """The job and the options that a file gives; or the message that refuses it."""

    def read(*flags, **keys):
        given = []
        monkeypatch.setattr("papertune.cli.sweep.run_to_status", lambda *both: given.extend(both))
        monkeypatch.setattr("papertune.adapters.program.job._check_program", lambda _: None)
        write(**keys)
        status = main(["sweep", "--from", "sweep.yaml", *flags])
        return capsys.readouterr().err if status == 2 else given

    return read


VALUES = {"lr": 1e-05, "n": 3, "amp": True, "slow": False, "tag": "a, {b}", "sizes": [8, 4]}
PAIRS = ["lr=1e-05", "n=3", "amp=True", "slow=False", "tag=a, {b}", "sizes=[8, 4]"]


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("args", [f"--{pair}" for pair in PAIRS]),
        ("args_no_hyphens", PAIRS),
        ("args_append_hydra", [f"+{pair}" for pair in PAIRS]),
        ("args_override_hydra", [f"++{pair}" for pair in PAIRS]),
        ("args_no_equals", [part for pair in PAIRS for part in f"--{pair}".split("=")]),
        ("args_no_boolean_flags", ["--lr=1e-05", "--n=3", "--amp", *(f"--{p}" for p in PAIRS[4:])]),
        ("args_json", [json.dumps(VALUES)]),
    ],
)
def test_each_macro_passes_the_parameters_in_its_form(read, monkeypatch, macro, expected):
    monkeypatch.setenv("PLACE", "here")
    command = ["${env}", "${interpreter}", "${program}", "${envvar:PLACE}/{a}", 5, f"${{{macro}}}"]
    parameters = {name: {"value": value} for name, value in VALUES.items()}
    job, _ = read(command=json.dumps(command), parameters=json.dumps(parameters))
    assert arguments_of(job) == [["python", "train.py", "here/{a}", "5", *expected]]


def test_nested_parameters_are_passed_as_a_dict_and_named_with_dots(read):
    nested = (
        "{opt: {parameters: {kind: {values: [sgd, null]}, in: {parameters: {on_: {value: no}}}}}}"
    )
    for flags, kinds in [((), ["sgd", None]), (("--set", "opt.kind=adam,true"), ["adam", True])]:
        job, _ = read(*flags, parameters=nested)
        assert list(job.space.axes) == ["opt.kind", "opt.in.on_"]
        passed = [ast.literal_eval(each[2].removeprefix("--opt=")) for each in arguments_of(job)]
        assert passed == [{"kind": kind, "in": {"on_": False}} for kind in kinds]


@pytest.mark.parametrize(
    ("given", "kind", "span", "log"),
    [
        ("min: 1, max: 8", "integer", (1, 8), False),
        ("min: 0, max: 0.5", "real", (0, 0.5), False),
        ("distribution: uniform, min: -1, max: 1", "real", (-1, 1), False),
        ("distribution: log_uniform_values, min: 1e-5, max: 1e-1", "real", (1e-5, 0.1), True),
        ("distribution: log_uniform, min: -2, max: 0", "real", (math.exp(-2), 1), True),
        ("distribution: inv_log_uniform, min: 0, max: 2", "real", (math.exp(-2), 1), True),
        ("distribution: inv_log_uniform_values, min: 0.1, max: 2", "real", (0.1, 2), True),
        ("distribution: q_log_uniform_values, min: 8, max: 256", "integer", (8, 256), True),
        ("distribution: q_uniform, min: 2, max: 9", "integer", (2, 9), False),
    ],
)
def test_distributions_become_ranges(read, given, kind, span, log):
    axis = read(parameters=f"{{x: {{{given}}}}}")[0].space.axes["x"]
    assert (axis.kind, span_of(axis), axis.log) == (kind, pytest.approx(span), log)


@pytest.mark.parametrize(
    ("method", "given", "passed"),
    [
        ("grid", "min: 1, max: 3", "1 2 3"),
        ("grid", "distribution: q_uniform, min: 8, max: 32, q: 8", "8 16 24"),
        ("random", "distribution: q_uniform, min: 0, max: 0.3, q: 0.1", "0 0.1 0.2 0.3"),
        ("random", "values: [1e3, 2020-01-01], probabilities: [0.5, 0.5]", "1000 2020-01-01"),
    ],
)
def test_distributions_become_lists(read, method, given, passed):
    job, _ = read(method=method, parameters=f"{{x: {{{given}}}}}")
    assert [each[2] for each in arguments_of(job)] == [f"--x={text}" for text in passed.split()]


def test_the_files_keys_become_flags_and_given_flags_take_their_place(read):
    keys = {
        "method": "bayes",
        "metric": "{name: val/acc, goal: maximize, target: 0.9}",
        "run_cap": 7,
        "early_terminate": "{type: hyperband, max_iter: 27, s: 2}",
    }
    job, flags = read("--epochs", "27", **keys)
    assert (job.metrics[0].name, job.metrics[0].goal, flags.target) == ("val/acc", "max", 0.9)
    assert (flags.search, flags.trials, flags.scheduler, flags.grace) == ("optuna", 7, "asha", 3)
    own = ["--search", "random", "--trials", "3", "--scheduler", "none", "--metric", "f1:max"]
    job, flags = read(*own, "--set", "x=5", **keys, parameters="{x: {distribution: normal}}")
    assert (job.metrics[0].name, flags.target, job.space.axes["x"].values) == ("f1", None, (5,))
    assert (flags.search, flags.trials, flags.scheduler) == ("random", 3, "none")
    assert read(metric=None, metrics="[{name: a}, {name: b, goal: maximize}]")[1].pareto == "a,b"


def test_a_fixed_seed_is_passed_and_an_own_command_can_vary_it(read):
    job, _ = read(parameters="{seed: {value: 42}, x: {value: 1}}")
    assert arguments_of(job) == [["python", "train.py", "--seed=42", "--x=1"]]
    job, _ = read("--", "run", "{seed}", parameters="{seed: {values: [1, 2]}, x: {value: 1}}")
    assert (job.objective.command, job.confirm) == (["run", "{seed}", "--x={x}"], 5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "custom"}, ": method: custom cannot"),
        ({"methd": "grid"}, ": methd: unknown key 'methd'. Did you mean 'method'"),
        ({"job": "a/b"}, ": job: belongs to"),
        ({"metric": None}, ": metric: is missing"),
        ({"metric": "loss"}, ": metric: expected keys"),
        ({"metric": "{name: a, goal: maximise}"}, ": metric: unknown goal"),
        ({"metric": "{name: a, impute: best}"}, ": metric: impute cannot"),
        ({"program": None}, ": program: is missing"),
        ({"command": "[a, '${args_json_file}']"}, ": command: ${args_json_file} cannot"),
        ({"command": "[a, '${arg}']"}, ": command: unknown macro"),
        ({"command": "[a, '${envvar:NOT_SET_HERE}']"}, ": command: ${envvar:NOT_SET_HERE}"),
        ({"command": "[a, '${program}']"}, ": command: passes no parameter"),
        ({"command": "python train.py"}, ": command: expected a list"),
        ({"method": "grid", "run_cap": 1}, ": run_cap: a grid runs whole"),
        ({"run_cap": "many"}, ": run_cap: expected a whole number"),
        ({"early_terminate": "{type: hyperband, min_iter: 3}"}, ": early_terminate: needs to know"),
        ({"early_terminate": "{type: hyperband, eta: 2}"}, ": early_terminate: eta: 2 cannot"),
        ({"parameters": None}, ": parameters: expected one or more"),
        ({"parameters": "{x: 3}"}, ": parameters.x: expected value"),
        ({"parameters": "{x: {valus: [1]}}"}, ": parameters.x: unknown key 'valus'"),
        ({"parameters": "{x: {min: 1}}"}, ": parameters.x: lacks max"),
        ({"parameters": "{x: {min: 2, max: 1}}"}, ": parameters.x: min must be less"),
        ({"parameters": "{x: {values: [1, 2], probabilities: [0.9, 0.1]}}"}, ".x: unequal"),
        ({"parameters": "{x: {distribution: q_log_uniform, min: 1, max: 5, q: 8}}"}, "with q: 1"),
        ({"parameters": "{a: {parameters: {b: {distribution: beta}}}}"}, "a.parameters.b: the"),
        ({"parameters": "{x: {min: 0.0, max: 1}}", "method": "grid"}, ".x: a grid cannot"),
        ({"parameters": "{seed: {values: [1, 2]}}"}, ": parameters.seed: is no parameter"),
        ({"parameters": "{x: {value: 1}, x: {value: 2}}"}, ", line 4: x is given twice"),
        ({"method": "a: b"}, ", line 2: mapping values"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_file_and_key(read, keys, message):
    [line] = read(**keys).splitlines()
    assert line.startswith("error: sweep.yaml")
    assert message in line


def test_one_message_has_every_refusal(read):
    assert len(read(method="custom", parameters="{x: 1, y: 2}").splitlines()) == 3


@pytest.mark.slow
def test_a_program_that_only_logs_to_wandb_is_told_to_print(without_ray, no_figures, capsys):
    Path("wandb.py").write_text("def log(values): pass")  # a stand-in
    script = "import sys, wandb\nloss = sys.argv[1][4:]\nwandb.log({'loss': loss})\n"
    Path("train.py").write_text(script + "assert sys.argv[2] == '--api_key=made-up-key'\n")
    command = json.dumps([sys.executable, "-S", "${program}", "${args}"])
    write(command=command, parameters="{x: {values: [2, 1]}, api_key: {value: made-up-key}}")
    arguments = ["sweep", "--from=sweep.yaml", "--out", "run"]
    assert main(arguments) == 1
    printed = " ".join(" ".join(capsys.readouterr()).split())
    assert 'wandb.log is not read, so print it there too: print("loss:", value)' in printed
    Path("train.py").write_text(script + "print('loss:', loss, sys.argv)")
    assert main(arguments) == 0
    assert open_run("run").best() == {"x": 1}
    assert not [p for p in Path("run").rglob("*") if p.is_file() and b"made-up" in p.read_bytes()]
