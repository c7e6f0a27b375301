"""The prediction of how a program scales over the nodes of a cluster."""

import json

import pytest

from tests.devices.sharing import DYNAMIC, ENDLESS, RECURRENCE, ranges
from tests.support import COPY


def predict(box, source, *options):
    words = ["--profile", "generic-cpu", "--nodes", "48", *options]
    report = json.loads(box.compile(*words, "--predict=json", source=source).stdout)
    return report["predictions"][0]["scaling"], box.compile(*words, "--predict").stdout.decode()


def test_computing_scales_until_the_files_stop_it(box):
    scaling, text = predict(box, ENDLESS, "--link", "100")
    rates = {step["nodes"]: step["items_per_second"] for step in scaling["steps"]}
    assert list(rates) == [1, 2, 4, 8, 16, 32, 48]
    assert rates[48] / rates[1] == pytest.approx(48, abs=5e-3)
    assert "because of the file system" in text
    scaling, _ = predict(box, COPY, "--link", "100", "--storage", "0.8")
    assert scaling["steps"][-1]["items_per_second"] == pytest.approx(1e8 / 4, abs=100)
    scaling, _ = predict(box, COPY, "--link", "0.8", "--storage", "1000")
    assert scaling["steps"][-1]["items_per_second"] == pytest.approx(48e8 / 4, abs=1e4)
    assert scaling["steps"][-1]["bound"] == "each node's link"


def test_what_stays_with_one_rank_stops_it(box):
    source = ENDLESS.replace("add FileWriter", RECURRENCE + "add FileWriter")
    assert "rank 0: " in predict(box, source, "--link", "1000")[0]["limit"]
    assert predict(box, source, "--link", "0.1")[0]["limit"] == "the link of rank 0"
    scaling, text = predict(box, ranges(middle=DYNAMIC))
    assert scaling["useful_nodes"] == 1
    assert "stops at 1 node, because of dynamic rates" in text


def test_wrong_options(box):
    for options, phrase in [
        (["--nodes", "4"], "--nodes needs --predict"),
        (["--predict", "--link", "4"], "--link needs --nodes"),
        (["--predict", "--nodes", "0"], "at least 1"),
        (["--predict", "--nodes", "2", "--link", "2,5"], "number of Gbit/s"),
        (["--predict", "--mpi"], "--mpi does not apply"),
    ]:
        assert phrase in box.millrace("x.str", *options, status=2).stderr
