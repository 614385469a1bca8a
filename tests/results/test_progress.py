import queue
from types import SimpleNamespace

from opclaims.catalog.subject import Subject
from opclaims.results import progress


def test_a_long_capture_says_how_many_of_its_parts_are_done(monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_AFTER", 0.001)
    monkeypatch.setattr(progress, "_THEN_EVERY", 0.001)
    lines, seen = queue.Queue(), []
    teller = progress.Progress(SimpleNamespace(write=lines.put, flush=lambda: None))
    subject = Subject(None, None, progress=teller.counter("parts"))

    def wait_for(ending):
        seen.append(next(at for at in (lines.get(timeout=20) for _ in range(2000)) if at.endswith(ending)))
        return {}

    with teller.during("measuring"):
        subject.arrays_of([(done, lambda done=done: wait_for(f" s, {done} of 3 parts")) for done in range(3)])
        wait_for(" s")
    assert [line.partition(" s")[2] for line in seen] == [", 0 of 3 parts", ", 1 of 3 parts", ", 2 of 3 parts", ""]
