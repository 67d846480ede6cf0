"""The scores of the role models. Each is computed from counts that add up over sentences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def role_counts(true: NDArray[np.bool_], decoded: NDArray[np.bool_]) -> Floats:
    """Per sentence: the share of wrong pairs, whether any is wrong, and 1.

    Both arrays are (sentences, nouns, verbs, roles). A (noun, verb) pair counts if its noun
    and its verb both occur in the true labels, and is wrong if any of its roles is.
    """
    # numpy reduces quickly over leading axes, and slowly over short trailing ones.
    true, decoded = np.ascontiguousarray(true.T), np.ascontiguousarray(decoded.T)
    has_role = np.asarray(true.any(axis=0))  # (verbs, nouns, sentences)
    counted = has_role.any(axis=0, keepdims=True) & has_role.any(axis=1, keepdims=True)
    wrong = ((true != decoded).any(axis=0) & counted).sum(axis=(0, 1))
    pairs = np.maximum(counted.sum(axis=(0, 1)), 1)
    return np.stack([wrong / pairs, wrong > 0, np.ones(wrong.shape)], axis=-1)


def role_errors(counts: Floats) -> dict[str, float]:
    """From `role_counts` summed over sentences."""
    meaning, sentence, sentences = counts
    return {"meaning_error": meaning / sentences, "sentence_error": sentence / sentences}


def confusion_counts(true: NDArray[Any], decoded: NDArray[Any], classes: int) -> Floats:
    """Per token, a flattened confusion matrix that holds that token alone."""
    counts: Floats = np.eye(classes**2)[true * classes + decoded]
    return counts
