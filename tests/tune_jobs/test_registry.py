"""The registry against the job scripts, and what works without the studies' extra."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tune_jobs
from tune_jobs.objectives.registry import JOBS, study_of


def test_every_job_script_is_registered_with_the_study_that_it_imports():
    sources = {p.stem: p.read_text("utf-8") for p in Path(tune_jobs.__file__).parent.glob("*.py")}
    assert set(JOBS) == {name for name, source in sources.items() if "def make_job(" in source}
    for name, job in JOBS.items():
        package = f"tune_jobs.objectives.{job.study}"
        assert package in sources[name]
        assert study_of(name).predict.__module__ == f"{package}.predict"


@pytest.mark.slow
def test_no_jobs_help_loads_ray_or_torch():
    program = """
import contextlib, sys
from papertune.cli.commands import main

for job in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main([job, "--help"])
assert not {"ray", "torch"} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program, *JOBS], text=True)
    assert printed.count("usage:") == len(JOBS)


WITHOUT_THE_EXTRA = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in sys.argv[1].split(","):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
from papertune.cli.commands import main

print(*[main(command.split()) for command in sys.argv[2:]])
"""


def run_without(packages, commands, folder):
    """Each command's exit status, and the errors of all."""
    program = [sys.executable, "-c", WITHOUT_THE_EXTRA, packages, *commands]
    result = subprocess.run(program, cwd=folder, capture_output=True, text=True, check=True)
    errors = [line for line in result.stderr.splitlines() if line.startswith("error")]
    return [int(status) for status in result.stdout.splitlines()[-1].split()], errors


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "format-1")


@pytest.mark.slow
def test_without_torch_the_esn_works_and_each_other_study_says_what_to_install(released):
    working = [
        "esn-grid --debug --search grid --confirm 0 --limit 40 --set mode=scl --set units=20 "
        "--set spectral_radius=1 --set input_scaling=1 --set leak_rate=0.3",
        "predict esn_grid data/new/esn_grid.txt --group final",
        "report wnut_ablation",
        "score data/tagged/dev.conll data/tagged/dev.conll",
    ]
    searches = ["meter_grid", "wnut_search", "dstc_search", "conll_grid"]
    refused = [
        *searches,
        "wnut_ablation",
        "meter_grid --factors",
        *(f"{job} --recipe best" for job in searches),
        *(f"predict {job} data/new/{job}.txt" for job in searches),
    ]
    statuses, errors = run_without("torch,torchcrf,imblearn", [*working, *refused], released)
    assert statuses == [0] * len(working) + [2] * len(refused)
    assert len(errors) == len(refused)
    assert all(error.endswith("pip install 'papertune[studies]'") for error in errors)
    assert not (released / "runs").exists()
