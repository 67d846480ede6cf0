"""The driver's environment variables, for the trials on every node.

They travel through the object store. Ray's `runtime_env` would show them, secrets and all, in the
dashboard and in Ray's logs.
"""

import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from papertune.spec.flags.resources import thread_variables

# These describe a machine, a login on it, or its place in the cluster. Each node keeps its own.
_OF_A_NODE = (
    *("*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "CUDA_MPS_*", "*_SOCKET_IFNAME"),
    *("RAY_*", "_RAY_*", "TUNE_*", "PAPERTUNE_SCRATCH", "SPT_NOENV"),
    *("SLURM*", "PBS_*", "LSB_*", "PMI*", "OMPI_COMM_*", "KUBERNETES_*"),
    *("HOST", "HOSTNAME", "HOME", "USER", "LOGNAME", "PWD", "OLDPWD", "SHLVL", "_"),
    *("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "SSH_*", "DISPLAY", "DBUS_*", "KRB5CCNAME"),
    *thread_variables(1),
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")


def drivers_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not any(fnmatchcase(name, pattern) for pattern in _OF_A_NODE)
    }


def adopt_variables(variables: Mapping[str, str], own_place: Callable[[str], str]) -> None:
    """In a search path the node's folders follow the driver's, which it may lack.

    Args:
        own_place: gives the place on this node of one of the driver's folders.
    """
    for name, value in variables.items():
        if name in _SEARCH_PATHS:
            folders = list(map(own_place, value.split(os.pathsep)))
            folders += filter(None, os.environ.get(name, "").split(os.pathsep))
            value = os.pathsep.join(dict.fromkeys(folders))
        os.environ[name] = value
