"""Dividing examples into folds, parts and batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

TRAIN, VALIDATION, TEST = range(3)


def shuffled_folds(examples: int, folds: int, generator: np.random.Generator) -> NDArray[np.int64]:
    """Each example's fold. Every example has one, and the sizes differ by at most one."""
    return generator.permutation(examples) % folds


def stratified_parts(labels: NDArray[Any], shares: Sequence[int]) -> NDArray[np.int8]:
    """Each example's part, dealt class by class after a seeded shuffle, in the ratio `shares`."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    parts = np.empty(len(labels), np.int8)
    parts[order] = np.resize(np.repeat(np.arange(len(shares)), shares), len(labels))
    return parts


def grouped_parts(groups: NDArray[Any], shares: Sequence[int]) -> NDArray[np.int8]:
    """Each example's part, with no group in two: each goes to the part that lacks most.

    Groups are dealt from the largest, so the sizes come close to the ratio `shares`.
    """
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    filled, parts = np.zeros(len(shares)), np.empty(len(sizes), np.int8)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        parts[group] = part = np.argmin(filled / shares)
        filled[part] += sizes[group]
    return parts[group_of]


def sample(examples: int, limit: int | None) -> NDArray[np.int64]:
    """The rows of a seeded sample, in order; all of them if there is no limit or it is above."""
    return np.sort(np.random.default_rng(0).permutation(examples)[:limit])


def batches(
    rows: NDArray[np.int64], size: int, shuffling: np.random.Generator | None = None
) -> Iterator[NDArray[np.int64]]:
    """The rows in batches of at most `size`, which differ by at most one row."""
    order = shuffling.permutation(rows) if shuffling else rows
    return iter(np.array_split(order, -(-len(rows) // size)) if len(rows) else [])
