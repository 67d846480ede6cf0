"""The line in which trials wait, with those that share work kept together."""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace

from papertune.search.task import Task
from papertune.spec.spaces.params import trial_id


class WaitingLine:
    """First come, first served, except that a worker goes on with its last trial's relatives.

    Args:
        shares_work: trials of one seed and fold are related if they differ only in these.
    """

    def __init__(self, shares_work: Collection[str]) -> None:
        self._shares_work = shares_work
        self._families: OrderedDict[str, deque[Task]] = OrderedDict()

    def relatives_together(self, tasks: Iterable[Task]) -> list[Task]:
        """In the order that one worker would take them, however many of them have run."""
        families: dict[str, list[Task]] = {}
        for task in tasks:
            families.setdefault(self._family_of(task), []).append(task)
        return [task for family in families.values() for task in family]

    def add(self, task: Task) -> None:
        self._families.setdefault(self._family_of(task), deque()).append(task)

    def take(self, admits: Callable[[Task], bool]) -> Task | None:
        """The first. Its relatives go last, so that another worker gets them only if it is idle."""
        family = next((name for name, tasks in self._families.items() if admits(tasks[0])), None)
        if family is None:
            return None
        self._families.move_to_end(family)
        return self._take_from(family, has_relatives=len(self._families[family]) > 1)

    def drop(self, trial_ids: Collection[str]) -> list[str]:
        """Returns those of them that were waiting."""
        tasks = [task for family in self._families.values() for task in family]
        self._families.clear()
        for task in tasks:
            if task.id not in trial_ids:
                self.add(task)
        return [task.id for task in tasks if task.id in trial_ids]

    def deal(self, owner_of: Callable[[Task], Hashable]) -> None:
        """Let the owners of the trials take turns."""
        counts: Counter[Hashable] = Counter()
        turns = {}
        for family, tasks in self._families.items():
            turns[family] = counts[owner := owner_of(tasks[0])]
            counts[owner] += 1
        self._families = OrderedDict(sorted(self._families.items(), key=lambda f: turns[f[0]]))

    def take_relative(self, task: Task, admits: Callable[[Task], bool]) -> Task | None:
        relatives = self._families.get(family := self._family_of(task))
        if not relatives or not admits(relatives[0]):
            return None
        return self._take_from(family, has_relatives=True)

    def _take_from(self, family: str, *, has_relatives: bool) -> Task:
        task = self._families[family].popleft()
        if not self._families[family]:
            del self._families[family]
        return replace(task, has_relatives=True) if has_relatives else task

    def _family_of(self, task: Task) -> str:
        if not self._shares_work:
            return task.id
        common = {name: v for name, v in task.params.items() if name not in self._shares_work}
        return trial_id(common, *task.slot)
