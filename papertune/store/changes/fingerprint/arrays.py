"""The content of arrays, tables and tensors, whatever their layout in memory."""

import hashlib
import sys
from typing import Any

import numpy as np

_CHUNK = 1 << 18  # elements


def array_content(value: Any) -> list[Any] | None:
    """Simpler values that stand for one of numpy, pandas, scipy or torch; None for any other."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}
    if "numpy.MaskedArray" in kinds:
        return [value.filled(), np.ma.getmaskarray(value)]
    if isinstance(value, np.ndarray | np.generic):
        return _numpy_content(np.asarray(value))
    if "numpy.NpzFile" in kinds:
        return [dict(value)]
    if "torch.Tensor" in kinds:
        tensor = value.detach().cpu()
        if tensor.layout != sys.modules["torch"].strided:
            tensor = tensor.to_sparse_coo().coalesce()
            return [list(tensor.shape), tensor.indices(), tensor.values()]
        is_short = str(tensor.dtype).startswith(("torch.bfloat", "torch.float8"))  # not in numpy
        return [str(value.dtype), (tensor.float() if is_short else tensor).numpy(force=True)]
    if "pandas.DataFrame" in kinds:
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if "pandas.Series" in kinds:
        return [value.name, value.index, value.array]
    if "pandas.Index" in kinds:
        return [list(value.names), value.to_numpy()]
    if "pandas.Categorical" in kinds:
        return [value.categories, value.codes, value.ordered]
    if "pandas.ExtensionArray" in kinds:
        zone = getattr(value, "tz", None)
        return [str(zone), np.asarray(value.tz_convert(None))] if zone else [np.asarray(value)]
    if kinds & {"scipy.sparray", "scipy.spmatrix"}:
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        return [rows.shape, rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)]
    return None


def _numpy_content(array: np.ndarray) -> list[Any]:
    if array.dtype.names:
        return [{name: array[name] for name in array.dtype.names}]
    if array.dtype.hasobject:
        return [array.shape, array.ravel().tolist()]
    content, flat = hashlib.sha256(), array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, _CHUNK):
        content.update(flat[start : start + _CHUNK].tobytes())
    return [f"{array.dtype.str} {array.shape} {content.hexdigest()}"]
