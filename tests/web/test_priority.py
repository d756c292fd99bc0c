import threading
from concurrent.futures import ThreadPoolExecutor

from bind.web import priority


def test_a_lesson_pauses_until_the_search_ends(monkeypatch):
    monkeypatch.setattr(priority, "PATIENCE", 600)
    turns, events, started = priority.Priority(), [], threading.Event()

    def learn():
        for step in turns.patiently("ab"):
            events.append(step)
            started.set()

    with ThreadPoolExecutor() as pool, turns.urgent():
        lesson = pool.submit(learn)
        assert started.wait(60)
        threading.Event().wait(0.05)
        events.append("searched")
    lesson.result()
    assert events == ["a", "searched", "b"]


def test_a_lesson_ends_though_searches_never_do():
    turns = priority.Priority()
    with turns.urgent(), ThreadPoolExecutor() as pool:
        assert pool.submit(list, turns.patiently("ab")).result(60) == ["a", "b"]
