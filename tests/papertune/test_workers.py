"""What a trial gets of its machine, and what it leaves to the next. No test here needs a GPU."""

import os
import socket
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import papertune
from papertune import Options
from papertune.runner import machine
from papertune.runner.ray import vitals
from papertune.runner.ray.local import no_second_ray
from papertune.runner.trial.execute import Attempt, Work
from papertune.search.task import Task
from papertune.spec.seeds import Slot
from tests.papertune.toy import run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")


def job_of(objective, trials=2):
    return toy_job(objective=objective, space={"x": range(trials)}, confirm=0, version="1")


def switches():
    return [
        str(torch.ones(1).dtype),
        str(torch.ones(1).device),
        torch.is_grad_enabled(),
        torch.are_deterministic_algorithms_enabled(),
        torch.get_float32_matmul_precision(),
        torch.backends.cuda.matmul.allow_tf32,
        torch.backends.cuda.matmul.fp32_precision,
        torch.backends.cudnn.allow_tf32,
        torch.backends.cudnn.benchmark,
        torch.is_autocast_enabled("cpu"),
    ]


@pytest.mark.parametrize(
    "precision",
    [
        "torch.backends.cuda.matmul.allow_tf32 = True; torch.backends.cudnn.allow_tf32 = False",
        "torch.set_float32_matmul_precision('medium')",
        "torch.backends.fp32_precision = 'ieee'; torch.backends.cuda.matmul.fp32_precision='tf32'",
    ],
)
def test_torchs_switches_are_put_back(tmp_path, precision):
    def objective(trial):
        found = switches()
        exec(precision)
        torch.set_default_dtype(torch.float64)
        torch.set_default_device("meta")
        torch.set_grad_enabled(False)
        torch.use_deterministic_algorithms(True)
        torch.set_autocast_enabled("cpu", True)
        torch.backends.cudnn.benchmark = True
        return {"loss": 1, "found": found}

    before = switches()
    found = [record.extras["found"] for record in run_without_ray(job_of(objective), tmp_path)]
    assert found == [before, before] == [switches()] * 2


IMPORTS_TORCH_ITSELF = """
import sys
from papertune.runner.trial.isolation import isolated
assert "torch" not in sys.modules
for trial in range(2):
    with isolated():
        import settings, torch
        print(torch.get_default_dtype(), torch.backends.cudnn.benchmark)
        torch.set_default_dtype(torch.float64)
"""


@pytest.mark.slow
def test_a_switch_that_a_module_sets_at_its_import_stays_as_the_module_does(tmp_path):
    (tmp_path / "settings.py").write_text("import torch\ntorch.backends.cudnn.benchmark = True\n")
    (tmp_path / "trials.py").write_text(IMPORTS_TORCH_ITSELF)
    with os.popen(f"{sys.executable} {tmp_path}/trials.py") as printed:
        assert printed.read() == "torch.float32 True\n" * 2


def outcome_of(objective, gpus, tmp_path):
    job = job_of(objective)
    work = Work(objective, None, job.space, job.metrics, None, 0)
    task = Task({"x": 0}, Slot(0), "search", checkpoint_dir=tmp_path / "checkpoint", gpus=gpus)
    return Attempt(work, task, lambda _: False).run()


@pytest.mark.parametrize(("gpus", "visible"), [(0, ""), (1, "GPU-a")])
def test_a_trial_with_no_share_sees_no_gpu(tmp_path, monkeypatch, gpus, visible):
    def objective(trial):
        return {"loss": 1, "visible": os.environ["CUDA_VISIBLE_DEVICES"]}

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-a")
    assert outcome_of(objective, gpus, tmp_path).record.extras == {"visible": visible}
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"


@pytest.mark.parametrize(("loss", "is_broken"), [(1, False), (1, True), (float("nan"), True)])
def test_a_trial_that_breaks_cuda_spoils_its_worker(tmp_path, monkeypatch, loss, is_broken):
    def synchronize():
        if is_broken:
            raise RuntimeError("CUDA error: device-side assert triggered")

    for name in ("is_available", "is_initialized", "set_per_process_memory_fraction"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: True)
    for name in ("manual_seed_all", "empty_cache"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: None)
    monkeypatch.setattr(torch.cuda, "synchronize", synchronize)
    outcome = outcome_of(lambda trial: {"loss": loss}, 1, tmp_path)
    assert outcome.record.status != "failed"
    assert outcome.spoils_process == is_broken


@pytest.mark.parametrize(("granted", "cpus"), [("4", 4), ("64", 16), ("", 16)])
def test_cpus_are_counted_within_slurms_grant(monkeypatch, granted, cpus):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert machine.cpu_count() == cpus


TWO_CARDS = """GPU 0: NVIDIA A100 (UUID: GPU-aa11)
  MIG 1g.5gb      Device  0: (UUID: MIG-cc33)
  MIG 1g.5gb      Device  1: (UUID: MIG-dd44)
  MIG 1g.5gb      Device  2: (UUID: MIG-ee55)
GPU 1: NVIDIA A100 (UUID: GPU-bb22)
"""


@pytest.mark.parametrize(
    ("visible", "gpus"),
    [
        (None, 2),
        ("", 0),
        ("NoDevFiles", 0),
        ("1,0", 2),
        ("3", 0),
        ("0,-1,1", 1),
        ("GPU-bb", 1),
        ("MIG-cc33,MIG-dd44,MIG-ee55", 3),
    ],
)
def test_gpus_are_counted_as_cuda_reads_their_names(tmp_path, monkeypatch, visible, gpus):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{TWO_CARDS}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.gpu_count() == gpus


def test_rays_folder_is_inside_a_private_one(shared_ray):
    import ray

    folder = Path(ray._private.worker._global_node.get_temp_dir_path()).parent
    assert (folder / "ray_bootstrap_config.yaml").exists()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_trial_that_rays_memory_monitor_kills_fails_alone(shared_ray, tmp_path, monkeypatch):
    """The monitor's error is raised where Tune fetches the step, since a real kill needs GBs."""
    from ray.air.execution._internal.actor_manager import RayActorManager
    from ray.exceptions import OutOfMemoryError

    deliver = RayActorManager._actor_task_resolved

    def deliver_or_kill(manager, tracked_actor_task, result):
        if isinstance(result, dict) and b"uses too much" in b"".join(result.get("news", [])):
            error = OutOfMemoryError(
                "1 worker(s) were killed due to the node running low on memory"
            )
            return manager._actor_task_failed(tracked_actor_task, error)
        return deliver(manager, tracked_actor_task, result)

    def objective(trial):
        return {"loss": 1, "note": "uses too much" if trial.params["x"] == 0 else ""}

    monkeypatch.setattr(RayActorManager, "_actor_task_resolved", deliver_or_kill)
    trials = papertune.run(job_of(objective), Options(out=tmp_path))._snapshot.records.values()
    killed, other = sorted(trials, key=lambda record: record.params["x"])
    assert killed.cause.startswith("Ray's memory monitor killed its worker")
    assert other.status == "completed"


@pytest.mark.parametrize(
    ("is_own", "seconds", "loss"),
    [(False, 8, ""), (False, 41, "has not answered for 40 s"), (True, 8, "(GCS) has died")],
)
def test_a_head_out_of_reach_is_waited_for(shared_ray, monkeypatch, is_own, seconds, loss):
    clock, said = SimpleNamespace(monotonic=lambda: now), []
    monkeypatch.setattr(vitals, "time", clock)
    now = 0
    watched = vitals.Vitals(said.append, is_own=is_own)
    with socket.socket() as head:
        head.bind(("127.0.0.1", 0))
        watched._vitals[0].address = head.getsockname()
        now = 1
        assert watched.loss() == ""
        now += seconds
        found = watched.loss()
        assert found.endswith(loss) if loss else found == ""
        head.listen()
        now += 1
        assert watched.loss() == ""
    assert said[-1] == "Ray's control store (GCS) answers again."


def test_a_call_to_a_ray_that_is_gone_starts_no_other(monkeypatch):
    import ray

    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda: pytest.fail("a second Ray was started"))
    with no_second_ray(), pytest.raises(ConnectionError, match="cannot start another"):
        ray.put(1)
