"""The content of arrays, tables and tensors, whatever their layout in memory."""

import hashlib
import sys
from typing import Any

import numpy as np

_CHUNK = 1 << 18  # elements


def array_content(value: Any) -> list[Any] | None:
    """Simpler values that stand for one of numpy, pandas, scipy or torch; None for any other."""
    if type(value) is np.ndarray:
        return _numpy_content(value)
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        return [value.filled(), np.ma.getmaskarray(value)]
    if isinstance(value, np.ndarray | np.generic):
        return _numpy_content(np.asarray(value))
    if isinstance(value, np.lib.npyio.NpzFile):
        return [dict(value)]
    if _is_instance(value, "torch", "Tensor"):
        tensor = value.detach().cpu()
        if tensor.layout != sys.modules["torch"].strided:
            tensor = tensor.to_sparse_coo().coalesce()
            return [list(tensor.shape), tensor.indices(), tensor.values()]
        if str(tensor.dtype).startswith(("torch.bfloat", "torch.float8")):  # numpy has neither
            tensor = tensor.float()
        return [str(value.dtype), tensor.numpy(force=True)]
    if _is_instance(value, "pandas", "DataFrame"):
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if _is_instance(value, "pandas", "Series"):
        return [value.name, value.index, value.array]
    if _is_instance(value, "pandas", "Index"):
        return [list(value.names), value.to_numpy()]
    if _is_instance(value, "pandas", "Categorical"):
        return [value.categories, value.codes, value.ordered]
    if _is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        if getattr(value, "tz", None):
            return [str(value.tz), np.asarray(value.tz_convert(None))]
        return [np.asarray(value)]
    if _is_instance(value, "scipy.sparse", "sparray") or _is_instance(
        value, "scipy.sparse", "spmatrix"
    ):
        rows = value.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return [rows.shape, rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)]
    return None


def _numpy_content(array: np.ndarray) -> list[Any]:
    if array.dtype.names:
        return [{name: array[name] for name in array.dtype.names}]
    if array.dtype.hasobject:
        return [array.shape, array.ravel().tolist()]
    content = hashlib.sha256()
    if array.flags.c_contiguous:
        content.update(array.reshape(-1).view(np.uint8).data)
    else:
        for start in range(0, array.size, _CHUNK):
            content.update(array.flat[start : start + _CHUNK].tobytes())
    return [f"{array.dtype.str} {array.shape} {content.hexdigest()}"]


def _is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
