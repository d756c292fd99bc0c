import itertools
import threading
import time

import pytest

from bind.web.calls import Call, Left
from bind.web.scheduler import STREAK, Ended, Job, Pace, Scheduler


class Bench:
    """Holds the worker until every job is in, and records the order of their units."""

    def __init__(self):
        self.scheduler, self.order, self.jobs, self.go = Scheduler(), [], [], threading.Event()
        held = threading.Event()
        self.scheduler.add(Job((held.set() or self.go.wait() for _ in range(1)), "", Pace.LATER, None, lambda: True))
        assert held.wait(60)

    def add(self, visitor, steps, pace, then=None, wanted=lambda: True):
        self.jobs.append(Job(iter(steps), visitor, pace, pace if then is None else then, wanted))
        self.scheduler.add(self.jobs[-1])
        return self.jobs[-1]

    def units(self, letters):
        return (self.order.append(letter) for letter in letters)

    def run(self):
        self.go.set()
        for job in self.jobs:
            while not isinstance(job.results.get(timeout=60), Ended):
                pass
        return "".join(self.order)


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr("bind.web.scheduler.clock", itertools.count().__next__)  # every unit takes as long
    return Bench()


def test_quick_work_goes_first_and_a_closer_look_takes_its_turn(bench):
    bench.add("lesson", bench.units("ll"), Pace.LATER)
    bench.add("photo", bench.units("p"), Pace.FIRST)
    bench.add("word", bench.units("wc"), Pace.QUICK, Pace.LATER)
    assert bench.run() == "wplcl"


def test_visitors_take_turns_however_many_jobs_each_has(bench):
    for letters in ("aa", "AA"):
        bench.add("greedy", bench.units(letters), Pace.LATER)
    bench.add("modest", bench.units("bbb"), Pace.LATER)
    assert bench.run() == "ababAbA"


def test_turns_are_equal_in_time_so_small_units_get_more(bench, monkeypatch):
    monkeypatch.setattr("bind.web.scheduler.clock", lambda: 4 * bench.order.count("T") + bench.order.count("s"))
    bench.add("tiles", bench.units("TT"), Pace.LATER)
    bench.add("steps", bench.units("s" * 8), Pace.LATER)
    assert bench.run() == "TssssTssss"


@pytest.mark.parametrize("pace", [Pace.QUICK, Pace.FIRST])
def test_a_lesson_ends_though_faster_work_never_does(bench, pace):
    bench.add("lesson", bench.units("ll"), Pace.LATER)
    bench.add("crowd", bench.units("x" * (2 * STREAK[pace] + 1)), pace)
    assert bench.run() == 2 * ("x" * STREAK[pace] + "l") + "x"


def test_abandoned_work_is_dropped_and_closed_on_the_workers_thread(bench):
    closed_on = []

    def endless():
        try:
            yield from bench.units(itertools.repeat("a"))
        finally:
            closed_on.append(threading.current_thread().name)

    bench.add("leaves", endless(), Pace.LATER, wanted=lambda: len(bench.order) < 2)
    bench.add("gone", bench.units("never"), Pace.QUICK, wanted=lambda: False)
    assert (bench.run(), closed_on) == ("aa", ["model"])


def test_all_work_runs_on_one_thread_and_an_error_goes_to_its_caller():
    scheduler = Scheduler()
    with pytest.raises(ZeroDivisionError):
        Call(scheduler).run(lambda: 1 / 0)
    threads = {Call(scheduler).run(threading.get_ident, pace) for pace in Pace}
    assert len(threads) == 1
    assert threading.get_ident() not in threads


def test_work_that_was_dropped_does_not_pass_for_finished():
    done = []
    steps = (done.append(step) or time.sleep(0.01) for step in range(5))
    with pytest.raises(Left):
        list(Call(Scheduler(), present=lambda: len(done) < 2).steps(steps))
    assert done == [0, 1]
