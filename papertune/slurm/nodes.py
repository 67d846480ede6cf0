"""One Ray over all the nodes of an allocation. This process holds its head."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from papertune.console import make_console
from papertune.runner.machine import is_one_task, this_machine
from papertune.runner.ray.local import is_kept_to_one_node, local_ray, running_nodes, way_to_join
from papertune.runner.scratch import end_processes, scratch_folder
from papertune.slurm.client import OWN_PROGRAM, call, without_allocation
from papertune.slurm.stretches import noting_lost_ray
from papertune.spec.errors import InputError

_SECONDS_TO_JOIN = 300
_SECONDS_TO_LEAVE = 5


@contextmanager
def ray_across_nodes(*, threads: int, dashboard: bool) -> Iterator[None]:
    """Starts nothing outside an allocation, in one of a single node, or if Ray is running.

    Raises:
        InputError: the shell holds an allocation that this machine is no part of.
        ConnectionError: the head has not started, or a node has not joined.
    """
    others = [] if running_nodes() else other_nodes()
    if others and (obstacle := _obstacle()):
        make_console().print(f"Only this node of the allocation is used, since {obstacle}.")
        others = []
    with noting_lost_ray(), ExitStack() as held:
        if others:
            scratch = held.enter_context(scratch_folder())
            held.callback(end_processes, scratch)
            head = local_ray(
                this_machine(), scratch, threads=threads, dashboard=dashboard, is_head=True
            )
            try:
                page = held.enter_context(head)
            except Exception as error:  # Ray raises no narrower kind
                raise ConnectionError(f"Ray could not start: {error}") from None
            if page:
                make_console().print(str(page))
            steps = held.enter_context(node_steps(others, *way_to_join(), threads))
            _wait_for(steps)
        yield


def other_nodes() -> list[str]:
    """SLURM's names of those that this process may use beside its own."""
    listed, own = os.environ.get("SLURM_JOB_NODELIST"), os.environ.get("SLURMD_NODENAME")
    if not listed or listed == own or is_one_task():
        return []
    if not shutil.which("srun"):
        return [listed] if own else []
    pairs = call("sinfo", "--all", "--noheader", "--Node", f"--nodes={listed}", "--format=%N %n")
    hosts = dict(map(str.split, pairs.splitlines()))
    here = socket.gethostname().partition(".")[0]
    own = own or next((name for name, host in hosts.items() if host.split(".")[0] == here), None)
    if own is None:  # in salloc's shell
        raise InputError(
            f"this shell holds SLURM job {os.environ['SLURM_JOB_ID']} on {listed}, but runs on "
            f"{here}. Put `srun --nodes=1 --ntasks=1` before the command, or give --slurm"
        )
    return [name for name in hosts if name != own]


@contextmanager
def node_steps(
    nodes: list[str], address: str, token: str, threads: int
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """A step on each node, with the job's whole share there. Each ends when its input does."""
    steps = {}
    srun = ["srun", f"--jobid={os.environ['SLURM_JOB_ID']}", "--nodes=1", "--ntasks=1"]
    srun += ["--whole", "--overlap", "--mpi=none", "--export=ALL"]
    try:
        for node in nodes:
            steps[node] = subprocess.Popen(
                [*srun, f"--nodelist={node}", *OWN_PROGRAM, "node", address, str(threads)],
                stdin=subprocess.PIPE,
                env=without_allocation() | {"RAY_AUTH_TOKEN": token},
                process_group=0,  # Ctrl-C is for the run, which ends the steps in its time
            )
        yield steps
    finally:
        for step in steps.values():
            assert step.stdin
            step.stdin.close()
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        for step in steps.values():
            try:
                step.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                step.terminate()


def _obstacle() -> str:
    if is_kept_to_one_node():
        return "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER keeps Ray to one"
    return "" if shutil.which("srun") else "srun is not found"


def _wait_for(steps: Mapping[str, subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + _SECONDS_TO_JOIN
    while (joined := len(running_nodes()) - 1) < len(steps):
        if ended := [node for node, step in steps.items() if step.poll() is not None]:
            raise ConnectionError(f"Ray could not start on {', '.join(ended)}")
        if time.monotonic() > deadline:
            raise ConnectionError(
                f"only {joined} of the {len(steps)} other nodes have joined Ray in "
                f"{_SECONDS_TO_JOIN} s. A firewall may lie between them"
            )
        time.sleep(0.5)
