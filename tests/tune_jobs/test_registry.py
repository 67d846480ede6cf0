"""The registry against the job scripts."""

import subprocess
import sys
from pathlib import Path

import tune_jobs
from tune_jobs.objectives.registry import JOBS, study_of


def test_every_job_script_is_registered_with_the_study_that_it_imports():
    sources = {p.stem: p.read_text("utf-8") for p in Path(tune_jobs.__file__).parent.glob("*.py")}
    assert set(JOBS) == {name for name, source in sources.items() if "def make_job(" in source}
    for name, job in JOBS.items():
        package = f"tune_jobs.objectives.{job.study}"
        assert package in sources[name]
        assert study_of(name).predict.__module__ == f"{package}.predict"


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
