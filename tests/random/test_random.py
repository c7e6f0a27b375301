"""Random programs. --seeds replaces each test's seeds, and --plan-for chooses the profile."""

import pytest

from tests.random.differential import check_seed
from tests.random.hostile import check_seeds
from tests.random.linear import generate_linear
from tests.random.recurrences import check_recurrences
from tests.support import GPU_PROFILES, IS_THOROUGH

SEEDS = {
    "test_exact": range(1, 13) if IS_THOROUGH else [2, 4],
    "test_linear": range(1, 7 if IS_THOROUGH else 2),
    "test_shipped_gpus": range(21, 21 + len(GPU_PROFILES), 1 if IS_THOROUGH else 4),
    "test_oclgrind": [307, 308, 314, 315] if IS_THOROUGH else [315],
    "test_ranks": [1],
    "test_recurrences": range(1, 9 if IS_THOROUGH else 3),
    "test_recurrences_on_a_device": range(11, 15 if IS_THOROUGH else 12),
    "test_recurrences_under_oclgrind": [21],
    "test_recurrences_on_ranks": [31],
    "test_hostile": range(3 if IS_THOROUGH else 1),
}


def pytest_generate_tests(metafunc):
    seeds = SEEDS[metafunc.function.__name__]
    if asked := metafunc.config.option.seeds:
        first, _, last = asked.partition("-")
        seeds = range(int(first), int(last or first) + 1)
    metafunc.parametrize("seed", seeds)


def test_exact(box, pytestconfig, seed):
    check_seed(box, seed, pytestconfig.option.plan_for)


def test_linear(box, pytestconfig, seed):
    check_seed(box, seed, pytestconfig.option.plan_for, generate_linear)


def test_hostile(box, seed):
    """Here a seed stands for the programs of one build."""
    failures, tally = check_seeds(box, range(10 * seed, 10 * seed + 10))
    assert failures == {}
    assert tally["rounded"] > 0
    # Nearly all that are uncertain come from one of the ten programs.
    assert tally["uncertain"] < tally["values"] / 8


def test_shipped_gpus(box, seed):
    check_seed(box, seed, GPU_PROFILES[(seed - 21) % len(GPU_PROFILES)])


@pytest.mark.unsanitized
def test_oclgrind(box, pytestconfig, seed):
    check_seed(box, seed, pytestconfig.option.plan_for or "gpu", oclgrind=True)


@pytest.mark.thorough
def test_ranks(box, pytestconfig, seed):
    check_seed(box, seed, pytestconfig.option.plan_for, ranks=3)


def test_recurrences(box, seed):
    """Here a seed stands for the twenty branches of one build."""
    totals = check_recurrences(box, seed)
    assert totals["seams_repaired"] < totals["seams_checked"]
    assert totals["seams_repaired"] > 0 or seed not in SEEDS["test_recurrences"]


def test_recurrences_on_a_device(box, pytestconfig, seed):
    takes_cpu_plans = box.device == "cpu"
    profile = pytestconfig.option.plan_for or ("cpu" if seed & 2 and takes_cpu_plans else "gpu")
    assert check_recurrences(box, seed, profile, count=5)["firings_in_segments"] > 0


@pytest.mark.unsanitized
def test_recurrences_under_oclgrind(box, seed):
    totals = check_recurrences(box, seed, "generic-gpu", count=3, oclgrind=True)
    assert totals["firings_in_segments"] > 0


def test_recurrences_on_ranks(box, seed):
    assert check_recurrences(box, seed, count=5, ranks=2)["firings_in_segments"] > 0
