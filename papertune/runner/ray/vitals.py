"""Watching the processes of Ray without which this one can run no trial.

Ray itself says nothing for a minute when one is gone, and then ends this process.
"""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_ANSWER = 3
_SECONDS_OF_REFUSAL = 3
SECONDS_OF_PATIENCE = 40
"""For a process that may be alive but out of reach. It must be well under Ray's own minute."""


@dataclass
class _Vital:
    name: str
    address: tuple[str, int]
    silent_since: float | None = None


class Vitals:
    """Those of the Ray that is connected.

    Args:
        is_own: this job has started it, so a refused connection means that a process has died. On
            a cluster that may be a firewall's answer, or the head may be starting again.
    """

    def __init__(self, say: Callable[[str], None], *, is_own: bool) -> None:
        import ray

        context = ray.get_runtime_context()
        host, _, port = context.gcs_address.rpartition(":")
        [node] = (node for node in ray.nodes() if node["NodeID"] == context.get_node_id())
        self._vitals = [
            _Vital("control store (GCS)", (host.strip("[]"), int(port))),
            _Vital("raylet", (node["NodeManagerAddress"], node["NodeManagerPort"])),
        ]
        self._say, self._is_own = say, is_own
        self._last_look = time.monotonic()

    def loss(self) -> str:
        """Why the run cannot go on; empty while it can. Call it often."""
        if time.monotonic() - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return ""
        losses = [self._loss_of(vital) for vital in self._vitals]
        self._last_look = time.monotonic()
        return next(filter(None, losses), "")

    def _loss_of(self, vital: _Vital) -> str:
        try:
            socket.create_connection(vital.address, timeout=_SECONDS_TO_ANSWER).close()
        except OSError as error:
            is_dead = self._is_own and isinstance(error, ConnectionRefusedError)
            return self._after_silence(vital, is_dead=is_dead)
        if vital.silent_since is not None:
            self._say(f"Ray's {vital.name} answers again.")
        vital.silent_since = None
        return ""

    def _after_silence(self, vital: _Vital, *, is_dead: bool) -> str:
        named = f"Ray's {vital.name} at {vital.address[0]}:{vital.address[1]}"
        if vital.silent_since is None:
            vital.silent_since = time.monotonic()
            if not is_dead:
                self._say(
                    f"{named} does not answer. Waiting for it, up to {SECONDS_OF_PATIENCE} s."
                )
        seconds = time.monotonic() - vital.silent_since
        if is_dead and seconds >= _SECONDS_OF_REFUSAL:
            return f"Ray's {vital.name} has died"
        if seconds >= SECONDS_OF_PATIENCE:
            return f"{named} has not answered for {SECONDS_OF_PATIENCE} s"
        return ""
