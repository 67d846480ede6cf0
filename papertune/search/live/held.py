"""The folds that wait for the verdict on their configuration's earlier ones."""

from collections.abc import Container, Sequence

from papertune.search.configuration import Configuration
from papertune.search.schedulers.folds import FIRST_FOLDS
from papertune.search.task import Task
from papertune.spec.spaces.params import trial_id


class HeldFolds:
    """
    Args:
        drops: whether the run drops configurations at all. If not, no fold waits.
    """

    def __init__(self, drops: bool) -> None:
        self._drops = drops
        self._tasks: dict[str, Task] = {}

    def __bool__(self) -> bool:
        return bool(self._tasks)

    def awaits_verdict(self, task: Task) -> bool:
        is_late = (task.slot.fold or 0) >= FIRST_FOLDS
        return self._drops and task.purpose == "search" and is_late

    def add(self, task: Task) -> None:
        self._tasks[task.id] = task

    def discard(self, key: str) -> None:
        self._tasks.pop(key, None)

    def ids_of(self, config: Configuration) -> list[str]:
        missing = (trial_id(config.params, *slot) for slot in config.missing)
        return [key for key in missing if key in self._tasks]

    def first_among(self, promised: Sequence[Container[str]]) -> Task | None:
        held = self._tasks.values()
        return next((task for task in held if any(task.id in ids for ids in promised)), None)

    def release_next(self, config: Configuration) -> list[Task]:
        """Its next fold, which runs on every seed before the next verdict."""
        held = [self._tasks[key] for key in self.ids_of(config)]
        return [self._tasks.pop(task.id) for task in held if task.slot.fold == held[0].slot.fold]
