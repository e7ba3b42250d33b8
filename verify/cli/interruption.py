"""Ending the process soon after Ctrl-C, whatever it is doing."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 0.5
_last_word = threading.Lock()


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """Let Ctrl-C unwind the block, which puts earlier files back, and then end the process without waiting for threads.

    A KeyboardInterrupt is not enough: a long library call delays it, a callback drops it, an import turns it into
    another error. So a thread listens too, and ends the process if the block has not done so in time.
    """
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # As in a shell's background job.
        yield
        return
    pressed = threading.Event()

    def interrupt(*_: object) -> NoReturn:
        pressed.set()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())
    threading.Thread(target=_listen, args=(heard,), daemon=True).start()
    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Only the exit is left.
        if pressed.is_set():
            _end()


def _listen(signals: socket.socket) -> None:
    while signal.SIGINT not in signals.recv(64):
        pass
    time.sleep(_SECONDS_TO_TIDY_UP)
    _end()


def _end() -> NoReturn:
    with _last_word:
        try:
            print("Stopped.", file=sys.stderr, flush=True)
        finally:
            os._exit(INTERRUPTED)
