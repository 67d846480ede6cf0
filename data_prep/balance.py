"""Evening out the classes of a chunk of training examples."""

from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from numpy.typing import NDArray

from data_prep.ragged import Ints

CHUNK = 10_000
"""Examples that are balanced together. Oversampling a whole training set would fill the memory."""

_NEIGHBOURS = 5

Features = NDArray[np.float32]


def balanced(
    features: Features, labels: Ints, method: str, generator: np.random.Generator
) -> tuple[Features, Ints]:
    """The examples, in no useful order, after `method`.

    smote and duplicate bring every class that is present up to the size of the largest.
    downsample cuts the largest to the size of the second.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    if method == "none" or len(classes) < 2:
        return features, labels
    if method == "downsample":
        largest = np.flatnonzero(labels == classes[sizes.argmax()])
        dropped = generator.permutation(largest)[np.sort(sizes)[-2] :]
        return np.delete(features, dropped, axis=0), np.delete(labels, dropped)
    grown = np.empty((len(classes), sizes.max(), features.shape[1]), np.float32)
    for block, label in zip(grown, classes, strict=True):
        own = features[labels == label]
        block[: len(own)], lacking = own, len(block) - len(own)
        if method == "smote" and len(own) > 1 and lacking:
            block[len(own) :] = _synthetic(own, lacking, generator)
        else:
            block[len(own) :] = own[generator.integers(len(own), size=lacking)]
    return grown.reshape(-1, features.shape[1]), np.repeat(classes, sizes.max())


def _synthetic(own: Features, count: int, generator: np.random.Generator) -> Any:
    """New examples of one class. Each class is taken alone, as a small one has fewer neighbours."""
    smote = SMOTE(
        sampling_strategy={1: len(own) + count},
        k_neighbors=min(_NEIGHBOURS, len(own) - 1),
        random_state=int(generator.integers(2**32)),
    )
    # imbalanced-learn insists on a second class, so a first row stands for one.
    examples, _ = smote.fit_resample(np.vstack([own[:1], own]), [0] + [1] * len(own))
    return examples[-count:]
