"""Array aliases shared by the models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]

PAD = -1
"""Fills each row of a (sequences, steps) array after the sequence has ended."""
