"""What this process may use of its machine."""

import os
import re
import subprocess
import sys
from itertools import takewhile

from papertune.spec.flags.resources import Node


def this_machine() -> Node:
    return Node(cpu_count(), gpu_count())


def cpu_count() -> int:
    """Within a container's quota, and within SLURM's grant, which not every site enforces."""
    import joblib

    count, granted = int(joblib.cpu_count()), os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(count, int(granted) or count) if granted.isdecimal() else count


def gpu_count() -> int:
    """The CUDA devices that torch can use if the job has loaded it; otherwise the driver's.

    One process sees only one of a card's MIG instances, so torch cannot count those.
    """
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if gpus_are_unusable():
        return 0
    if (torch := sys.modules.get("torch")) and "MIG-" not in (visible or ""):
        return int(torch.cuda.device_count())
    try:
        listing = subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return 0
    cards = sum(line.startswith("GPU ") for line in listing.splitlines())
    if visible is None:
        return cards
    uuids = re.findall(r"UUID: ([^)\s]+)", listing)

    def exists(name: str) -> bool:
        if name.isdecimal():
            return int(name) < cards
        start = name.replace("MIG-GPU-", "GPU-").partition("/")[0]  # older drivers' MIG names
        return start.startswith(("GPU-", "MIG-")) and any(uuid.startswith(start) for uuid in uuids)

    # CUDA reads up to the first name that is no device's, such as -1 or SLURM's NoDevFiles.
    return len(set(takewhile(exists, map(str.strip, visible.split(",")))))


def gpus_are_unusable() -> bool:
    """Whether the job's torch counts cards, through NVML, that its CUDA runtime cannot use."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.device_count() and not torch.cuda.is_available())
