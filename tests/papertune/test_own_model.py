"""The manual's example, run by a user whose packages have the same names as the project's."""

import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import papertune

EXAMPLE = Path(__file__).parents[2] / "docs/examples/own_model.py"


def with_own_packages(folder, has_init):
    for package in ("models", "analysis"):
        (folder / package).mkdir()
        (folder / package / "mine.py").write_text(f"NAME = '{package}'\n")
        if has_init:
            (folder / package / "__init__.py").touch()


def python(folder, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
def test_the_example_searches_confirms_and_keeps_its_winner(tmp_path):
    with_own_packages(tmp_path, has_init=True)
    shutil.copy(EXAMPLE, tmp_path)
    flags = ["--search", "optuna", "--trials", "4", "--epochs", "8", "--confirm", "2"]
    python(tmp_path, "own_model.py", *flags, "--no-dashboard", "--concurrency", "1")
    run = papertune.open_run(tmp_path / "runs/digits")
    trials, (group,) = run.trials(), run.summary()["groups"]
    assert trials.stage.value_counts().to_dict() == {"search": 4, "confirm": 2}
    assert trials.test_accuracy.notna().equals(trials.stage == "confirm")
    assert group["confirmed"]["test_accuracy"]["mean"] > 0.9
    model = joblib.load(run.model_folder() / "model.joblib")
    assert model.hidden_layer_sizes == [group["best"]["hidden"]]


@pytest.mark.parametrize("has_init", [False, True])
@pytest.mark.slow
def test_a_script_imports_its_own_models_and_analysis(tmp_path, has_init):
    with_own_packages(tmp_path, has_init)
    script = (
        "import papertune, models.mine, analysis.mine\nprint(models.mine.NAME, analysis.mine.NAME)"
    )
    (tmp_path / "script.py").write_text(script)
    assert python(tmp_path, "script.py") == "models analysis\n"


def test_a_ready_job_refuses_flags_that_it_would_ignore(capsys):
    from tests.papertune.toy import toy_job

    assert papertune.main(toy_job(), arguments=["--limit", "5"]) == 2
    assert "takes no --data, --vectors or --limit" in capsys.readouterr().err
