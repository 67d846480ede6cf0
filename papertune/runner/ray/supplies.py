"""What each session's trials get from Ray: their resources, and their work on a worker."""

from typing import Any
from weakref import WeakKeyDictionary

import ray

from papertune.runner.ray.payload import Payload
from papertune.runner.session import Session
from papertune.search.task import Task


class Supplies:
    def __init__(self) -> None:
        self._codes: dict[str, int] = {"": 0}
        self._payloads: WeakKeyDictionary[Session, ray.ObjectRef[Payload]] = WeakKeyDictionary()
        self._sent: WeakKeyDictionary[Any, ray.ObjectRef[Payload]] = WeakKeyDictionary()

    def resources_for(self, session: Session, task: Task) -> dict[str, float]:
        """Tune gives a worker only trials that ask for the same resources.

        So each code asks for a few bytes of memory more than the last, and has its own workers.
        """
        mark = self._codes.setdefault(session.work.code, len(self._codes))
        return {"CPU": session.shares.cpus, "GPU": task.reserved_gpus, "memory": mark}

    def send_work(self, session: Session, worker: Any) -> bool:
        """Say whether the worker lacked it, and so must load it before the trial begins."""
        if session not in self._payloads:
            self._payloads[session] = ray.put(Payload.of(session.work))
        payload = self._payloads[session]
        if self._sent.get(worker) is payload:
            return False
        self._sent[worker] = payload
        worker.take_work.remote([payload])
        return True
