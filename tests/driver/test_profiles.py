"""Reading profiles, and calibration."""

import json

import pytest

from tests.support import COPY, cases, shipped

COMMON = {"multiply_add_ns", "sine_ns", "load_ns", "launch_ns", "concurrent_kernels"}
COMMON |= {"memory_gb_per_second", "host_sine_ns", "host_write_ns"}
OF_DRIVERS = {"barrier_ns", "transfer_gb_per_second"}


def predict(box, *flags, status=0):
    return box.compile("--predict=json", *flags, source=COPY, status=status)


def test_bad_profile(box):
    good = shipped("generic-cpu")
    lacking = {key: value for key, value in good.items() if key != "compute_units"}
    for profile, status, messages in [
        (good | {"warp_width": -1}, 1, ['"warp_width" must']),
        (good | {"sine_ns": -0.5}, 1, ['"sine_ns" must']),
        (good | {"host_read_ns": "fast"}, 1, ['"host_read_ns" must']),
        (good | {"idle_watts": 9, "busy_watts": 3}, 1, ['"busy_watts" must']),
        (good | {"has_doubles": 0}, 1, ['"has_doubles" must be true or false']),
        (good | {"version": 2}, 1, ['"version"']),
        (lacking, 1, ['"compute_units" is missing']),
        (lacking | {"compute_unit": 2}, 1, ['"compute_unit" is', 'mean "compute_units"']),
        (good | {"lanch_ns": 5}, 0, ['"lanch_ns" is ignored; did you mean "launch_ns"']),
        (good | {"comment": "mine"}, 0, ['"comment" is ignored\n']),
        ("{,}", 1, ["line 1"]),
    ]:
        box.write("bad.json", profile)
        done = predict(box, "--profile", "bad.json", status=status)
        for message in messages:
            assert message in done.stderr


def check_figures(profile, keys):
    for key in COMMON | keys:
        assert profile[key] > 0, key
        assert profile["sources"][key] == "measured", key
    assert profile["version"] == 1
    for check in profile["overlap_checks"]:
        assert check["overlap"] in ["none", "partial", "full"]
        assert min(check["predicted"], check["measured"]) > 0


@pytest.mark.pocl
@pytest.mark.parametrize("device", cases({"host": ["host"], "cpu": ["cpu"]}, ["cpu"]))
def test_a_calibration_is_stored_and_used(box, device):
    box.write("sys/class/hwmon/hwmon0/name", "board\n")
    box.write("sys/class/hwmon/hwmon0/power1_input", "20000000\n")
    assert "round 2 of" in box.millrace("--calibrate", "--device", device).stderr
    (path,) = box.folder.glob("data/millrace/profiles/*")
    profile = json.loads(path.read_text())
    keys = {"second_cache_ns", "stream_ns", "idle_watts", "busy_watts"}
    check_figures(profile, keys if device == "host" else keys | OF_DRIVERS)
    assert profile["idle_watts"] == pytest.approx(20, abs=5)
    assert profile["sine_ns"] > profile["multiply_add_ns"]

    def own(done):
        predictions = json.loads(done.stdout)["predictions"]
        return next(entry for entry in predictions if entry["profile"] == profile["name"])

    done = predict(box)
    assert done.stderr == ""
    assert (own(done)["calibrated"], own(done)["power"]) == (True, "measured")
    for text, word in [(profile | {"driver": "older"}, "stale"), ("{", "damaged")]:
        box.write(path, text)
        done = predict(box)
        assert f"{path} is {word}, and is ignored" in done.stderr
        assert not own(done)["calibrated"]


@pytest.mark.pocl
@pytest.mark.thorough
def test_calibration_of_work_groups(box):
    """A given profile's kind holds, so a CPU can stand in for a GPU."""
    sheet = shipped("arm-mali-g610") | {"max_work_group_size": 32, "work_items_per_unit": 64}
    box.write("sheet.json", sheet)
    words = ["--calibrate", "--device", "cpu", "--profile", "sheet.json", "-o", "mine.json"]
    assert "power is unavailable" in box.millrace(*words).stderr
    profile = box.read_json("mine.json")
    check_figures(profile, {"memory_latency_ns"} | OF_DRIVERS)
    assert (profile["kind"], profile["registers_per_work_item"]) == ("gpu", 64)
    assert profile["sources"]["busy_watts"] == "assumed"
    assert predict(box, "--profile", "mine.json").stderr == ""
    assert not list(box.folder.glob("data/millrace/profiles/*"))


@pytest.mark.pocl
def test_wrong_usage(box):
    box.write("program.str", COPY)
    for words, status, message in [
        (["--calibrate", "program.str"], 2, "a source file does not apply"),
        (["--calibrate", "--device=host", "--profile=generic-gpu", "-o", "x"], 2, "is not a gpu"),
        (["--calibrate", "--device", "99"], 1, "no OpenCL device '99'"),
        (["--calibrate", "-o", "absent/p.json"], 1, "cannot write absent/p.json"),
        (["--calibrate", "--device=cpu", "--profile=generic-gpu"], 2, "is not a gpu"),
        (["program.str", "--tune=0"], 2, "at least 1"),
        (["program.str", "--tune", "--interpret"], 2, "--tune does not apply"),
        (["program.str", "--tune", "--knobs", "jam=2"], 2, "exclude each other"),
        (["program.str", "--knobs", "lanes=3"], 2, "lanes takes a power of two"),
        (["program.str", "--knobs", "lanes@1=4"], 2, "lanes holds for the whole program"),
        (["program.str", "--knobs", "step@Copy=4"], 2, "step@ takes a filter's id"),
        (["program.str", "--knobs", "lane=4"], 2, "'lane=4' is not"),
        (["program.str", "--objective", "power"], 2, "time or energy"),
        (["program.str", "--predict", "-o", "x"], 2, "-o does not apply"),
        (["program.str", "--input", "x"], 2, "option of the executable"),
    ]:
        assert message in box.millrace(*words, status=status).stderr
