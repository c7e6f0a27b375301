"""Puts the stand-in for NVIDIA's driver in front of a test's commands."""

import functools
import subprocess

from tests.support import SOURCES

WRAPPER = SOURCES / "scripts" / "with-cuda-stand-in"
# A process ends with this if the stand-in has reported a mistake.
MISTAKE = 98


@functools.cache
def library_path():
    """Builds the stand-in, unless that has been done."""
    return subprocess.check_output([WRAPPER, "printenv", "LD_LIBRARY_PATH"], text=True).strip()


def use_stand_in(box, *cards):
    """Each card is a list of settings, such as "capability=75,units=4", which may be empty."""
    box.device = "cuda"
    box.environment |= {"LD_LIBRARY_PATH": library_path(), "CUDA_STAND_IN_CARDS": ";".join(cards)}
    box.environment.pop("CUDA_VISIBLE_DEVICES", None)
