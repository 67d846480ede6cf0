"""A real SLURM on this machine's loopback, from Debian's packages and a temporary configuration."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from papertune.runner.environment import environment

IS_INSTALLED = all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"]))

# A job that is requeued waits for its credential to expire, by default 120 s.
# Without EnableIPv6, SLURM cannot resolve 127.0.0.1 where that is the only address.
_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny,EnableIPv6
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=first NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 Gres=gpu:2
NodeName=second NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4
PartitionName=main Nodes=first Default=YES
PartitionName=both Nodes=first,second
PartitionName=scavenge Nodes=first PreemptMode=CANCEL
PartitionName=grace Nodes=first GraceTime=20
PartitionName=urgent Nodes=first PriorityTier=2
"""


@contextmanager
def running_slurm():
    """SLURM's commands reach it meanwhile. Its CPUs and GPUs are declared, not counted."""
    with ExitStack() as held:
        home = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        home.chmod(0o755)  # munged wants its socket within everyone's reach
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        text = _CONFIGURATION.format(home=home, host=host, user=user, ports=_free_ports(3))
        (home / "slurm.conf").write_text(text)
        (home / "gres.conf").write_text(
            "NodeName=first Name=gpu File=/dev/null\nNodeName=first Name=gpu File=/dev/zero\n"
        )
        (home / "key").touch(mode=0o600)
        (home / "key").write_bytes(os.urandom(128))
        held.enter_context(environment({"SLURM_CONF": str(home / "slurm.conf")}))
        log = held.enter_context((home / "daemons.log").open("w"))

        def start(*command):
            daemon = held.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            held.callback(daemon.terminate)

        files = (f"--{name}-file={home}/{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", f"--socket={home}/munge", *files)
        wait_until((home / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "first")
        start("slurmd", "-D", "-N", "second")
        wait_until(lambda: set(say("sinfo", "--noheader", "--format=%T").split()) == {"idle"})
        try:
            yield home
        finally:
            say("scancel", f"--user={user}")
            wait_until(lambda: not say("squeue", "--noheader"))


def say(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def shown(job, field):
    """One of squeue's fields, also for a job that has ended."""
    return say("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={field}:100")


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def _free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
