"""Turns a signal into one exception, so that scratch files and partial output are removed."""

from __future__ import annotations

import _thread
import signal
import sys
import threading
import time

# For this long after a signal, more of them are ignored, so that the clean-up can finish.
_GRACE_SECONDS = 3.0


class Interrupted(KeyboardInterrupt):
    """A signal has asked the program to stop."""

    def __init__(self, number: int) -> None:
        self.number = signal.Signals(number)


class _Handler:
    def __init__(self) -> None:
        self._deaf_until = 0.0
        self._report_unraisable = sys.unraisablehook

    def on_signal(self, number: int, frame: object) -> None:
        if time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + _GRACE_SECONDS
            raise Interrupted(number)

    def on_unraisable(self, event: sys.UnraisableHookArgs) -> None:
        """Repeats a signal that came during a finaliser, where Python drops every exception."""
        if isinstance(event.exc_value, Interrupted):
            self._deaf_until = 0.0
            again = threading.Timer(0.01, _thread.interrupt_main, [event.exc_value.number])
            again.daemon = True
            again.start()
        else:
            self._report_unraisable(event)


def raise_on_signals() -> None:
    """Makes each signal that asks the program to stop raise `Interrupted`."""
    if threading.current_thread() is not threading.main_thread():
        return
    handler = _Handler()
    sys.unraisablehook = handler.on_unraisable
    signal.signal(signal.SIGTERM, handler.on_signal)
    for name in ("SIGINT", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        # nohup and a shell's background jobs have asked to ignore these.
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler.on_signal)
