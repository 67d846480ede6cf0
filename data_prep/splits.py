"""Dividing examples for cross-validation."""

import numpy as np
from numpy.typing import NDArray


def shuffled_folds(examples: int, folds: int, generator: np.random.Generator) -> NDArray[np.int64]:
    """Each example's fold. Every example has one, and the sizes differ by at most one."""
    return generator.permutation(examples) % folds
