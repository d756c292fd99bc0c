"""All model work runs on one thread, a small unit at a time: quick work first, and visitors in turn.

One thread, because two only halve each other's speed on a CPU, and can kill the process on Apple's MPS.
"""

import contextvars
import enum
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic as clock
from typing import Any, Generic, TypeVar

Step = TypeVar("Step")


class Pace(enum.IntEnum):
    QUICK = 0  # far less than a pass of the towers: a word in a photo that is encoded
    FIRST = 1  # the pass before which a visitor sees nothing
    LATER = 2  # a closer look, outlines, a batch, a lesson


STREAK = {Pace.QUICK: 40, Pace.FIRST: 4}  # units in a row after which slower work gets one, so that it always ends
LINGER = 0.05  # seconds for which the worker expects a request's next quick job, as a search follows an encoding


@dataclass(frozen=True)
class Ended:
    error: BaseException | None = None


@dataclass(eq=False)
class Job(Generic[Step]):
    """Each `next` of `steps` is one unit. The first runs at `pace`, and the others, if any, at `then`."""

    steps: Iterator[Step]
    visitor: str
    pace: Pace
    then: Pace | None
    wanted: Callable[[], bool]
    results: "queue.SimpleQueue[Step | Ended]" = field(default_factory=queue.SimpleQueue)
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    started: bool = False


class Scheduler:
    def __init__(self) -> None:
        self._jobs: list[Job[Any]] = []
        self._served: dict[tuple[Pace, str], float] = {}  # seconds, for each visitor who has work at that pace
        self._streaks = Counter[Pace]()
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="model", daemon=True).start()

    def add(self, job: Job[Any]) -> None:
        """Its steps, and then one `Ended`, arrive in `job.results`. It is dropped once it is not `wanted`."""
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()

    def _work(self) -> None:
        while True:
            self._turn()

    def _turn(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs)
            dropped = next((job for job in self._jobs if not job.wanted()), None)
            job = dropped or self._choose()
        if dropped:
            return self._end(job, Ended())
        pace, start, job.started = job.pace, clock(), True
        try:
            job.results.put(job.context.run(next, job.steps))
        except StopIteration:
            return self._end(job, Ended())
        except BaseException as error:  # it is the caller's, and the worker goes on
            return self._end(job, Ended(error))
        self._served[pace, job.visitor] += clock() - start
        if job.then is None:
            return self._end(job, Ended())
        job.pace = job.then

    def _end(self, job: Job[Any], ended: Ended) -> None:
        job.steps = iter(())  # so that a dropped generator is closed on this thread
        with self._changed:
            self._jobs.remove(job)
            job.results.put(ended)
            if job.started and job.pace is not Pace.LATER:
                self._changed.wait_for(lambda: any(other.pace is Pace.QUICK for other in self._jobs), LINGER)

    def _choose(self) -> Job[Any]:
        """At the pace that is due, the oldest job of the visitor who has had least of the worker's time."""
        waiting = {(job.pace, job.visitor) for job in self._jobs}
        served = {key: seconds for key, seconds in self._served.items() if key in waiting}
        # A newcomer starts level with whoever has had least: having been away earns nothing.
        self._served = {
            (pace, visitor): served.get(
                (pace, visitor), min((s for (p, _), s in served.items() if p is pace), default=0)
            )
            for pace, visitor in waiting
        }
        pace = self._due(sorted({pace for pace, _ in waiting}))
        return min((job for job in self._jobs if job.pace is pace), key=lambda job: self._served[pace, job.visitor])

    def _due(self, paces: list[Pace]) -> Pace:
        due = next((pace for pace in paces[:-1] if self._streaks[pace] < STREAK[pace]), paces[-1])
        self._streaks[due] += due is not paces[-1]
        for faster in filter(due.__gt__, Pace):
            self._streaks[faster] = 0
        return due
