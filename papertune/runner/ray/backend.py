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
from dataclasses import replace
from pathlib import Path

from papertune.runner.backend import Backend
from papertune.runner.environment import environment, restoring_environment
from papertune.runner.ray.local import RAY_SWITCHES, local_ray, no_second_ray, running_nodes
from papertune.runner.ray.vitals import Vitals
from papertune.runner.scratch import end_processes, scratch_folder
from papertune.runner.session import Session
from papertune.runner.signals import on_stop_signals
from papertune.runner.trial.execute import Work
from papertune.search.schedulers.asha import Asha
from papertune.spec.flags.resources import Node, Shares, gpus_to_reserve
from papertune.spec.schedule import Schedule

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_SHUT_DOWN = 15


class TuneBackend(Backend):
    """Uses the Ray that this process is connected to, or else starts one on this machine."""

    def __init__(
        self, nodes: Sequence[Node], shares: Shares, *, dashboard: bool, code_is_shipped: bool
    ) -> None:
        self._nodes, self._shares = nodes, shares
        self._dashboard, self._code_is_shipped = dashboard, code_is_shipped
        self._vitals: Vitals | None = None
        self._has_started = False
        self._signals = 0

    def asha(self, schedule: Schedule) -> Asha:
        with environment(RAY_SWITCHES):
            from papertune.runner.ray.asha import RayAsha

        return RayAsha(schedule)

    def run(self, work: Work, session: Session) -> None:
        def interrupt() -> None:
            self._signals += 1
            session.interrupt()

        with on_stop_signals(interrupt), restoring_environment(), scratch_folder() as scratch:
            thread = threading.Thread(
                target=self._drive, args=(work, session, scratch), name="ray", daemon=True
            )
            thread.start()
            try:
                self._watch(thread, session)
            finally:
                session.close()
                if thread.is_alive():
                    _drop_exit_hooks()
                end_processes(scratch)

    def _drive(self, work: Work, session: Session, scratch: Path) -> None:
        """Ray's processes end with the thread that started them, so this one stops them too."""
        machine, threads = self._nodes[0], self._shares.threads
        try:
            is_own = not running_nodes()
            with (
                local_ray(machine, scratch, threads=threads, dashboard=self._dashboard) as page,
                no_second_ray(),
            ):
                from papertune.runner.ray.experiment import run_experiment

                if session.must_stop:
                    return
                if page:
                    session.progress.say(f"Ray dashboard: {page.url}  (token: {page.token_hint})")
                folder = shlex.quote(str(session.recorder.folder.tensorboard))
                session.progress.say(f"Curves and HParams: tensorboard --logdir {folder}")
                self._has_started = True
                self._vitals = Vitals(session.progress.say, is_own=is_own)
                at_once = min(self._shares.concurrency, session.queue.remaining)
                reserved = gpus_to_reserve(self._nodes, self._shares, at_once)
                shares = replace(self._shares, gpus=reserved)
                try:
                    run_experiment(
                        work, session, shares, scratch, code_is_shipped=self._code_is_shipped
                    )
                finally:
                    self._vitals = None
        except BaseException as error:
            if not self._has_started and isinstance(error, Exception):
                error = ConnectionError(f"Ray could not start: {error}")
            session.abort(error)

    def _watch(self, thread: threading.Thread, session: Session) -> None:
        """Until the thread ends; or, if it hangs, until it is clear that it will not."""
        give_up_at = None
        while thread.is_alive() and self._signals < 2:
            thread.join(_SECONDS_BETWEEN_LOOKS)
            session.listener.deliver()
            if (vitals := self._vitals) and (loss := vitals.loss()):
                session.abort(ConnectionError(f"{loss}. Run the same command to continue"))
                return
            if not session.is_over:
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
