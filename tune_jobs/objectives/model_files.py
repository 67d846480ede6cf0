"""A winner's model on disk, without pickle: a description in JSON, and arrays in safetensors."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from data_prep.errors import DataError


def write_model(folder: Path, description: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    (folder / "model.json").write_text(json.dumps(description) + "\n")
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    (folder / "model.safetensors").write_bytes(save(contiguous))


@contextmanager
def reading_model(folder: Path) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The description and the arrays. If the block cannot build its model, they are damaged."""
    try:
        description = json.loads((folder / "model.json").read_text())
        yield description, load((folder / "model.safetensors").read_bytes())
    except DataError:  # about another file, and complete
        raise
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise DataError(
            f"{folder}: the model is damaged ({error}). Delete this folder and run the job again"
        ) from error
