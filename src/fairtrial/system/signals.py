"""Hearing Ctrl-C and termination inside an event loop."""

import asyncio
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

# Loops on other threads than the main one, which hear Ctrl-C only when it is passed on.
_listening: dict[asyncio.AbstractEventLoop, Callable[[], None]] = {}


def pass_on_ctrl_c(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether the loop was listening for it."""
    if listener := _listening.get(loop):
        loop.call_soon_threadsafe(listener)
    return listener is not None


@contextlib.contextmanager
def on_interrupt(ctrl_c: Callable[[], None], terminate: Callable[[], None]) -> Iterator[None]:
    """Call these in the running loop instead of raising. Only the main thread can hear signals."""
    loop = asyncio.get_running_loop()
    if threading.current_thread() is not threading.main_thread():
        _listening[loop] = ctrl_c
        try:
            yield
        finally:
            del _listening[loop]
        return

    def handle(number: int, _frame: object) -> None:
        loop.call_soon_threadsafe(ctrl_c if number == signal.SIGINT else terminate)

    numbers = [signal.SIGINT, signal.SIGTERM]
    hang_up = getattr(signal, "SIGHUP", None)
    if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # nohup must keep working
        numbers.append(hang_up)
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
