"""What the machine or the cluster has, and what each trial gets of it."""

import math
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from papertune.spec.errors import InputError


@dataclass(frozen=True)
class Node:
    """One machine."""

    cpus: int
    gpus: int


@dataclass(frozen=True)
class Shares:
    """Each trial's CPUs and GPUs, and how many trials that lets run at once."""

    cpus: float
    gpus: float
    concurrency: int

    @property
    def threads(self) -> int:
        return threads_for(self.cpus)


def threads_for(cpus: float) -> int:
    return max(1, int(cpus))


def this_machine() -> Node:
    return Node(cpu_count(), gpu_count())


def cpu_count() -> int:
    """The CPUs that this process may use, within a container's quota too."""
    import joblib

    return int(joblib.cpu_count())


def gpu_count() -> int:
    """The CUDA devices that torch can use if the job has loaded it; otherwise the driver's."""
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


def share_out(nodes: Sequence[Node], cpus: float, gpus: float | None, usual_gpus: float) -> Shares:
    """Refuse a request that no node can meet, on which Ray would wait for ever.

    Args:
        gpus: the share asked for. None means `usual_gpus` where there is a GPU, and else none.
    """
    if gpus is None:
        gpus = usual_gpus if any(node.gpus for node in nodes) else 0
    for kind, asked, most in (
        ("CPU", cpus, max(node.cpus for node in nodes)),
        ("GPU", gpus, max(node.gpus for node in nodes)),
    ):
        flag = f"--{kind.lower()}s-per-trial {asked:g}"
        if asked > most:
            there = {0: f"is no usable {kind}", 1: f"is only 1 {kind}"}
            where = " on any one node" if len(nodes) > 1 else ""
            raise InputError(f"{flag}: there {there.get(most, f'are only {most} {kind}s')}{where}")
        if asked > 1 and asked % 1:
            raise InputError(f"{flag}: above 1, it must be whole")
    concurrency = sum(_fitting(node, cpus, gpus) for node in nodes)
    if not concurrency:
        raise InputError(f"no node has both {cpus:g} CPUs and {gpus:g} GPUs")
    return Shares(cpus, gpus, concurrency)


def _fitting(node: Node, cpus: float, gpus: float) -> int:
    by_cpus = math.floor(node.cpus / cpus + 1e-9)
    if not gpus:
        return by_cpus
    # A fraction never spans two cards.
    return min(
        by_cpus, node.gpus * math.floor(1 / gpus + 1e-9) if gpus < 1 else int(node.gpus // gpus)
    )
