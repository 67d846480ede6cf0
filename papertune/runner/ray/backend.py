"""The backend that runs trials on Ray. Importing this loads no Ray.

Ray and Tune can block without end, so they run on a thread of their own. The calling thread only
watches, and can therefore always answer a signal or the time budget.
"""

import atexit
import ctypes
import shlex
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from papertune.runner.backend import Agenda, Backend
from papertune.runner.environment import environment, restoring_environment
from papertune.runner.ray.local import RAY_SWITCHES, local_ray, no_second_ray, running_nodes
from papertune.runner.ray.vitals import Vitals
from papertune.runner.scratch import end_processes, scratch_folder
from papertune.runner.signals import on_stop_signals
from papertune.search.schedulers.asha import Asha
from papertune.spec.flags.resources import Node
from papertune.spec.schedule import Schedule

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_SHUT_DOWN = 15


class TuneBackend(Backend):
    """Uses the Ray that this process is connected to, or else starts one on this machine."""

    def __init__(
        self, nodes: Sequence[Node], *, threads: int, dashboard: bool, code_is_shipped: bool
    ) -> None:
        self._nodes, self._threads = nodes, threads
        self._dashboard, self._code_is_shipped = dashboard, code_is_shipped
        self._vitals: Vitals | None = None
        self._has_started = False
        self._signals = 0

    def asha(self, schedule: Schedule) -> Asha:
        with environment(RAY_SWITCHES):
            from papertune.runner.ray.asha import RayAsha

        return RayAsha(schedule)

    def run(self, agenda: Agenda) -> None:
        def interrupt() -> None:
            self._signals += 1
            agenda.interrupt()

        with on_stop_signals(interrupt), restoring_environment(), scratch_folder() as scratch:
            thread = threading.Thread(
                target=self._drive, args=(agenda, scratch), name="ray", daemon=True
            )
            thread.start()
            try:
                self._watch(thread, agenda)
            finally:
                agenda.close()
                if thread.is_alive():
                    _drop_exit_hooks()
                end_processes(scratch)

    def _drive(self, agenda: Agenda, scratch: Path) -> None:
        """Ray's processes end with the thread that started them, so this one stops them too."""
        machine, threads = self._nodes[0], self._threads
        try:
            is_own = not running_nodes()
            with (
                local_ray(machine, scratch, threads=threads, dashboard=self._dashboard) as page,
                no_second_ray(),
            ):
                from papertune.runner.ray.experiment import run_experiment

                if agenda.must_stop:
                    return
                if page:
                    agenda.say(str(page))
                folder = shlex.quote(str(agenda.curves))
                agenda.say(f"Curves and HParams: tensorboard --logdir {folder}")
                self._has_started = True
                self._vitals = Vitals(agenda.say, is_own=is_own)
                try:
                    run_experiment(agenda, scratch, code_is_shipped=self._code_is_shipped)
                finally:
                    self._vitals = None
        except BaseException as error:
            if not self._has_started and isinstance(error, Exception):
                error = ConnectionError(f"Ray could not start: {error}")
            agenda.abort(error)

    def _watch(self, thread: threading.Thread, agenda: Agenda) -> None:
        """Until the thread ends; or, if it hangs, until it is clear that it will not."""
        give_up_at = None
        while thread.is_alive() and self._signals < 2:
            thread.join(_SECONDS_BETWEEN_LOOKS)
            agenda.deliver()
            if (vitals := self._vitals) and (loss := vitals.loss()):
                agenda.abort(ConnectionError(f"{loss}. Run the same command to continue"))
                return
            if not agenda.is_over:
                for session in agenda.sessions:
                    session.look_around()
            elif give_up_at is None:
                give_up_at = time.monotonic() + _SECONDS_TO_SHUT_DOWN
            elif time.monotonic() > give_up_at:
                return


def _drop_exit_hooks() -> None:
    """With Ray hung, its Python hooks would block this process's exit, and its C++ ones crash."""
    for module, name in (("ray", "shutdown"), ("ray.tune.registry", "_unregister_all")):
        if hook := getattr(sys.modules.get(module), name, None):
            atexit.unregister(hook)
    libc = ctypes.CDLL(None)
    with suppress(AttributeError):  # only glibc has on_exit, which passes the status on
        libc.on_exit(libc["_exit"], None)
