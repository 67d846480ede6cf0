"""The schedulers that `--scheduler` names, and the job's own."""

from collections.abc import Callable

from papertune.search.schedulers.adaptive import Adaptive
from papertune.search.schedulers.asha import Asha
from papertune.spec.schedule import Schedule
from papertune.spec.scheduler import Scheduler

BUILT_IN: dict[str, type[Asha | Adaptive]] = {"asha": Asha, "adaptive": Adaptive}


def schedule_of(epochs: int, scheduler: str | Scheduler, grace: int, *, is_grid: bool) -> Schedule:
    """What the run folder keeps of a scheduler."""
    if isinstance(scheduler, Scheduler):
        name = type(scheduler).__name__
        method = scheduler.method or f"a scheduler of our own, {name}, chose which trials went on"
        return Schedule(epochs, f"class {name}", grace, (), name, method)
    if scheduler == "none":
        return Schedule(epochs, scheduler, grace)
    if scheduler == "adaptive":
        return Adaptive.schedule_of(epochs, grace, is_grid=is_grid)
    return Asha.schedule_of(epochs, grace)


def scheduler_for(
    schedule: Schedule | None, own: object, asha: Callable[[Schedule], Asha] = Asha
) -> Scheduler | None:
    """`own` is the job's `scheduler`, and `asha` is the backend's."""
    if not schedule or not schedule.stops_early:
        return None
    if schedule.scheduler in BUILT_IN:
        return (asha if schedule.scheduler == "asha" else BUILT_IN[schedule.scheduler])(schedule)
    assert isinstance(own, Scheduler)
    return own
