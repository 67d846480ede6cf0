"""The schedulers that `--scheduler` names."""

import math

from papertune.spec.schedule import Schedule

REDUCTION = 3


def schedule_of(epochs: int, scheduler: str, grace: int) -> Schedule:
    if scheduler == "adaptive":
        early = {max(2, math.ceil(share * epochs)) for share in (1 / 25, 1 / 12)}
        late = {grace, max(grace, math.ceil(epochs / 2))}
        rungs = sorted(r for r in late | {rung for rung in early if rung < grace} if r < epochs)
        method = (
            "we stopped a trial whose best score so far was behind that of the leading trial at "
            "the same epoch, with exceptions that protect slow starters"
        )
        return Schedule(epochs, scheduler, grace, rungs, "adaptive stopping", method)
    if scheduler == "none":
        return Schedule(epochs, scheduler, grace)
    rungs = [grace]
    while rungs[-1] < epochs:
        rungs.append(rungs[-1] * REDUCTION)
    method = (
        "ASHA (Li et al., 2020) stopped a trial whose best score so far was outside the best "
        f"1/{REDUCTION} of those that had reached that epoch before it"
    )
    return Schedule(epochs, scheduler, grace, rungs[:-1], "ASHA", method)
