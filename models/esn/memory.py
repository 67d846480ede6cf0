"""Large arrays in memory that an earlier one has used.

Fresh memory costs a page fault wherever it is first touched, which is a tenth of a trial's time.
"""

import math
import weakref

import numpy as np
from cachetools import LRUCache

from models.arrays import Floats

_spare: LRUCache[int, Floats] = LRUCache(128 * 2**20, getsizeof=lambda memory: memory.nbytes)


def recycled(*shape: int) -> Floats:
    """As `np.empty`. Its memory is handed out again once it and all its views are gone."""
    size = math.prod(shape)
    if (memory := _spare.pop(size, None)) is None:
        memory = np.empty(size)
    owner = np.asarray(memory.data)  # unlike a view of `memory`, this is the base of its own views
    if 0 < memory.nbytes <= _spare.maxsize:
        weakref.finalize(owner, _spare.__setitem__, size, memory)
    return owner.reshape(shape)
