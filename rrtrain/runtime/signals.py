"""Turning SIGTERM and Ctrl-C into a request that the training loop can honour between steps."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rrdata.utils import InputError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_SECONDS = 2  # a launcher passes on a signal that the whole group has had already


class StopRequest:
    def __init__(self) -> None:
        self.made, self._at = False, 0.0

    def note(self, number: int) -> None:
        """The first signal asks. A later Ctrl-C does not wait, as during a long compilation."""
        if not self.made:
            self.made, self._at = True, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > self._at + _ECHO_SECONDS:
            raise InputError("stopped without saving; the same command resumes from the last checkpoint")


@contextmanager
def handled_by(handler: Callable[[int], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # Python delivers signals to the main thread alone
        return
    previous = {number: signal.signal(number, lambda got, _: handler(got)) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)


@contextmanager
def held_back() -> Iterator[None]:
    """Delay the stop signals. Processes started inside the block inherit that, and so never see them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
