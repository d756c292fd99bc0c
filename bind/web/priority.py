"""Lets searches go before lessons."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")
LOWEST = 19  # of the priorities that Linux has
PATIENCE = 0.2  # seconds that a lesson waits before each step, so that it goes on however busy the server is


def step_back() -> None:
    """Lowers this thread's priority for good."""
    if sys.platform == "linux":  # only there has a thread a priority of its own
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), LOWEST)


class Priority:
    def __init__(self) -> None:
        self._urgent, self._changed = 0, threading.Condition()

    @contextlib.contextmanager
    def urgent(self) -> Iterator[None]:
        with self._changed:
            self._urgent += 1
        try:
            yield
        finally:
            with self._changed:
                self._urgent -= 1
                self._changed.notify_all()

    def patiently(self, steps: Iterable[Step]) -> Iterator[Step]:
        """Pauses between steps, since the GIL knows no priorities."""
        for step in steps:
            yield step
            with self._changed:
                self._changed.wait_for(lambda: not self._urgent, PATIENCE)
