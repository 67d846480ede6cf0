"""The line in which trials wait, with those that share work kept together."""

from collections import OrderedDict, deque
from collections.abc import Collection, Iterable
from dataclasses import replace

from papertune.search.task import Task
from papertune.spec.spaces.params import trial_id


class WaitingLine:
    """First come, first served, except that a worker goes on with its last trial's relatives.

    Args:
        shares_work: trials are related if they have one seed, and differ only in these parameters.
    """

    def __init__(self, shares_work: Collection[str]) -> None:
        self._shares_work = shares_work
        self._families: OrderedDict[str, deque[Task]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._families)

    def relatives_together(self, tasks: Iterable[Task]) -> list[Task]:
        """In the order that one worker would take them, however many of them have run."""
        families: dict[str, list[Task]] = {}
        for task in tasks:
            families.setdefault(self._family_of(task), []).append(task)
        return [task for family in families.values() for task in family]

    def add(self, task: Task) -> None:
        self._families.setdefault(self._family_of(task), deque()).append(task)

    def take(self) -> Task:
        """The first. Its relatives go last, so that another worker gets them only if it is idle."""
        family = next(iter(self._families))
        self._families.move_to_end(family)
        return self._take_from(family, has_relatives=len(self._families[family]) > 1)

    def take_relative(self, task: Task) -> Task | None:
        family = self._family_of(task)
        return self._take_from(family, has_relatives=True) if family in self._families else None

    def _take_from(self, family: str, *, has_relatives: bool) -> Task:
        task = self._families[family].popleft()
        if not self._families[family]:
            del self._families[family]
        return replace(task, has_relatives=True) if has_relatives else task

    def _family_of(self, task: Task) -> str:
        if not self._shares_work:
            return task.id
        common = {name: v for name, v in task.params.items() if name not in self._shares_work}
        return trial_id(common, task.seed)
