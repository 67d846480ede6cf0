"""What the driver sends to each worker, and how a worker gets ready with it."""

import os
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import ray

from papertune.runner.ray.payload import Payload
from papertune.runner.trial.devices import hide_gpus
from papertune.runner.trial.execute import Work
from papertune.runner.trial.isolation import use_threads
from papertune.runner.workspace import Workspace
from papertune.spec.errors import InputError, TrialError
from papertune.spec.flags.resources import thread_variables
from papertune.spec.secrets import known_secrets
from papertune.store.records import REFUSED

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


@dataclass(frozen=True)
class WorkerSetup:
    """What a worker needs before its first trial.

    Attributes:
        pack: the content of the workspace's files, on a cluster.
        variables: the driver's environment. Ray's `runtime_env` would show it, secrets and all,
            in the dashboard and in Ray's logs.
        hidden_paths: what Ray puts on a worker's import path, where it would shadow other code.
        added_paths: what only the driver has on its own.
        drivers_paths: its whole import path.
        disk_probe: a file in the run folder. A worker that cannot see it does not share that disk.
        drivers_node: Ray's id of it.
    """

    workspace: Workspace
    pack: "ray.ObjectRef[bytes] | None"
    variables: Mapping[str, str]
    hidden_paths: Sequence[str]
    added_paths: Sequence[str]
    drivers_paths: Sequence[str]
    disk_probe: Path
    drivers_node: str

    @classmethod
    def of(cls, workspace: Workspace, disk_probe: Path, *, code_is_shipped: bool) -> "WorkerSetup":
        paths = [str(Path(path).absolute()) for path in sys.path]
        own_paths = [] if code_is_shipped else paths
        folders_from_ray = {str(Path.cwd()), str(Path(sys.argv[0]).resolve().parent)}
        pack = None
        if code_is_shipped or len(ray.nodes()) > 1:
            workspace, content = workspace.for_cluster()
            pack = ray.put(content)
        return cls(
            workspace=workspace,
            pack=pack,
            variables=drivers_variables(),
            hidden_paths=list(folders_from_ray - set(own_paths)),
            added_paths=own_paths,
            drivers_paths=paths,
            disk_probe=disk_probe,
            drivers_node=_this_node(),
        )

    def node_name(self) -> str:
        """On a cluster one host can hold several nodes, so the start of Ray's id is added."""
        host = socket.gethostname()
        return host if self.pack is None else f"{host} ({_this_node()[:8]})"

    def prepare(self) -> TrialError | None:
        """Get a new worker ready. If no trial can run on its node, say why."""
        is_drivers_node = _this_node() == self.drivers_node
        try:
            self.workspace.move_in(is_drivers_node=is_drivers_node, fetch_pack=self._fetch_pack)
        except InputError as error:
            return TrialError(str(error), REFUSED)
        own_place = str if is_drivers_node else self.workspace.own_place
        paths = dict.fromkeys([*sys.path, *self.added_paths])
        sys.path[:] = [own_place(path) for path in paths if path not in self.hidden_paths]
        variables = self.variables if is_drivers_node else self._with_project_on_path()
        adopt_variables(variables, own_place)
        if not ray.get_gpu_ids():
            hide_gpus()
        return None

    def load(self, payload: "ray.ObjectRef[Payload]") -> Work | TrialError:
        """In a worker: the work; or, if the node lacks a library say, why its trials fail."""
        sys.argv = sys.argv[:1]  # loading imports the user's modules, and these flags are Ray's
        with self.workspace.entered(keeps_folders=True):
            try:
                loaded = ray.get(payload)
            except (ray.exceptions.RaySystemError, SystemExit) as error:
                cause = known_secrets().mask(str(error).strip().rpartition("\n")[2])
                message = f"A worker cannot load the objective or the data: {cause}"
                return TrialError(message, "loading")
        loaded.install_script()
        use_threads(loaded.work.threads)
        return replace(loaded.work, workspace=self.workspace)

    def _with_project_on_path(self) -> dict[str, str]:
        """A program would import an editable install from the node's own, older, checkout."""
        in_project = [path for path in self.drivers_paths if self.workspace.own_place(path) != path]
        given = self.variables.get("PYTHONPATH")
        folders = os.pathsep.join([given, *in_project] if given else in_project)
        return {**self.variables, **({"PYTHONPATH": folders} if folders else {})}

    def _fetch_pack(self) -> bytes:
        if self.pack is None:
            raise InputError(
                f"the node {socket.gethostname()} has joined Ray since the job began, and cannot "
                "see the run folder. Run the job with --address"
            )
        return ray.get(self.pack)


def _this_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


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
