"""Starting a private Ray on this machine. Unless others are to join it, it keeps to loopback."""

import logging
import os
import secrets
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from papertune.runner.environment import environment
from papertune.runner.machine import is_in_allocation
from papertune.runner.scratch import MARKER
from papertune.spec.flags.resources import Node, thread_variables

# Ray reads these as it is imported.
QUIET_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it would take SIGTERM for a crash
    "RAY_DEDUP_LOGS_SKIP_REGEX": "A worker died or was killed",  # the session says so itself
}
# One node, with every port on loopback, and no probe of a public address to learn its own.
_SEVERAL_NODES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
RAY_SWITCHES = QUIET_SWITCHES | {_SEVERAL_NODES: "0"}
# What a trial has started ends with its worker.
_CLEAN_UP = {"RAY_process_group_cleanup_enabled": "1"}
# Tune cannot use the workers that Ray would start ahead, since it asks for variables of its own.
_NO_SPARE_WORKERS = {"RAY_prestart_worker_first_driver": "0", "RAY_enable_worker_prestart": "0"}
_NO_METRICS = {"RAY_enable_metrics_collection": "0", "RAY_task_events_report_interval_ms": "0"}
_ANY_METRICS_PORTS = {"DASHBOARD_METRIC_PORT": "0", "AUTOSCALER_METRIC_PORT": "0"}


@dataclass(frozen=True)
class Dashboard:
    """Where the dashboard is, and how to get its token."""

    url: str
    token_hint: str

    def __str__(self) -> str:
        return f"Ray dashboard: {self.url}  (token: {self.token_hint})"


def running_nodes() -> list[Node]:
    """The nodes of the Ray that this process is connected to; none if it is not."""
    ray = sys.modules.get("ray")
    nodes = ray.nodes() if ray and ray.is_initialized() else []
    resources = [node["Resources"] for node in nodes if node["Alive"]]
    return [Node(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in resources]


def is_kept_to_one_node() -> bool:
    """By the user's own switch, which papertune never overrides."""
    return os.environ.get(_SEVERAL_NODES, "1").lower() not in ("1", "true")


@contextmanager
def local_ray(
    machine: Node, scratch: Path, *, threads: int, dashboard: bool, is_head: bool = False
) -> Iterator[Dashboard | None]:
    """Start Ray, and end its processes afterwards. A Ray that is running is used as it is.

    Args:
        is_head: other nodes are to join it, so it listens on the network.
    """
    if running_nodes():
        yield None
        return
    token, token_hint = _token(scratch)
    with (
        environment((QUIET_SWITCHES if is_head else RAY_SWITCHES) | token),
        nullcontext() if is_head else switches_after_import(),
    ):
        import ray

        real_home = {"HOME": str(Path.home())}
        try:
            with (
                environment(
                    prepare_processes(scratch, threads) | ({} if dashboard else _NO_METRICS)
                ),
                _starting_processes(dashboard=dashboard),
                _on_free_ports() if is_in_allocation() else nullcontext(),
            ):
                context = ray.init(
                    address="local",
                    num_cpus=machine.cpus,
                    num_gpus=machine.gpus,
                    include_dashboard=dashboard,
                    dashboard_host="127.0.0.1",
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    runtime_env={"env_vars": real_home},
                    _temp_dir=str(scratch / "r"),  # Ray opens this one to all users
                )
            url = context.dashboard_url if dashboard else None
            yield Dashboard(f"http://{url}", token_hint) if url else None
        finally:
            ray.shutdown()


def prepare_processes(scratch: Path, threads: int) -> dict[str, str]:
    """The variables to start a node's processes with."""
    # Ray's head asks cloud metadata services which cloud it is on, whatever the switches
    # say, unless its home holds this file. So Ray's own processes get a private home.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    private_home = {"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase()}
    # SPT_NOENV keeps a process that renames itself from overwriting its environment.
    marked = {MARKER: str(scratch), "SPT_NOENV": "1"}
    return private_home | marked | thread_variables(threads) | _CLEAN_UP | _NO_SPARE_WORKERS


def free_port() -> int:
    """For a node's agent. Given 0 it picks one, and the raylet dies if that takes it 15 s."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def way_to_join() -> tuple[str, str]:
    """The address and the token of the Ray that `local_ray` has started."""
    import ray

    token = os.environ.get("RAY_AUTH_TOKEN") or Path(os.environ["RAY_AUTH_TOKEN_PATH"]).read_text()
    return ray.get_runtime_context().gcs_address, token.strip()


@contextmanager
def no_second_ray() -> Iterator[None]:
    """Once Ray is shut down, any call to it starts another, with its own outside contacts.

    Tune makes such calls when it has lost its Ray. If its thread never ends, neither does this.
    """
    import ray

    start = ray.init

    def refuse_to_start(*arguments: Any, **keywords: Any) -> Any:
        if not ray.is_initialized():
            raise ConnectionError("this process has lost its Ray, and cannot start another")
        return start(*arguments, **keywords)

    with patch.object(ray, "init", refuse_to_start):
        yield


def switches_after_import() -> AbstractContextManager[object]:
    """A script for Tune has imported Ray before papertune could set the switches."""
    return patch.multiple(
        "ray._private.ray_constants",
        ENABLE_RAY_CLUSTER=False,
        RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,
        RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True,
    )


@contextmanager
def _starting_processes(*, dashboard: bool) -> Iterator[None]:
    """Keep signals to the job's process group, as from `timeout`, away from Ray's processes.

    A raylet that ends first makes Ray exit this process at once, with no message and status 1.
    Services that would idle are left out, since each loads Ray: the log monitor serves only
    `log_to_driver`, and on one machine the autoscaler and the API server only the dashboard.
    """
    from ray._private import node, services

    idle = ["start_log_monitor", *([] if dashboard else ["start_monitor", "start_api_server"])]
    skipped: dict[str, Any] = dict.fromkeys(idle, lambda *_, **__: None)
    with (
        patch.object(services, "ConsolePopen", partial(services.ConsolePopen, process_group=0)),
        patch.multiple(node.Node, **skipped),
    ):
        yield


@contextmanager
def _on_free_ports() -> Iterator[None]:
    """These have fixed numbers, which another job on the node may hold. Ray picks the others."""
    from ray._private import parameter

    any_port = partial(parameter.RayParams, dashboard_agent_listen_port=free_port())
    with environment(_ANY_METRICS_PORTS), patch.object(parameter, "RayParams", any_port):
        yield


def _token(private: Path) -> tuple[dict[str, str], str]:
    """Variables that show Ray the user's token despite its private home, and how to see it.

    A SLURM job has a token of its own, unless the user names one.
    """
    if os.environ.get("RAY_AUTH_TOKEN"):
        return {}, "echo $RAY_AUTH_TOKEN"
    if named := os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return {}, f"cat {named}"
    folders = [private] if is_in_allocation() else [Path.home() / ".ray", private]
    for path in (folder / "auth_token" for folder in folders):
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            if not path.exists() or not path.read_text().strip():
                path.touch(mode=0o600)
                path.write_text(secrets.token_hex(32))
            break
    return {"RAY_AUTH_TOKEN_PATH": str(path)}, f"cat {path}"
