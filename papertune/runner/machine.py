"""What this machine has."""

import os
import subprocess
import sys

from papertune.spec.resources import Node


def this_machine() -> Node:
    return Node(cpu_count(), gpu_count())


def cpu_count() -> int:
    """The CPUs that this process may use, within a container's quota too."""
    import joblib

    return int(joblib.cpu_count())


def gpu_count() -> int:
    """The CUDA devices that torch can use if the job has loaded it; otherwise the driver's."""
    if gpus_are_unusable():
        return 0
    if torch := sys.modules.get("torch"):
        return int(torch.cuda.device_count())
    try:
        listing = subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return 0
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1") for name in visible.split(",")))


def gpus_are_unusable() -> bool:
    """Whether the job's torch counts cards, through NVML, that its CUDA runtime cannot use."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.device_count() and not torch.cuda.is_available())
