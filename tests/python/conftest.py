import os
import sys
import textwrap

import pytest

from tests.python import PACKAGE
from tests.support import SOURCES

# Python cannot even import a module that was built with sanitizers.
collect_ignore_glob = ["*"] if "ASAN_OPTIONS" in os.environ else []


@pytest.fixture(autouse=True)
def in_the_box(box, monkeypatch):
    """The package runs in this process, so that gets the box's folder and environment."""
    monkeypatch.chdir(box.folder)
    box.environment["PYTHONPATH"] = f"{PACKAGE}:{SOURCES}"
    for name, value in box.environment.items():
        if os.environ.get(name) != value:
            monkeypatch.setenv(name, value)


@pytest.fixture
def script(box):
    """Writes a Python program, and gives the command that runs it in a process of its own."""

    def write(text):
        box.write("script.py", "import numpy as np, millrace\n" + textwrap.dedent(text))
        return sys.executable, "-B", "script.py"

    return write
