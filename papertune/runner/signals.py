"""Ctrl-C, SIGTERM and SIGHUP, which all mean the same: stop, so that the run can be continued."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def on_stop_signals(handle: Callable[[], None]) -> Iterator[None]:
    """Under `nohup`, SIGHUP stays ignored. Off the main thread, Python allows no handlers."""
    numbers = _STOPPING if in_main_thread() else ()
    before = {}
    for number in numbers:
        is_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_nohup:
            before[number] = signal.signal(number, lambda *_: handle())
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def raise_interrupt() -> NoReturn:
    raise KeyboardInterrupt


def in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
