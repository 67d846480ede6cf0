"""Ctrl-C, SIGTERM and SIGHUP, which all mean the same: stop, so that the run can be continued."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_raised: list[KeyboardInterrupt] = []


@contextmanager
def interruptible() -> Iterator[None]:
    """Each of the signals raises KeyboardInterrupt.

    Python drops an exception that lands in a destructor, and an import may turn it into another.
    So it is remembered, and takes effect when the block ends or `on_stop_signals` begins.
    """

    def interrupt() -> None:
        _raised.append(KeyboardInterrupt())
        raise _raised[-1]

    try:
        with on_stop_signals(interrupt):
            yield
    finally:
        if _raised:
            _raised.clear()
            raise KeyboardInterrupt


@contextmanager
def on_stop_signals(handle: Callable[[], None]) -> Iterator[None]:
    """Under `nohup`, SIGHUP stays ignored. Off the main thread, Python allows no handlers."""
    numbers = _STOPPING if in_main_thread() else ()
    before = {}
    try:
        for number in numbers:
            is_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_nohup:
                before[number] = signal.signal(number, lambda *_: handle())
        if _raised:
            handle()
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


@cache
def let_children_be_terminated() -> None:
    """Our handler of SIGTERM, or Ray's, would keep a pool from ending its processes.

    The signal is held back over the fork, since one that came before the reset would be lost.
    """
    release = partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGTERM])

    def reset() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        release()

    hold = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGTERM])
    os.register_at_fork(before=hold, after_in_parent=release, after_in_child=reset)


def in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
