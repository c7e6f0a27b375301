"""Runs the Check tests of this folder. One that is written but never added to a suite fails."""

import re
from pathlib import Path
from subprocess import run

import pytest

from tests.support import BUILD
from tests.support.sandbox import LIMIT_SECONDS

SOURCE = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.c")))


@pytest.fixture(scope="module")
def units():
    # Check's own limit of 4 seconds a test is too short for a busy machine.
    words = ["env", "CK_TAP_LOG_FILE_NAME=-", "CK_DEFAULT_TIMEOUT=60", BUILD / "tests" / "units"]
    return run(words, capture_output=True, text=True, timeout=LIMIT_SECONDS, check=False)


@pytest.mark.parametrize("name", re.findall(r"START_TEST\((\w+)\)", SOURCE))
def test_unit(units, name):
    results = re.findall(rf"^(?:not )?ok \d+ - \S+:{name}: .*", units.stdout, re.MULTILINE)
    assert results, f"it did not run; is the package check installed? {units.stderr}"
    assert [line for line in results if not line.startswith("ok")] == []


def test_the_program_ends_cleanly(units):
    assert units.returncode == 0, units.stderr
