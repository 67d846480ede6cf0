"""What Tune's private parts must do otherwise here, and why it has lost a worker."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray.air.execution._internal.actor_manager import RayActorManager
from ray.air.execution.resources.request import ResourceRequest
from ray.exceptions import RayActorError, RayTaskError
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.registry import get_trainable_cls
from ray.tune.utils.object_cache import _ObjectCache

from papertune.spec.secrets import known_secrets

_LOW_ON_MEMORY = "running low on memory"
_WORKERS_OWN_ERROR = "could not run the trial"  # of a death, Ray knows no more than the session


class _IdleWorkers(_ObjectCache):
    """A worker that has come free waits for one of Tune's steps, in which its next trial may come.

    Tune would end it at once, if all the other trials asked for other resources.
    """

    _has_newcomer = False

    def cache_object(self, key: Any, obj: Any) -> bool:
        self._cached_objects[key].append(obj)
        self._num_cached_objects += 1
        self._has_newcomer = True
        return True

    def flush_cached_objects(self, force_all: bool = False) -> Generator[Any, None, None]:
        had_newcomer, self._has_newcomer = self._has_newcomer, False
        if force_all or not had_newcomer:
            yield from super().flush_cached_objects(force_all)


@contextmanager
def patched_tune() -> Iterator[None]:
    """Tune knows two ways for a step to fail, and any other ends all its trials.

    A kill by Ray's memory monitor is such another. It is passed on as the death of that worker.
    The other patches save time on each trial.
    """
    handle = RayActorManager._actor_task_failed

    def handle_any(manager: Any, tracked_actor_task: Any, exception: Exception) -> None:
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=str(exception))
        handle(manager, tracked_actor_task, exception)

    with (
        patch.object(RayActorManager, "_actor_task_failed", handle_any),
        patch("ray.tune.execution.tune_controller._ObjectCache", _IdleWorkers),
        # The run folder is the record, so Tune need neither save its trials nor analyse them.
        patch.object(TuneController, "checkpoint", lambda *_, **__: None),
        patch("ray.tune.tune.ExperimentAnalysis", lambda **_: None),
        # It would unpickle the workers' class for each trial, and declare it to Ray anew.
        patch("ray.tune.experiment.trial.get_trainable_cls", cache(get_trainable_cls)),
        # Some twenty comparisons a trial go through `inspect`. The cached hashes say the same.
        patch.object(ResourceRequest, "__eq__", lambda one, other: hash(one) == hash(other)),
    ):
        yield


def cause_of_loss(trial: TuneTrial) -> tuple[str, bool]:
    """Why Tune has ended the trial, and whether it was for want of memory.

    Ray's own account of that lists the commands of the node's other processes, so it is left out.
    """
    # Tune's own get_error looks where this file would be copied to later.
    account = Path(trial.error_file).read_text(errors="replace") if trial.error_file else ""
    if _LOW_ON_MEMORY not in account:
        return known_secrets().mask(account) if _WORKERS_OWN_ERROR in account else "", False
    cause = (
        "Ray's memory monitor killed its worker: the node was running out of memory. "
        "If trials fit one at a time, lower --concurrency."
    )
    return cause, True
