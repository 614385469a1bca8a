"""Faults to plant in a run's own process."""

import os
import signal

from opclaims.engine import chunks
from opclaims.engine.edits import Edit


def flip_the_sign():
    own = chunks.Change
    chunks.Change = lambda kind, rows, which, vectors: own(kind, rows, which, -vectors)


def slip_one_layer():
    own = Edit.__init__
    Edit.__init__ = lambda self, kind, layers, *rest, **named: own(
        self, kind, [at - 1 for at in layers], *rest, **named
    )


class DieAtRename:
    """Kill the process just as it is about to put its nth finished file in place under a folder."""

    def __init__(self, folder, count):
        self.folder, self.count = folder, count

    def __call__(self):
        own = os.replace

        def replace(source, target):
            self.count -= self.folder in str(target)
            if not self.count:
                os.kill(os.getpid(), signal.SIGKILL)
            own(source, target)

        os.replace = replace
