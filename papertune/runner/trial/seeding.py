"""Seeding the global generators, so that a trial's result does not depend on its worker's past."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

import numpy as np

_running_seeds: list[int] = []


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
