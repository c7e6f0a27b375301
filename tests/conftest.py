"""The suite's options, its `box` fixture, and the rule that a test either passes or fails."""

import os
import shutil
from types import SimpleNamespace

import pytest

pytest.register_assert_rewrite("tests.support", "tests.devices", "tests.random", "tests.optimiser")

from tests.support import BUILD, IS_THOROUGH, nvrtc  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.stand_in import use_stand_in  # noqa: E402

passed, failed = set(), set()


def pytest_addoption(parser):
    where = "where kernels run, as executables name it; or stand-in, for CUDA without a card"
    parser.addoption("--device", default="cpu", help=where)
    parser.addoption("--seeds", metavar="A-B", help="of the random programs")
    parser.addoption("--plan-for", default="", metavar="PROFILE", help="for the random programs")


def pytest_collection_modifyitems(config, items):
    applies = {"pocl": config.option.device == "cpu"}
    applies["unsanitized"] = "ASAN_OPTIONS" not in os.environ
    applies["thorough"] = IS_THOROUGH
    applies["nvrtc"] = bool(nvrtc.TOOLKIT)
    left_out = [i for i in items if not all(applies.get(m.name, True) for m in i.iter_markers())]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture
def box(request, tmp_path):
    sandbox = Sandbox(tmp_path, request.config.option.device)
    if (pocl := request.node.get_closest_marker("pocl")) and pocl.args:
        sandbox.environment["POCL_DEVICES"] = pocl.args[0]
    if stand_in := request.node.get_closest_marker("stand_in"):
        use_stand_in(sandbox, *stand_in.args)
    elif sandbox.device == "stand-in":
        use_stand_in(sandbox)
    with sandbox.cleanup:
        yield sandbox
    if nvrtc.TOOLKIT:
        nvrtc.check_new_plans(sandbox.environment["XDG_CACHE_HOME"])
    if request.node.nodeid not in failed:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def terminal():
    """What a program writes to its `device` can be read from its `screen`."""
    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb", 0) as device:
        yield SimpleNamespace(screen=screen, device=device)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped or hasattr(report, "wasxfail"):
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped or expected to fail: {report.longrepr}"


pytest_make_collect_report = pytest_runtest_makereport


def pytest_runtest_logreport(report):
    if report.failed:
        failed.add(report.nodeid)
    elif report.passed and report.when == "call":
        passed.add(report.nodeid)


pytest_collectreport = pytest_runtest_logreport


def pytest_sessionfinish(session, exitstatus):
    """Leaves the line that scripts/test ends with. A run with no tests has a status too."""
    if not hasattr(session.config, "workerinput"):
        failures = len(failed) or int(exitstatus != 0)
        (BUILD / "test-summary").write_text(f"{len(passed - failed)} passed, {failures} failed\n")
