"""Switches, lists and conditional parameters in a sweep's command, and `papertune command`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from papertune import InputError, open_run
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.adapters.program.template import filled
from papertune.cli.commands import main
from tests.papertune.released.cases import job_of
from tests.papertune.test_sweep import sweep
from tests.papertune.toy import run_without_ray

RELEASED = Path(__file__).parent / "released"
SGD = {"set": ["m=0.9", "opt=sgd,adam"], "when": ["m: opt=sgd"]}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("papertune.spec.secrets._noted", {})


def arguments_of(job):
    """Of each configuration of the grid."""
    program = job.objective
    return [
        filled(
            program.command,
            {**program.constants, **job.space.as_declared(params)},
            program.spellings,
            set(program.conditional) - set(params),
        )
        for params in job.space.grid()
    ]


def lines(command, **flags):
    job, _ = sweep_job(SweepOptions(metric=["loss:min"], **flags), ["echo", *shlex.split(command)])
    return [shlex.join(arguments[1:]) for arguments in arguments_of(job)]


@pytest.mark.parametrize(
    ("command", "values", "expected"),
    [
        ("{x?--amp} a", "true,false", ["--amp a", "a"]),
        ("{x?--amp} --log={x}", "0,1", ["--log=0", "--amp --log=1"]),
        ("net{x?-large} '' {x}", "Yes,off", ["net-large '' Yes", "net '' off"]),
        ("--sizes {x*} a", "[64, 32],[8],4", ["--sizes 64 32 a", "--sizes 8 a", "--sizes 4 a"]),
        ("{x*}", "[1e-3,007,'a b'],[]", ["1e-3 007 'a b'", ""]),
        ("{x*} {x}", "(1,2)", ["1 2 '(1,2)'"]),
    ],
)
def test_switches_and_lists(command, values, expected):
    assert lines(command, set=[f"x={values}"]) == expected


@pytest.mark.parametrize(
    ("command", "values", "message"),
    [
        ("{x?--amp}", "true,maybe", "true or false, not maybe"),
        ("{x?--amp}", "0.0..1.0", "needs listed values"),
        ("{x?--amp}", "true,yes", "a value twice"),
        ("{x?}", "true", "lacks its argument"),
        ("'{x?--bits 16}'", "true", r"write \{x\?--bits\} \{x\?16\}"),
        ("{x?--bits 16}", "true", "not closed"),
        ("{y?--amp}", "true", "unknown placeholder"),
        ("{seed*}", "1", "needs listed values"),
        ("--sizes={x*}", "[1,2]", "an argument of its own"),
        ("{x*}", "64 64,32", "one argument or several"),
    ],
)
def test_a_placeholder_in_doubt_is_refused(command, values, message):
    with pytest.raises(InputError, match=message):
        lines(command, set=[f"x={values}"])


@pytest.mark.parametrize(
    ("command", "with_it", "without"),
    [
        ("{opt}", "sgd --m=0.9", "adam"),
        ("{opt} --momentum {m} -v", "sgd --momentum 0.9 -v", "adam -v"),
        ("-v --momentum={m} {opt}", "-v --momentum=0.9 sgd", "-v adam"),
        ("{opt} net.m={m} a=1", "sgd net.m=0.9 a=1", "adam a=1"),
        ("{opt} --betas {m} {m}", "sgd --betas 0.9 0.9", "adam"),
        ("{opt} --betas {m},{m}", "sgd --betas 0.9,0.9", "adam"),
        ("{opt} {m}", "sgd 0.9", "adam"),
    ],
)
def test_an_inactive_parameter_is_not_passed(command, with_it, without):
    assert lines(command, **SGD) == [with_it, without]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--betas {m} 0.999", "'0.999' would then take the place of {m}"),
        ("--lr {opt} {m} data", "'data' would then take"),
        ("MOMENTUM {m}", "follows 'MOMENTUM'"),
        ("--set net.m={m}", "write --set=net.m={m}"),
        ("--name={opt}-{m}", "holds more than its value"),
        ("--options=decay=1,m={m}", "holds more than its value"),
        ("-c 'train --momentum {m}'", "holds more than its value"),
    ],
)
def test_a_command_that_could_lose_more_than_the_parameter_is_refused(command, message):
    with pytest.raises(InputError) as error:
        lines(command, **SGD)
    assert message in str(error.value)


def test_conditions_chain_and_take_values_as_they_were_typed():
    flags = {
        "set": ["damp=1", "epochs=2", "nesterov=yes,no", "lr=1e-3,1"],
        "when": ["damp: nesterov=no", "nesterov, epochs: lr=1e-3"],
    }
    assert lines("--damp {damp} {nesterov?-n} -e {epochs}", epochs=9, **flags) == [
        "-n -e 2 --lr=1e-3",
        "--damp 1 -e 2 --lr=1e-3",
        "--lr=1",
    ]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (["m opt=sgd"], "expected NAME: OTHER="),
        (["m: opt!=sgd"], "expected NAME: OTHER="),
        (["n: opt=sgd"], "unknown parameter 'n'"),
        (["m: opt=sdg"], "Did you mean 'sgd'"),
        (["m: lr=0.5"], "lr is a range"),
        (["m: opt=sgd", "m: opt=adam"], "twice"),
        (["m: opt=sgd", "opt: m=0.9"], "m depends on opt depends on m"),
    ],
)
def test_a_bad_condition_is_refused(when, message):
    with pytest.raises(InputError, match=message):
        lines("", set=[*SGD["set"], "lr=0.1..0.9"], when=when)


ARGPARSE = """
import argparse, pathlib
parser = argparse.ArgumentParser()
parser.add_argument("--amp", action="store_true")
parser.add_argument("--sizes", type=int, nargs="+", default=[])
parser.add_argument("--momentum", type=float, default=5)
for name in ("--opt", "--seed", "--save"):
    parser.add_argument(name)
a = parser.parse_args()
assert not any(pathlib.Path(a.save).iterdir())
print("loss:", 100 - sum(a.sizes) - a.amp + a.momentum + int(a.seed) / 1000)
"""


def printed_line(capsys, *arguments):
    capsys.readouterr()
    assert main(["command", *map(str, arguments)]) == 0
    printed = capsys.readouterr()
    assert (printed.out.count("\n"), printed.err) == (1, "")
    return printed.out


def output_of(line, **variables):
    environment = {**os.environ, "TMPDIR": str(Path.cwd()), **variables}
    return subprocess.check_output(["sh", "-c", line], text=True, env=environment)


def test_the_winners_line_gives_its_score(capsys):
    Path("train.py").write_text(ARGPARSE)
    template = "{amp?--amp} --sizes {sizes*} --momentum {m} --seed {seed} --save {out}"
    sweep(
        [sys.executable, "-S", "train.py", *template.split()],
        set=["amp=true", "sizes=[8,4],[2]", "m=9", "opt=sgd,adam"],
        when=SGD["when"],
        confirm=1,
    )
    [group] = open_run("run").summary()["groups"]
    assert output_of(printed_line(capsys, "run")) == f"loss: {group['search']['loss']['mean']}\n"
    assert output_of(printed_line(capsys, "run", "--seed", 1000, "--out", "a b")) == "loss: 93.0\n"
    assert group["confirmed"]["loss"]["mean"] == 93
    values = json.loads(Path("run/best/all/params.json").read_text())
    assert values == {"amp": True, "sizes": [8, 4], "opt": "adam"}


@pytest.mark.parametrize(
    ("values", "hint"), [("amp=true", "'{amp?--amp}'"), ("sizes=[1,2]", "--sizes '{sizes*}'")]
)
def test_a_program_that_needs_a_switch_or_a_list_gets_the_placeholder_named(values, hint):
    Path("train.py").write_text(ARGPARSE)
    [record] = sweep([sys.executable, "-S", "train.py"], set=[values])
    assert hint in record.cause


def test_the_line_gives_the_arguments_that_the_trial_got_and_holds_no_secret(capsys):
    Path("show.sh").write_text('printf "<%s>" "$@" > "$SHOWN"; echo loss=1')
    odd = ["it's $HOME", "a\nb\n", "", '`id` \\ " {{x}}', "{x}", "{text}", "{data}", "{limit}"]
    secret = [
        "--api-key=made up 1",
        "-c",
        'get --password "made-up-2" $x \\',
        "{url}",
        "{hf_token}",
    ]
    values = ["x=1e-3", "text=$(id) *", "url=https://me:made-up-3@host/", "hf_token=made-up-4"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOWN", str(Path("trial").resolve()))
        sweep(["sh", "show.sh", *odd, *secret], set=values, data="my data", limit=7)
    line = printed_line(capsys, "run")
    assert "made" not in line + Path("run/manifest.json").read_text()
    variables = {"API_KEY": "made up 1", "PASSWORD": "made-up-2", "HF_TOKEN": "made-up-4"}
    output_of(line, SHOWN="again", URL_CREDENTIALS="me:made-up-3", **variables)
    assert Path("again").read_text() == Path("trial").read_text()
    assert "<1e-3>" in Path("again").read_text()


@pytest.mark.slow
def test_a_released_sweep_gives_its_line_without_ray_torch_or_a_write():
    shutil.copytree(RELEASED / "format-2/sweep", "run")
    shutil.copy(RELEASED / "train.sh", ".")
    manifest = json.loads(Path("run/manifest.json").read_text())
    manifest["inputs"]["command"]["source"] += " --hf-token made-up"
    Path("run/manifest.json").write_text(json.dumps(manifest))
    before = {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}
    program = (
        "import sys; from papertune.cli.commands import main; main(['command', 'run']); "
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    line = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert line == 'out=$(mktemp -d) && sh train.sh 3 3 0 "$out" --hf-token "$HF_TOKEN"\n'
    assert output_of(line).endswith("epoch 3 loss: 0\n")
    assert before == {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}


def test_a_run_without_a_line_says_why(capsys):
    sweep(["false"], set=["x=1"])
    for run, cause in [
        ("run", "no configuration completed"),
        (RELEASED / "format-2/sweep-interrupted", "has not ended"),
        (RELEASED / "format-2/grid", "is a Python job"),
    ]:
        capsys.readouterr()
        assert main(["command", str(run)]) == 2
        printed = capsys.readouterr()
        assert (printed.out, cause in printed.err) == ("", True)


def files_of(run):
    return {path.name: json.loads(path.read_text()) for path in Path(run, "best/all").iterdir()}


def test_a_winner_without_a_model_has_its_values_and_they_follow_the_winner(tmp_path):
    def objective(trial):
        if (x := trial.params["net"]["x"]) == 2:
            trial.checkpoint_dir.mkdir(parents=True)
            (trial.checkpoint_dir / "model").write_text("2")
        return {"loss": x, "size": 1}

    job = job_of("random", space={"net": {"x": [1]}}, objective=objective, search="grid")
    run = tmp_path / "run"
    run_without_ray(job, run, set=["net.x=3"])
    assert files_of(run) == {"params.json": {"net": {"x": 3}}}
    with pytest.raises(InputError, match="its winner saved none"):
        open_run(run).model_folder()
    run_without_ray(job, run, set=["net.x=3,2"])
    assert (files_of(run)["params.json"], files_of(run)["model"]) == ({"net": {"x": 2}}, 2)
    run_without_ray(job, run, set=["net.x=3,2,1"])
    assert files_of(run) == {"params.json": {"net": {"x": 1}}}


def test_a_models_own_params_json_stays(capsys):
    sweep(["sh", "-c", "echo 7 > {out}/params.json; echo loss={x}"], set=["x=1"])
    assert (files_of("run")["params.json"], files_of("run")["trial.json"]["params"]) == (
        7,
        {"x": 1},
    )
    assert "is the model's own" in capsys.readouterr().err


@pytest.mark.slow
def test_a_report_gives_a_released_folder_its_values(no_figures):
    open_run(shutil.copytree(RELEASED / "format-2/sweep", "run")).write_report()
    assert files_of("run")["params.json"] == {"x": 3}
    assert (open_run("run").model_folder() / "model").read_text() == "3\n"
