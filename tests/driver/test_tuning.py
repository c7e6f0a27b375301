"""The search, and what it stores. No outcome rests on a close race."""

import json
import os
import signal

import pytest

from tests.support import COPY, MILLRACE, SOURCES, pack, side_by_side
from tests.support.sandbox import read_until

# Stands in for the C compiler, and spoils the plans of the first candidates, the default first.
SPOILER = """#!/bin/sh
case "$*" in *"-c plans.c") ;; *) exec cc "$@" ;; esac
echo >>"$0.count"
case $(wc -l <"$0.count") in
1) sed -i 's/.pays = /.batch = 8, &/' plans.c ;;
2) echo '__attribute__((constructor)) void spoil(void) { __builtin_trap(); }' >>plans.c ;;
3) echo '__attribute__((constructor)) void spoil(void) { for (;;) sleep(1); }' >>plans.c ;;
4) sed -i 's/12345/12399/' kernel_text.h ;;
*) sed -i 's/.batch = [0-9]*,//' plans.c ;;
esac
exec cc "$@"
"""


def tunings(box):
    return sorted(box.folder.glob("data/millrace/tunings/*"))


def start_tuner(box, *flags, env=None):
    return box.start(MILLRACE, "program.str", "--device", box.device, *flags, env=env)


# Plain cc cannot link a sanitized run time.
@pytest.mark.unsanitized
def test_bad_candidates_are_dropped_and_ctrl_c_keeps_the_best(box):
    box.write("program.str", COPY.replace("+ 1", "+ 12345"))
    box.write("spoiler", SPOILER)
    (box.folder / "spoiler").chmod(0o755)
    process = start_tuner(box, "--tune=600", "-o", "program", env={"CC": f"{box.folder}/spoiler"})
    text = read_until(process.stderr, b"x, the best so far").decode()
    for reason in ["it crashed", "it did not end within", "its output is wrong: item 0"]:
        assert f"dropped, because {reason}" in text
    process.send_signal(signal.SIGINT)
    assert "using the tuning" in process.finish()
    assert list(box.scratch.iterdir()) == []
    assert not (box.folder / "out.bin").exists()
    box.write("in.bin", pack("int", range(500)))
    box.run("--device", box.device, "--stats=stats.json")
    assert box.items("int") == list(range(12345, 12845))
    assert box.stats()["tuned"]


def test_a_stored_tuning_is_used_until_it_is_stale(box):
    box.write("out.bin", "precious")
    box.write("real.bin", pack("int", range(100)))
    box.build(COPY, "--tune=1", "--input", "real.bin")
    assert box.read("out.bin") == b"precious"
    (path,) = tunings(box)
    fixture = box.read_json(SOURCES / "tests" / "stored_files" / "tuning-1.json")
    keys = ["source", "program", "device", "driver", "compiler"]
    tuning = fixture | {key: box.read_json(path)[key] for key in keys}

    def dump(source=COPY, *flags):
        done = box.compile("--dump-graph=json", *flags, source=source)
        return json.loads(done.stdout)["knobs"], done.stderr

    box.write(path, tuning)
    for source in [COPY, "\ufeff" + COPY.replace("\n", "\r\n")]:
        knobs, messages = dump(source)
        assert knobs == fixture["knobs"]
        assert f"using the tuning {path}" in messages
    for flags in [["--knobs", "none"], ["-O1"], ["--profile", "generic-cpu"]]:
        assert dump(COPY, *flags) == ("none", "")
    for text, source, message in [
        (tuning, COPY.replace("+ 1", "+ 2"), "stale, and is ignored: the program"),
        (tuning | {"driver": "older"}, COPY, "stale, and is ignored: the driver"),
        (tuning | {"knobs": "lanes=5"}, COPY, "damaged, and is ignored: lanes"),
        ({"version": 1}, COPY, "damaged"),
        ('{"version": 1, "sou', COPY, "damaged"),
    ]:
        box.write(path, text)
        knobs, messages = dump(source)
        assert knobs == "none"
        assert f"{path} is {message}" in messages


def test_a_tuning_of_another_release_is_followed_as_far_as_its_knobs_exist(box):
    """Its checksum covered that release's built-in library, so it is found by the source's path."""
    box.build(COPY, "--tune=1")
    (path,) = tunings(box)
    fixture = box.read_json(SOURCES / "tests" / "stored_files" / "tuning-1.json")
    tuning = fixture | {key: box.read_json(path)[key] for key in ["source", "device", "driver"]}
    path.unlink()
    path = path.with_stem("0" * len(path.stem))
    for knobs in [fixture["knobs"], f"gone=3,{fixture['knobs']},shape=oval"]:
        box.write(path, tuning | {"knobs": knobs})
        done = box.compile("--dump-graph=json")
        assert json.loads(done.stdout)["knobs"] == fixture["knobs"]
        assert f"using the tuning {path}" in done.stderr
    os.utime(path, (0, 0))
    assert "stale, and is ignored: the program" in box.compile("--dump-graph=json").stderr


def test_seeded_data_that_faults_asks_for_input(box):
    box.write("program.str", COPY.replace("pop() + 1", "1000 / pop()"))
    messages = box.compile("--tune=1", status=1).stderr
    assert "give --tune a real file with --input" in messages
    assert "program.str:4" in messages
    assert not (box.folder / "a.out").exists()
    assert "absent" in box.compile("--tune=1", "--input=absent", status=1).stderr
    assert "regular file" in box.compile("--tune=1", "--input=-", status=1).stderr
    box.write("in.bin", pack("int", range(1, 50)))
    assert "using the tuning" in box.compile("--tune=1", "--input=in.bin").stderr


def test_tuners_take_turns_and_a_killed_one_harms_nothing(box):
    box.build(COPY, "--tune=1")
    (path,) = tunings(box)
    first = start_tuner(box, "--tune=600")
    read_until(first.stderr, b"the default: timed")
    second = start_tuner(box, "--tune=1", "-O1")
    read_until(second.stderr, b"waiting for another")
    first.kill()
    assert "using the tuning" in second.finish()
    assert len(tunings(box)) == 2
    assert f"using the tuning {path}" in box.build(COPY).stderr


@pytest.mark.pocl
def test_it_starts_from_the_plan_that_would_run(box):
    twice = side_by_side('for (int i = 0; i < 2; i++) add FileWriter<int>("/dev/null");')
    source = COPY.replace('add FileWriter<int>("out.bin");', twice)
    box.build(source, "--tune=1", "--profile=generic-gpu", "--profile=generic-cpu", "--device=cpu")
    assert "generic-cpu" in json.loads(tunings(box)[0].read_text())["options"]


def test_a_request_to_end_cleans_up(box):
    box.write("program.str", COPY)
    process = start_tuner(box, "--tune=600")
    read_until(process.stderr, b"tuning for")
    process.terminate()
    process.finish(-signal.SIGTERM)
    assert list(box.scratch.iterdir()) == []
    assert not (box.folder / "a.out").exists()
