"""Ctrl-C, raised only where Python passes it on cleanly. Nothing that takes time to import is used here."""

import _thread
import signal
import sys
import time
from types import FrameType

INTERRUPTED = 130
_SECONDS_TO_STOP, _SECONDS_TO_RETRY, _MOST_SECONDS_PUT_OFF = 2.0, 0.005, 10.0

# An extension that is being imported prints the exception or turns it into another, and tempfile may leave its file.
_FRAGILE_MODULES = ("importlib._bootstrap", "_frozen_importlib", "tempfile")


class Interrupts:
    """A Ctrl-C soon after another is ignored, so that it cannot cut short the cleaning up and the exit."""

    def __init__(self, until_exit: bool = False) -> None:
        self.has_come = False
        self._afterwards = signal.SIG_IGN if until_exit else signal.default_int_handler
        self._is_in_charge, self._hook, self._thread = False, sys.unraisablehook, _thread.get_ident()
        self._quiet_until = 0.0
        self._put_off_until: float | None = None
        self._resending = _thread.allocate_lock()

    def __enter__(self) -> None:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            try:
                signal.signal(signal.SIGINT, self._interrupt)
            except ValueError:  # only the main thread gets signals
                return
            self._is_in_charge, sys.unraisablehook = True, self._unraisable

    def __exit__(self, *_: object) -> None:
        self._quiet_until = float("inf")
        if self._is_in_charge:
            with self._resending:  # a signal that is on its way must not reach the next handler
                self._put_off_until = None
            sys.unraisablehook = self._hook
            signal.signal(signal.SIGINT, self._afterwards)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        self.has_come, now = True, time.monotonic()
        if now < self._quiet_until:
            return
        if _is_fragile(frame) and (self._put_off_until is None or now < self._put_off_until):
            self._put_off()
            return
        self._quiet_until, self._put_off_until = now + _SECONDS_TO_STOP, None
        raise KeyboardInterrupt

    def _unraisable(self, failure: "sys.UnraisableHookArgs") -> None:
        """Python would print an exception from a finalizer, and carry on."""
        if failure.exc_type is KeyboardInterrupt:
            self._quiet_until = 0.0
            self._put_off()
        else:
            self._hook(failure)

    def _put_off(self) -> None:
        if self._put_off_until is None:
            self._put_off_until = time.monotonic() + _MOST_SECONDS_PUT_OFF
            _thread.start_new_thread(self._resend_until_raised, ())

    def _resend_until_raised(self) -> None:
        while True:
            time.sleep(_SECONDS_TO_RETRY)
            with self._resending:
                if self._put_off_until is None:
                    return
                if sys.platform == "win32":
                    _thread.interrupt_main()
                else:  # a real signal also ends a wait for input
                    signal.pthread_kill(self._thread, signal.SIGINT)


def _is_fragile(frame: FrameType | None) -> bool:
    own = (Interrupts.__exit__.__code__, Interrupts._unraisable.__code__)
    while frame is not None and frame.f_code not in own and frame.f_globals.get("__name__") not in _FRAGILE_MODULES:
        frame = frame.f_back
    return frame is not None
