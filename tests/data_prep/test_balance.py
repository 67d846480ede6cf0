import numpy as np
import pytest

from data_prep.architecture import read_architecture
from data_prep.balance import balanced
from data_prep.errors import DataError

LABELS = np.repeat([0, 1, 3, 4], [40, 10, 2, 1])
FEATURES = np.random.default_rng(0).random((len(LABELS), 3), np.float32) + LABELS[:, None]
FEATURES = FEATURES.astype(np.float32)


def rows_of(features):
    return set(map(tuple, features.tolist()))


@pytest.mark.parametrize(
    ("method", "sizes", "distinct"),
    [
        ("none", [40, 10, 0, 2, 1], 53),
        ("smote", [40, 40, 0, 40, 40], 121),
        ("duplicate", [40, 40, 0, 40, 40], 53),
        ("downsample", [10, 10, 0, 2, 1], 23),
    ],
)
def test_each_method_gives_its_class_sizes(method, sizes, distinct):
    features, labels = balanced(FEATURES, LABELS, method, np.random.default_rng(0))
    assert np.bincount(labels).tolist() == sizes
    assert len(rows_of(features)) == distinct
    assert (features.astype(int) == labels[:, None]).all()


def test_smote_keeps_the_examples_and_interpolates_between_them():
    features, labels = balanced(FEATURES, LABELS, "smote", np.random.default_rng(0))
    assert rows_of(FEATURES) <= rows_of(features)
    start, end = FEATURES[LABELS == 3]
    shares = (features[labels == 3] - start) / (end - start)
    assert np.ptp(shares, axis=1).max() < 1e-3
    assert shares.min() >= 0
    assert shares.max() <= 1


def test_an_architecture_is_read_as_the_text_writes_it(tmp_path):
    layers = [(900, "none"), (300, "relu"), (100, "ReLU"), (10, "sigmoid")]
    listed = str([{"layer_size": size, "activation": name} for size, name in layers])
    (path := tmp_path / "layers.py").write_text(f"nn_architecture = {listed}\n", "utf-16")
    assert read_architecture(listed) == read_architecture(str(path)) == ("300-100", "relu")
    assert read_architecture(listed.replace("ReLU", "leaky relu"))[1] == "relu-leaky_relu"
    for bad in (listed[:-1], "[{'size': 3}]", "[{}, __import__('os')]"):
        with pytest.raises(DataError, match="layer_size"):
            read_architecture(bad)
