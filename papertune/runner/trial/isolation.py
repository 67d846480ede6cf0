"""Starting each trial clean: with seeded generators, and without the last one's changes.

Modules stay imported, and what they cache stays cached: that is why workers are reused.
"""

import os
import random
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from papertune.runner.environment import restoring_environment
from papertune.runner.trial.torch_switches import restoring_torch_switches
from papertune.spec.flags.resources import thread_variables
from papertune.store.changes.fingerprint import is_users_file

_running_seeds: list[int] = []


@contextmanager
def isolated() -> Iterator[None]:
    """The objective also sees a command line without flags, since those are the job's."""
    with ExitStack() as undo:
        undo.callback(os.chdir, Path.cwd())
        undo.enter_context(restoring_environment())
        undo.callback(os.umask, umask := os.umask(0o077))
        os.umask(umask)
        for name in ("argv", "stdin", "stdout", "stderr", "breakpointhook"):
            undo.callback(setattr, sys, name, getattr(sys, name))
        undo.enter_context(warnings.catch_warnings())
        undo.enter_context(np.errstate())
        undo.enter_context(_restoring_thread_counts())
        undo.enter_context(restoring_torch_switches())
        sys.argv = [getattr(sys.modules["__main__"], "__file__", "objective")]
        yield


def use_threads(count: int) -> None:
    """From now on, in a worker that Ray started with another run's number."""
    if os.environ.get("OMP_NUM_THREADS") != str(count):
        os.environ.update(thread_variables(count))
        ThreadpoolController().limit(limits=count)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(count)


def runs_users_code(threads: set[threading.Thread]) -> bool:
    """Whether any of these is inside the user's own code. Libraries keep idle threads; let them."""
    frames = sys._current_frames()
    running = [frames[thread.ident] for thread in threads if thread.ident in frames]
    stacks = (frame for top in running for frame, _ in traceback.walk_stack(top))
    return any(is_users_file(frame.f_code.co_filename) for frame in stacks)


@contextmanager
def _restoring_thread_counts() -> Iterator[None]:
    """A library that the trial itself loads goes back to the count that it started with."""
    counts = {pool.filepath: pool.num_threads for pool in _thread_pools(len(sys.modules))}
    initial = os.environ.get("OMP_NUM_THREADS", "")
    default = int(initial) if initial.isdecimal() else None
    try:
        yield
    finally:
        for pool in _thread_pools(len(sys.modules)):
            count = counts.get(pool.filepath, default)
            if count and pool.num_threads != count:
                pool.set_num_threads(count)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> list[Any]:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return list(ThreadpoolController().lib_controllers)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Python's, numpy's and torch's generators; torch's also if the objective imports it."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _running_seeds.append(seed)
    if torch := sys.modules.get("torch"):
        _seed_torch(torch)
    else:
        _seed_torch_once_imported()
    try:
        yield
    finally:
        _running_seeds.pop()


@cache
def _seed_torch_once_imported() -> None:
    import wrapt

    wrapt.register_post_import_hook(_seed_torch, "torch")


def _seed_torch(torch: ModuleType) -> None:
    if _running_seeds:
        torch.manual_seed(_running_seeds[-1])
