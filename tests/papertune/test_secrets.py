"""Secrets are nowhere in what a run writes or prints, and hyperparameters are never masked."""

import shlex
import subprocess

import pytest

from papertune.spec.secrets import Secrets, masked_arguments, masked_command

SECRET_FORMS = [
    ("--hf-token @@", "--hf-token $HF_TOKEN"),
    ("--token=@@", "--token=$TOKEN"),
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
        "abfss://corpus@account/a 'loss: 3' --set pass=1,2"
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
