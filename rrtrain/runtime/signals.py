"""Turning SIGTERM and Ctrl-C into a request that the training loop can honour between steps."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rrdata.utils import InputError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_SECONDS = 2  # a launcher passes on a signal that the whole group has had already
_PATIENCE_SECONDS = 5


class StalledError(Exception):
    """A stop was asked for, and what the process is waiting for does not come."""


class StopRequest:
    """Whether a stop signal has come since `listening` began."""

    def __init__(self) -> None:
        self.made, self._made_at, self._waiting_since = False, 0.0, math.inf

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take the stop signals as requests."""
        over = threading.Event()

        def remind() -> None:
            # Only a signal can break into the main thread's wait.
            while not over.wait(1):
                if self._stalled() and hasattr(signal, "pthread_kill"):
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

        reminder = threading.Thread(target=remind, daemon=True)
        with handled_by(self._note):
            reminder.start()
            try:
                yield
            finally:
                over.set()
                reminder.join()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Once a stop is asked for, `StalledError` ends a wait of more than a few seconds in this block."""
        self._waiting_since = time.monotonic()
        try:
            yield
        finally:
            self._waiting_since = math.inf

    def _stalled(self) -> bool:
        return self.made and time.monotonic() > self._waiting_since + _PATIENCE_SECONDS

    def _note(self, number: int) -> None:
        """The first signal asks. A later Ctrl-C does not wait, as during a long compilation."""
        if not self.made:
            self.made, self._made_at = True, time.monotonic()
        elif self._stalled():
            raise StalledError
        elif number == signal.SIGINT and time.monotonic() > self._made_at + _ECHO_SECONDS:
            raise InputError("stopped without saving; the same command resumes from the last checkpoint")


@contextmanager
def handled_by(handler: Callable[[int], object]) -> Iterator[None]:
    """Give the number of each stop signal to `handler`."""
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
    """Stop signals wait until this block ends, and a process that is started in it never gets them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def ignore() -> None:
    """For loader workers, which must outlive a signal to the whole group: their death would end the step."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
