"""What each trial gets of a machine or a cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from papertune.spec.errors import InputError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
_SMALLEST_SHARE = 1e-4  # that Ray can count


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
    """

    cpus: float
    gpus: float
    concurrency: int
    is_capped: bool = False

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
    nodes: Sequence[Node], cpus: float, gpus: float | None, default_gpus: float
) -> Shares:
    """Refuse a request that no node can meet, on which Ray would wait for ever.

    Args:
        gpus: the share asked for. None means `default_gpus` where there is a GPU, and else none.
    """
    if gpus is None:
        gpus = default_gpus if any(node.gpus for node in nodes) else 0
    _check_request("CPU", cpus, [node.cpus for node in nodes])
    _check_request("GPU", gpus, [node.gpus for node in nodes])
    concurrency = sum(_fitting(node, cpus, gpus) for node in nodes)
    if not concurrency:
        raise InputError(f"no node has both {cpus:g} CPUs and {gpus:g} GPUs")
    return Shares(cpus, gpus, concurrency)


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
    even_share = math.floor(1 / max(1, on_a_card) / _SMALLEST_SHARE) * _SMALLEST_SHARE
    return max(shares.gpus, round(even_share, 4))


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
