"""The engine on real Ray."""

import os
import re
import subprocess
import sys

import pytest

import papertune
from papertune import InputError, Options
from papertune.runner.machine import cpu_count
from papertune.runner.ray.local import switches_after_import
from papertune.store.records import read_records
from tests.papertune.toy import ROOT, bowl, run_without_ray, toy_job


def observed(trial):
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    threads = max(pool["num_threads"] for pool in threadpool_info())
    at_home = os.environ["HOME"] == trial.data
    trial.report(1, {"loss": 9})
    return bowl(trial) | {"pid": os.getpid(), "threads": threads, "at_home": at_home}


def test_ray_runs_what_the_plan_lists_on_reused_workers(shared_ray, no_figures, tmp_path):
    job = toy_job(
        objective=observed,
        data=os.environ["HOME"],
        save_model=lambda trial, folder: (folder / "x").write_text(str(trial.params["x"])),
    )
    run = papertune.run(job, Options(out=tmp_path / "ray", search="refine"))
    records = read_records(run.path / "trials.jsonl")
    expected = run_without_ray(toy_job(), tmp_path / "plain", search="refine")
    assert {key: r.metrics["loss"] for key, r in records.items()} == {
        r.trial_id: r.metrics["loss"] for r in expected
    }
    assert len({r.metrics["pid"] for r in records.values()}) <= 2 * cpu_count()
    assert {(r.metrics["threads"], r.metrics["at_home"], r.epochs) for r in records.values()} == {
        (1, 1, 1)
    }
    assert (run.model_folder("a") / "x").read_text() == "1.75"


def test_more_cpus_than_exist_are_refused(tmp_path):
    with pytest.raises(InputError, match=f"only {cpu_count()} CPUs"):
        papertune.run(toy_job(), Options(out=tmp_path / "run", cpus_per_trial=cpu_count() + 1))
    assert not (tmp_path / "run").exists()


def test_a_ray_that_the_script_has_imported_first_still_keeps_to_loopback(monkeypatch):
    from ray._private import ray_constants, services

    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr("ray._private.worker._global_node", None)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda _: "it probed")
    assert services.get_node_ip_address() == "it probed"
    with switches_after_import():
        assert services.get_node_ip_address() == "127.0.0.1"


def test_a_quick_test_can_start_no_ray_in_a_child_either(tmp_path):
    program = "import papertune, tests.papertune.toy as toy; exit(papertune.main(toy.toy_job()))"
    flags = ["--out", tmp_path, "--shared", "."]
    result = subprocess.run([sys.executable, "-c", program, *flags], cwd=ROOT, capture_output=True)
    assert result.returncode == 1
    assert re.search(rb"Ray could not start.*needs @pytest.mark.slow", result.stderr)
