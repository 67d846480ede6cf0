"""What this process may use of its machine."""

import os
import re
import subprocess
import sys
from itertools import takewhile

from papertune.spec.flags.resources import Node


def this_machine() -> Node:
    return Node(cpu_count(), gpu_count())


def is_in_allocation() -> bool:
    return "SLURM_JOB_ID" in os.environ


def is_one_task() -> bool:
    """Whether srun started this process, with a share of an allocation. A shell has all of it."""
    return "SLURM_STEP_ID" in os.environ and not os.isatty(0)


def cpu_count() -> int:
    """Within a container's quota, and within SLURM's grant, which not every site enforces."""
    import joblib

    count = int(joblib.cpu_count())
    if is_one_task() and _granted("SLURM_STEP_NUM_TASKS") != 1:
        return min(count, _granted("SLURM_CPUS_PER_TASK") or 1)
    granted = _granted("SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE", "SLURM_CPUS_PER_TASK")
    return min(count, granted or count)


def gpu_count() -> int:
    """Within SLURM's grant, since not every site hides the cards of other jobs."""
    count = _visible_gpus()
    if not count or not is_in_allocation():
        return count
    if granted := _granted("SLURM_GPUS_ON_NODE"):
        return min(count, granted)
    return count if "CUDA_VISIBLE_DEVICES" in os.environ or _has_unmanaged_gpus() else 0


def _granted(*variables: str) -> int:
    """The number that the first of them to be set begins with, as in 4(x2); or else 0."""
    numbers = (re.match(r"\d+", os.environ.get(name, "")) for name in variables)
    return next((int(number[0]) for number in numbers if number), 0)


def _has_unmanaged_gpus() -> bool:
    """A site that grants whole nodes may never have told SLURM of their cards."""
    try:
        node = os.environ["SLURMD_NODENAME"]
        command = ["sinfo", "--all", "--noheader", f"--nodes={node}", "--format=%G"]
        return "gpu" not in subprocess.check_output(command, text=True, timeout=30)
    except (KeyError, OSError, subprocess.SubprocessError):
        return False


def _visible_gpus() -> int:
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
