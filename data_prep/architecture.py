"""Reading a network written as a list of layers, each with a `layer_size` and an `activation`."""

import ast
import re
from pathlib import Path

from data_prep.errors import DataError
from data_prep.text import raw_lines

_LONGEST = 10_000
_FORM = '[{"layer_size": 900, "activation": "none"}, {"layer_size": 300, "activation": "relu"}, …]'


def read_architecture(given: str) -> tuple[str, str]:
    """The hidden layers' sizes and activations, as "300-100" and "relu" or "relu-tanh".

    `given` is the list, in JSON or Python, or a file that holds it. Its first and last layers are
    the input and the output, whose sizes follow the data.
    """
    source, text = "--architecture", given
    if "{" not in given:
        source, text = given, "".join(line for _, line in raw_lines(Path(given), _LONGEST))
    if len(text) > _LONGEST:
        raise DataError(f"{source}: longer than {_LONGEST:,} characters")
    try:
        layers = ast.literal_eval(re.sub(r"^\s*\w+\s*=", "", text).strip())
        hidden = [(layer["layer_size"], layer["activation"].lower()) for layer in layers][1:-1]
    except SyntaxError as error:
        raise DataError.at(source, error.lineno or 1, f"{error.msg}; expected {_FORM}") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, MemoryError):
        raise DataError(f"{source}: expected a list of layers, as in {_FORM}") from None
    if not hidden:
        raise DataError(f"{source}: needs an input layer, a hidden one and an output layer")
    names = [re.sub(r"leaky[- ]?relu", "leaky_relu", name) for _, name in hidden]
    sizes = "-".join(str(size) for size, _ in hidden)
    return sizes, "-".join(names if len(set(names)) > 1 else names[:1])
