"""Joining a Ray cluster that is already running, as its driver or as one more node."""

import logging
import os
import select
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from papertune.runner.environment import environment
from papertune.runner.machine import this_machine
from papertune.runner.ray.local import QUIET_SWITCHES, free_port, prepare_processes, running_nodes
from papertune.runner.ray.shipping import stage_code
from papertune.runner.scratch import clear_abandoned, end_processes, scratch_folder
from papertune.runner.signals import on_stop_signals
from papertune.spec.errors import InputError
from papertune.spec.flags.resources import thread_variables

_SECONDS_TO_CONNECT = 5


@contextmanager
def joined_cluster(address: str, *, threads: int) -> Iterator[None]:
    """Connect, sending the code along, and disconnect afterwards. The cluster goes on running."""
    if running_nodes():
        raise InputError("this process is already connected to Ray, so it takes no --address")
    if address != "auto":
        _check_reachable(address)
    with scratch_folder() as scratch, environment(QUIET_SWITCHES):
        import ray

        shipped = [str(path) for path in stage_code(scratch / "code")]
        try:
            ray.init(
                address=address,
                logging_level=logging.CRITICAL,
                log_to_driver=False,
                runtime_env={"py_modules": shipped, "env_vars": thread_variables(threads)},
            )
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            ray.shutdown()
            raise InputError(f"--address {address}: cannot join the cluster: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


def serve_as_node(address: str, *, threads: int) -> int:
    """Lend this machine to the cluster until standard input ends; return the exit status.

    Only the processes that it has started are ended, where `ray stop` would end every job's.
    """
    clear_abandoned()
    machine = this_machine()
    with scratch_folder() as scratch:
        command = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block"]
        command += [f"--address={address}", f"--temp-dir={scratch / 'r'}"]
        command += [f"--num-cpus={machine.cpus}", f"--num-gpus={machine.gpus}"]
        command += ["--min-worker-port=0", "--max-worker-port=0"]
        command += [f"--dashboard-agent-listen-port={free_port()}"]
        variables = os.environ | QUIET_SWITCHES | prepare_processes(scratch, threads)
        quiet = subprocess.DEVNULL  # its output advises `ray stop`
        node = subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet)
        try:
            with on_stop_signals(node.terminate):
                while node.poll() is None and not select.select([sys.stdin], [], [], 0.5)[0]:
                    pass
            return node.returncode or 0
        finally:
            end_processes(scratch)
            node.wait()


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "/" in address:
        raise InputError(
            f"--address {address}: expected auto, or HOST:PORT as `ray start --head` prints it. "
            "From a machine outside the cluster, use `ray job submit`"
        )
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except OSError as error:
        cause = error.strerror or "it does not answer"
        raise InputError(f"--address {address}: no Ray cluster is there: {cause}") from None
