"""Secrets are nowhere in what a run writes or prints, and hyperparameters are never masked."""

import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from papertune import Options, main, open_run
from papertune.cli import commands as cli
from papertune.runner.trial.capture import captured
from papertune.spec.secrets import Secrets, masked_arguments, masked_command
from tests.papertune.toy import run_without_ray, toy_job


@pytest.fixture(autouse=True)
def forgetting_secrets(monkeypatch):
    """A process remembers them, and other tests' logs need no masking."""
    monkeypatch.setattr("papertune.spec.secrets._noted", {})
    monkeypatch.setattr("papertune.spec.secrets._hidden_constants", {})


SECRET_FORMS = [
    ("--hf-token @@", "--hf-token $HF_TOKEN"),
    ("--token=@@", "--token=$TOKEN"),
    ("--use-auth-token=@@", "--use-auth-token=$USE_AUTH_TOKEN"),
    ("--key @@", "--key $KEY"),
    ("--acme-key @@", "--acme-key $ACME_KEY"),
    ("--apiKey @@ --lr 1", "--apiKey $API_KEY --lr 1"),
    ("+db.password=@@", "+db.password=$DB_PASSWORD"),
    ("env PGPASSWORD=@@ train", "env PGPASSWORD=$PGPASSWORD train"),
    ("--env=CLIENT_SECRET=@@", "--env=CLIENT_SECRET=$CLIENT_SECRET"),
    ("sh -c 'HF_TOKEN=@@ train --lr 1'", "sh -c 'HF_TOKEN=$HF_TOKEN train --lr 1'"),
    ("""sh -c 'a -v --password "@@ b"; c'""", """sh -c 'a -v --password "$PASSWORD"; c'"""),
    ("-H 'Authorization: Bearer @@'", "-H 'Authorization: Bearer $AUTHORIZATION'"),
    ("""'{"api_key": "@@", "n": 1}'""", """'{"api_key": "$API_KEY", "n": 1}'"""),
    ("--db=postgres://me:@@@host/db", "--db=postgres://$URL_CREDENTIALS@host/db"),
    ("https://token:@@@host/a", "https://$URL_CREDENTIALS@host/a"),
    ("'https://host/a?token=@@&v=2'", "'https://host/a?token=$TOKEN&v=2'"),
]


@pytest.mark.parametrize(("typed", "masked"), SECRET_FORMS)
def test_a_secret_becomes_the_same_variable_whatever_it_is(typed, masked):
    for secret in ("made-up", "0ther-Secret9"):
        arguments = shlex.split(typed.replace("@@", secret, 1))
        assert masked_arguments(arguments) == shlex.split(masked)
        assert secret not in Secrets.of(arguments, {}).mask(f"it printed {arguments}")
    assert masked_arguments(shlex.split(masked)) == shlex.split(masked)


def test_hyperparameters_are_not_masked():
    arguments = shlex.split(
        "--max-tokens 512 --tokenizer bert --pad-token [PAD] --eos_token end-of-text --key-dim 64 "
        "--sort-key src-len --use-auth-token train.json --hf-token {token} --key val_loss "
        "--token 3 --use_auth_token=True --credentials creds.json --first-pass greedy token=cls "
        "--password-file a --model hf_bert_base sk-learn-baseline-for-everything --hf-token --lr 1 "
        "abfss://corpus@account/a 'loss: 3' --set pass=1,2 --pw 0.5 --pat 1000"
    )
    assert masked_arguments(arguments) == arguments
    assert masked_command(arguments) == shlex.join(arguments)


def test_a_shell_restores_a_masked_command():
    arguments = ["printf", "%s\n", "--hf-token", "made-up", 'say "it\'s" $x --hf-token made-up']
    printed = subprocess.check_output(
        ["/bin/sh", "-c", masked_command(arguments)], env={"HF_TOKEN": "made-up"}, text=True
    )
    assert printed.splitlines() == arguments[2:]


def test_known_values_and_shapes_are_masked_in_text_but_scores_are_not():
    environment = {"WANDB_API_KEY": "0a1b2c3d4e", "PWD": "/nowhere/at/all", "MAX_TOKENS": "123456"}
    secrets = Secrets.of(["--password", "1234"], environment)
    text = f"\xff 0a1b2c3d4e 1234 loss=0.1234 /nowhere/at/all 123456 hf_{'aB3' * 11}"
    assert secrets.mask_bytes(text.encode("latin-1")) == (
        b"\xff $WANDB_API_KEY $PASSWORD loss=0.1234 /nowhere/at/all 123456 $HF_TOKEN"
    )
    assert "1234" not in repr(secrets)


ECHOES = """
import json, os, sys
print("arguments:", sys.argv, os.environ["SERVICE_API_KEY"], flush=True)
json.dump(sys.argv, open(os.path.join(sys.argv[2], "arguments.json"), "w"))
if sys.argv[1] == "2":
    raise ValueError(f"cannot log in with {sys.argv[-1]}")
print(f"loss: {len(sys.argv[4])}  token {sys.argv[4]}")
"""


def files_holding(folder, *secrets):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(each.encode() in path.read_bytes() for each in secrets)]


@pytest.mark.usefixtures("shared_ray", "no_figures")
def test_a_sweep_leaves_no_secret_and_another_token_is_no_change(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SERVICE_API_KEY", "from-env-7")
    Path("echoes.py").write_text(ECHOES)
    for values, token in (("1,2", "first-made-up"), ("1,2,3", "other-made-up")):
        arguments = shlex.split(
            f"sweep --set x={values} --metric loss:min --confirm 0 --concurrency 1 "
            f"--out {tmp_path}/run -- "
            f"{sys.executable} echoes.py {{x}} {{out}} --hf-token {token} ftp://me:pa55-word@host"
        )
        monkeypatch.setattr(sys, "argv", ["papertune", *arguments])
        assert cli.main(arguments) == 0
    run, printed = open_run("run"), "".join(capfd.readouterr())
    assert sorted(run.trials().loss.dropna()) == [len("first-made-up")] * 2
    assert "cannot log in with ftp://" in printed
    assert "$HF_TOKEN" in (run.model_folder() / "arguments.json").read_text()
    secrets = ("made-up", "pa55-word", "from-env-7")
    assert not files_holding(Path("run"), *secrets)
    assert not any(secret in printed for secret in secrets)
    for invocation in run._snapshot.manifest.invocations:
        assert "--out run --" in invocation.command
        assert " /" not in invocation.command


@pytest.mark.usefixtures("no_figures")
def test_a_secret_constant_reaches_only_the_objective(tmp_path):
    def objective(trial):
        key = trial.params["hub"]["api_key"]
        os.system(f"echo {key}")
        trial.attach("note", [key])
        return {"loss": len(key) / trial.params["x"], "key": key}

    def job(key):
        return toy_job(objective=objective, space={"x": [0, 1], "hub": {"api_key": key}}, confirm=0)

    records = run_without_ray(job("constant-9"), tmp_path, search="optuna")
    assert [r.metrics for r in records if r.status == "completed"] == [{"loss": 10}]
    assert "completed" not in [r.status for r in run_without_ray(job("constant-8"), tmp_path)]
    assert files_holding(tmp_path / "logs", "$HUB_API_KEY")
    assert not files_holding(tmp_path, "constant-")


def killed_while_printing(log):
    with captured(log, Secrets.of(["--token", "made-up"], {})):
        os.write(1, b"in two: made")
        time.sleep(0.1)
        os.write(2, b"-up\nlast words: made-up")
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_log_has_no_secret_after_kill_9(tmp_path):
    log = tmp_path / "log"
    process = multiprocessing.get_context("fork").Process(target=killed_while_printing, args=[log])
    process.start()
    process.join()
    deadline = time.monotonic() + 60
    while "last words" not in log.read_text() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (process.exitcode, log.read_text()) == (-9, "in two: $TOKEN\nlast words: $TOKEN")


def test_a_jobs_own_prints_and_its_last_traceback_are_masked(monkeypatch, capsys):
    @dataclass(frozen=True, kw_only=True)
    class Flags(Options):
        hub_token: str = ""

    def make_job(flags):
        print(flags)
        raise RuntimeError(f"{flags.hub_token} was refused")

    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    with pytest.raises(RuntimeError) as raised:
        main(make_job, Flags, ["--hub-token", "own-flag-1"])
    sys.excepthook(raised.type, raised.value, None)
    printed = capsys.readouterr()
    assert "hub_token='$HUB_TOKEN'" in printed.out
    assert printed.err.endswith("RuntimeError: $HUB_TOKEN was refused\n")
