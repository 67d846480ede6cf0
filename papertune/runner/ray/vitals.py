"""Watching the processes of Ray without which this one can run no trial.

Ray itself says nothing for a minute when one is gone, and then ends this process.
"""

import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_ANSWER = 3
_SECONDS_OF_REFUSAL = 3
SECONDS_OF_PATIENCE = 45
"""For a process that may be alive but out of reach. It must be well under Ray's own minute."""


@dataclass
class Vital:
    """One such process.

    Attributes:
        is_here: it runs on this node, where a refused connection means that it has died. From
            another node, that may be a firewall's answer, or the head may be starting again.
    """

    name: str
    address: tuple[str, int]
    is_here: bool
    silent_since: float | None = None


class Vitals:
    def __init__(self, vitals: Sequence[Vital], say: Callable[[str], None]) -> None:
        self._vitals, self._say = vitals, say
        self._last_look = time.monotonic()

    @classmethod
    def of_connected_ray(cls, say: Callable[[str], None]) -> "Vitals":
        import ray

        context = ray.get_runtime_context()
        host, _, port = context.gcs_address.rpartition(":")
        [node] = (node for node in ray.nodes() if node["NodeID"] == context.get_node_id())
        is_head = "node:__internal_head__" in node["Resources"]
        store = Vital("control store (GCS)", (host.strip("[]"), int(port)), is_here=is_head)
        raylet = Vital("raylet", (node["NodeManagerAddress"], node["NodeManagerPort"]), True)
        return cls([store, raylet], say)

    def loss(self) -> str:
        """Why the run cannot go on; empty while it can. Call it often."""
        if time.monotonic() - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return ""
        losses = [self._loss_of(vital) for vital in self._vitals]
        self._last_look = time.monotonic()
        return next(filter(None, losses), "")

    def _loss_of(self, vital: Vital) -> str:
        try:
            socket.create_connection(vital.address, timeout=_SECONDS_TO_ANSWER).close()
        except OSError as error:
            is_dead = vital.is_here and isinstance(error, ConnectionRefusedError)
            return self._after_silence(vital, is_dead=is_dead)
        if vital.silent_since is not None:
            self._say(f"Ray's {vital.name} answers again.")
        vital.silent_since = None
        return ""

    def _after_silence(self, vital: Vital, *, is_dead: bool) -> str:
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
