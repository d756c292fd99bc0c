"""The server, writing a line for each unit of model work.

python -m benchmarks.recorded FILE
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from bind.web.scheduler import Job, Scheduler


class Unit(NamedTuple):
    visitor: str
    pace: int
    added: float  # when its job was
    start: float
    end: float


def main() -> None:
    from bind.web.server import serve

    add = Scheduler.add

    def timed(job: Job[Any], steps: Iterator[Any], added: float) -> Iterator[Any]:
        start = time.time()
        for step in steps:
            print(json.dumps(Unit(job.visitor, job.pace, added, start, time.time())), file=log, flush=True)
            yield step
            start = time.time()

    def recording(scheduler: Scheduler, job: Job[Any]) -> None:
        job.steps = timed(job, job.steps, time.time())
        add(scheduler, job)

    with Path(sys.argv[1]).open("w") as log, mock.patch.object(Scheduler, "add", recording):
        serve(None)


if __name__ == "__main__":
    main()
