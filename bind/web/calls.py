"""One request as the code that answers it sees it: who asks, how to tell them, and how to get the model's time."""

import contextlib
import queue
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from bind.web.scheduler import Ended, Job, Pace, Scheduler

Step = TypeVar("Step")
PULSE = 0.5  # seconds between checks that the visitor is still there


class Left(BaseException):
    """The visitor has gone. Not an `Exception`, so that nothing on the way up takes it for a failure."""


class Call:
    """It is used on the request's own thread. Whatever touches the model goes through `run` or `steps`."""

    def __init__(
        self,
        scheduler: Scheduler,
        visitor: str | None = None,
        present: Callable[[], bool] = lambda: True,
        send: Callable[[dict[str, Any]], None] = lambda message: None,
    ) -> None:
        """`visitor` is a secret that one visitor's calls share. Without one, the call is a visitor by itself."""
        self.anonymous, self.visitor = not visitor, visitor or secrets.token_hex(16)
        self.background = False  # set it for work that nobody watches, such as a batch's: all of it is then `LATER`
        self._scheduler, self._present, self._send = scheduler, present, send

    def progress(self, text: str, share: float | None, /, **more: Any) -> None:
        """Tells the visitor what is going on, and how far it is. `more` carries partial answers, as JSON."""
        self.check()
        self._send({"progress": text, "share": share, **more})

    def check(self) -> None:
        """Ends the work if the visitor has left."""
        if not self._present():
            raise Left

    def run(self, work: Callable[[], Step], pace: Pace = Pace.QUICK) -> Step:
        """One unit of model work, which should take no longer than about a pass of the towers."""
        return next(self.steps((work() for _ in range(1)), pace, None))

    def steps(self, steps: Iterable[Step], pace: Pace = Pace.QUICK, then: Pace | None = Pace.LATER) -> Iterator[Step]:
        """Runs a generator on the model's thread, a unit for each item, the first at `pace` and the rest at `then`.

        The worker does not wait for the loop that takes the items, and drops the rest when that loop is left.
        """
        if self.background:
            pace, then = Pace.LATER, None if then is None else Pace.LATER
        over = threading.Event()
        job = Job(iter(steps), self.visitor, pace, then, wanted=lambda: not over.is_set() and self._present())
        self._scheduler.add(job)
        try:
            while True:
                self.check()
                try:
                    result = job.results.get(timeout=PULSE)
                except queue.Empty:
                    continue
                if not isinstance(result, Ended):
                    yield result
                elif result.error:
                    raise result.error
                else:
                    return self.check()  # a dropped job ends too, and must not pass for a finished one
        finally:
            over.set()

    @contextlib.contextmanager
    def holding(self, places: threading.Semaphore) -> Iterator[None]:
        """Waits for one of a few places. They bound memory and disk; the model's time is the scheduler's to share."""
        while not places.acquire(timeout=PULSE):
            self.progress("Waiting for a turn…", None)
        try:
            yield
        finally:
            places.release()
