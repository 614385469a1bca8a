"""Tell the user about work that takes long."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_FIRST_AFTER, _THEN_EVERY = 10.0, 30.0  # seconds


class Progress:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._counts = stream, dict[str, str]()

    def counter(self, things: str) -> Callable[[int, int], None]:
        """To be told how many of them are done, and of how many."""

        def update(done: int, total: int) -> None:
            self._counts |= {things: f", {done:,} of {total:,} {things}" * (done < total > 1)}

        return update

    @contextmanager
    def during(self, work: str, detail: Callable[[], str] = str) -> Iterator[None]:
        finished, began = threading.Event(), time.monotonic()

        def tell() -> None:
            wait = _FIRST_AFTER
            while self._stream and not finished.wait(wait):
                line = f"\n{work}: {time.monotonic() - began:.0f} s{''.join(self._counts.values())}{detail()}"
                print(line, end=" ", file=self._stream, flush=True)
                wait = _THEN_EVERY

        threading.Thread(target=tell, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
            self._counts = {}
