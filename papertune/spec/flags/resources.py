"""What each trial gets of a machine or a cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from papertune.spec.errors import InputError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
_SMALLEST_SHARE = 1e-4  # that Ray can count

MOST_ON_A_CARD = 16
"""Trials, under `auto`."""

GpuShare = float | Literal["auto"]


@dataclass(frozen=True)
class Node:
    """One machine."""

    cpus: int
    gpus: int


@dataclass(frozen=True)
class Shares:
    """Each trial's CPUs and GPUs, and how many trials run at once.

    Attributes:
        is_capped: more would fit, but `--concurrency` forbids it.
        is_auto: the share of a GPU is measured. `gpus` is its least, `concurrency` the most.
    """

    cpus: float
    gpus: float
    concurrency: int
    is_capped: bool = False
    is_auto: bool = False

    def at_most(self, trials: int | None) -> "Shares":
        if trials is None or trials >= self.concurrency:
            return self
        return replace(self, concurrency=trials, is_capped=True)

    @property
    def threads(self) -> int:
        return threads_for(self.cpus)


def threads_for(cpus: float) -> int:
    return max(1, int(cpus))


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def share_out(
    nodes: Sequence[Node], cpus: float, gpus: GpuShare | None, default_gpus: GpuShare
) -> Shares:
    """Refuse a request that no node can meet, on which Ray would wait for ever.

    Args:
        gpus: the share asked for. None means `default_gpus` where there is a GPU, and else none.
    """
    has_gpu = any(node.gpus for node in nodes)
    if gpus is None:
        gpus = default_gpus if has_gpu else 0
    share = has_gpu / MOST_ON_A_CARD if gpus == "auto" else gpus
    _check_request("CPU", cpus, [node.cpus for node in nodes])
    _check_request("GPU", share, [node.gpus for node in nodes])
    concurrency = trials_at_once(nodes, cpus, share)
    if not concurrency:
        needed = "a GPU" if gpus == "auto" else f"{share:g} GPUs"
        raise InputError(f"no node has both {cpus:g} CPUs and {needed}")
    return Shares(cpus, share, concurrency, is_auto=gpus == "auto")


def check_gpu_share(name: str, share: object) -> None:
    if isinstance(share, str) and share != "auto":
        raise InputError(f"{name} takes a number or auto, not the text {share!r}")
    if isinstance(share, int | float) and share and not share >= 0.01:
        raise InputError(f"{name} {share} is out of range: it must be at least 0.01")


def trials_at_once(nodes: Sequence[Node], cpus: float, gpus: float) -> int:
    return sum(_fitting(node, cpus, gpus) for node in nodes)


def most_on_a_card(nodes: Sequence[Node], shares: Shares) -> int:
    """The fewest trials on a card with which all of `shares.concurrency` run, under `auto`."""
    enough = (
        trials
        for trials in range(1, MOST_ON_A_CARD)
        if trials_at_once(nodes, shares.cpus, 1 / trials) >= shares.concurrency
    )
    return next(enough, MOST_ON_A_CARD)


def countable(share: float) -> float:
    """Rounded down to what Ray can count, so that three thirds fit on a card."""
    return round(math.floor(share / _SMALLEST_SHARE + 1e-6) * _SMALLEST_SHARE, 4)


def gpus_to_reserve(nodes: Sequence[Node], shares: Shares, trials: int) -> float:
    """What to ask of Ray for each of so many trials, so that they spread over the cards.

    Ray fills one card before it uses the next. Reserving more than a trial may use prevents that,
    and lets as many run at once.

    >>> gpus_to_reserve([Node(cpus=4, gpus=2)], Shares(cpus=1, gpus=0.25, concurrency=4), 100)
    0.5
    """
    if not 0 < shares.gpus < 1 or all(node.gpus < 2 for node in nodes):
        return shares.gpus
    on_a_card = max(
        math.ceil(min(trials, _fitting(node, shares.cpus, shares.gpus)) / node.gpus)
        for node in nodes
        if node.gpus
    )
    return max(shares.gpus, countable(1 / max(1, on_a_card)))


def _check_request(kind: str, asked: float, counts: Sequence[int]) -> None:
    flag, most = f"--{kind.lower()}s-per-trial {asked:g}", max(counts)
    if asked > most:
        there = {0: f"is no usable {kind}", 1: f"is only 1 {kind}"}
        where = " on any one node" if len(counts) > 1 else ""
        raise InputError(f"{flag}: there {there.get(most, f'are only {most} {kind}s')}{where}")
    if asked > 1 and asked % 1:
        raise InputError(f"{flag}: above 1, it must be whole")


def _fitting(node: Node, cpus: float, gpus: float) -> int:
    """How many trials run at once on the node. A fraction of a GPU never spans two cards."""
    by_cpus = math.floor(node.cpus / cpus + 1e-9)
    if not gpus:
        return by_cpus
    if gpus < 1:
        return min(by_cpus, node.gpus * math.floor(1 / gpus + 1e-9))
    return min(by_cpus, int(node.gpus // gpus))
