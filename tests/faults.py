"""Faults to plant in a run's own process."""

import os
import shutil
import signal
import warnings

import torch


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


def a_disk_nearly_full():
    own = shutil.disk_usage
    shutil.disk_usage = lambda folder: own(folder)._replace(free=1000)


def a_driver_too_old():
    def refuse():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12040).")

    torch.cuda.is_available = lambda: bool(
        warnings.warn("CUDA initialization: The NVIDIA driver is too old", stacklevel=1)
    )
    torch.cuda.device_count, torch.cuda.init, torch.version.cuda = lambda: 1, refuse, "13.0"
