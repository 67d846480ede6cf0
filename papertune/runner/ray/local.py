"""Starting a private Ray on this machine, which talks to loopback and nothing else."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from papertune.runner.environment import environment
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
RAY_SWITCHES = QUIET_SWITCHES | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# What a trial has started ends with its worker.
_CLEAN_UP = {"RAY_process_group_cleanup_enabled": "1"}
# Tune cannot use the workers that Ray would start ahead, since it asks for variables of its own.
_NO_SPARE_WORKERS = {"RAY_prestart_worker_first_driver": "0", "RAY_enable_worker_prestart": "0"}
_NO_METRICS = {"RAY_enable_metrics_collection": "0", "RAY_task_events_report_interval_ms": "0"}


@dataclass(frozen=True)
class Dashboard:
    """Where the dashboard is, and how to get its token."""

    url: str
    token_hint: str


def running_nodes() -> list[Node]:
    """The nodes of the Ray that this process is connected to; none if it is not."""
    ray = sys.modules.get("ray")
    nodes = ray.nodes() if ray and ray.is_initialized() else []
    resources = [node["Resources"] for node in nodes if node["Alive"]]
    return [Node(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in resources]


@contextmanager
def local_ray(
    machine: Node, scratch: Path, *, threads: int, dashboard: bool
) -> Iterator[Dashboard | None]:
    """Start Ray, and end its processes afterwards. A Ray that is running is used as it is."""
    if running_nodes():
        yield None
        return
    token, token_hint = _token(scratch)
    with environment(RAY_SWITCHES | token), switches_after_import():
        import ray

        # Ray's head asks cloud metadata services which cloud it is on, whatever the switches
        # say, unless its home holds this file. So Ray's own processes get a private home.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
        real_home = {"HOME": str(Path.home())}
        private_home = {"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase()}
        # SPT_NOENV keeps a process that renames itself from overwriting its environment.
        marked = {MARKER: str(scratch), "SPT_NOENV": "1"}
        try:
            with (
                environment(private_home | marked | thread_variables(threads)),
                environment(_CLEAN_UP | _NO_SPARE_WORKERS | ({} if dashboard else _NO_METRICS)),
                _starting_processes(dashboard=dashboard),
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


def _token(private: Path) -> tuple[dict[str, str], str]:
    """Variables that show Ray the user's token despite its private home, and how to see it."""
    if os.environ.get("RAY_AUTH_TOKEN"):
        return {}, "echo $RAY_AUTH_TOKEN"
    if named := os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return {}, f"cat {named}"
    for path in (Path.home() / ".ray" / "auth_token", private / "auth_token"):
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            if not path.exists() or not path.read_text().strip():
                path.touch(mode=0o600)
                path.write_text(secrets.token_hex(32))
            break
    return {"RAY_AUTH_TOKEN_PATH": str(path)}, f"cat {path}"
