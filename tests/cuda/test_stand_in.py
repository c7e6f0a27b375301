"""The stand-in itself: a right client gets the right answer, and each kind of mistake shows."""

import sys

import pytest

from tests.support import SOURCES
from tests.support.stand_in import MISTAKE

pytestmark = pytest.mark.stand_in
REVERSED = list(range(63, -1, -1))


def run_client(box, *mistake, seed=0, status=0):
    words = [sys.executable, "-IS", SOURCES / "tests" / "cuda" / "client.py", *mistake]
    done = box.command(*words, status=status, env={"CUDA_STAND_IN_SEED": str(seed)})
    return [int(word) for word in done.stdout.split()], done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_right_client(box, seed):
    assert run_client(box, seed=seed) == (REVERSED, "")


@pytest.mark.parametrize(
    "mistake",
    ["no wait for the upload", "no wait for the kernel", "no wait for the download", "no barrier"],
)
def test_a_missing_wait_spoils_the_answer(box, mistake):
    for seed in range(3):
        items = run_client(box, mistake, seed=seed)[0]
        assert len(items) == len(REVERSED)
        assert items != REVERSED


REPORTS = {
    "no context": "cuLaunchKernel: this thread has no current context",
    "no opt-in": "reverse has not opted in to 60000 bytes",
    "long copy": "257 bytes are out of bounds",
    "use after free": "argument 0 of reverse is freed",
    "host pointer": "argument 0 of reverse is freed, or not on this card",
    "misaligned": "of reverse made a misaligned access",
    "kernel out of bounds": "of reverse reached out of bounds",
    "leak": "device memory has leaked",
}


@pytest.mark.parametrize("mistake", REPORTS)
def test_a_mistake_is_reported(box, mistake):
    assert REPORTS[mistake] in run_client(box, mistake, status=MISTAKE)[1]
