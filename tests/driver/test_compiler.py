"""The compiler's command line, its dumps and its samples."""

import re
from xml.etree import ElementTree

import pytest

from tests.support import (
    COPY,
    MILLRACE,
    between_files,
    one_filter,
    pack,
    sample,
    shipped,
    side_by_side,
)
from tests.support.compare import assert_close

SAMPLES = {
    "hello": [1, 4],
    "fir": [1, 0.70711] * 2,
    "fm": [1000, 0.48] * 2,
    "fft": [10, 1, 20, 1],
    "morse": [19, 20],
    "hopper": [1, 2],
}

BRANCHES = "for (int i = 0; i < 250; i++) add pipeline { add Pair(i); add Smooth(); }"
BANK = between_files(side_by_side(BRANCHES), "float")
BANK += """
float->float filter Pair(float gain) { work pop 2 peek 3 push 1 { push(gain * peek(2) + pop() * pop()); } }
float->float filter Smooth { float last; work pop 1 push 1 { last += pop(); push(last); } }
"""


def run_sample(box, name):
    box.build(sample(name))
    outputs = [box.interpret("-i", "2").stdout]
    for device in ["host", box.device]:
        outputs.append(box.run("-i", "2", "--device", device, "--stats=stats.json").stdout)
        assert box.launches(on_host=device == "host") > 0
    return [[float(x) for x in re.findall(rb"[\d.]+", output)] for output in outputs]


def test_sample_sort(box):
    seed, keys = 1, []
    for _ in range(32):
        seed = (seed * 1664525 + 1013904223) % 2**32
        keys.append((seed >> 16 & 0x7FFF) % 100)
    for numbers in run_sample(box, "sort"):
        assert numbers == sorted(keys[:16]) + sorted(keys[16:])


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(box, name):
    for numbers in run_sample(box, name):
        assert_close(numbers, SAMPLES[name], 0, 1e-4)


def test_run(box):
    box.write("hello.str", sample("hello"))
    done = box.millrace("hello.str", "--run", "--", "-i", "2", "--device", "host")
    assert done.stdout == b"Hello, 1\nHello, 4\n"
    assert [path.name for path in box.folder.iterdir()] == ["hello.str"]


def test_top_and_several_files(box):
    box.write("a.str", 'void->void filter A { work { print("a"); } }')
    box.write("b.str", 'void->void filter B { work { print("b"); } }')
    words = [MILLRACE, "a.str", "b.str", "--library", "-i2", "--top"]
    assert box.command(*words, "B").stdout == b"bb"
    assert "no stream named 'C'" in box.command(*words, "C", status=1).stderr


def test_source_as_saved(box):
    for name in SAMPLES:
        text, outputs = sample(name), set()
        for variant in [
            text.encode(),
            text.replace("\n", "\r\n").encode(),
            text.replace("\n", "\r").encode(),
            text.rstrip().encode("utf-8-sig"),
            ("// caf\xe9\n" + text).encode("latin-1"),
            ("/* \u03c0 */" + text).encode(),
        ]:
            box.write("saved.str", variant)
            outputs.add(box.millrace("saved.str", "--interpret", "-i1").stdout)
        assert [len(output) > 0 for output in outputs] == [True]
    box.write("saved.str", sample("hello").encode("utf-16"))
    assert "UTF-16" in box.millrace("saved.str", status=1).stderr


def test_text_stays_text(box):
    name = 'a "b" %s $(c) */ ??/ <&\\N>\n\xe9.bin'
    quoted = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    source = COPY.replace("out.bin", quoted).replace("pop() + 1", "8 / pop()")
    box.write(f"{name}.str", source)
    box.write("in.bin", pack("int", [2, 0]))
    box.millrace(f"{name}.str", "-o", f"{name}.run")
    assert f"{name}.str:4:" in box.command(f"./{name}.run", status=1).stderr
    assert box.read(name) == pack("int", [4])
    assert box.graph(source)["filters"][2]["file"] == name
    picture = ElementTree.fromstring(box.compile("--dump-graph=svg").stdout)
    assert name.replace("\n", " ") in list(picture.itertext())


def test_wrong_usage(box):
    for words, message in [
        (["-O3"], "-O0, -O1 and -O2"),
        (["--dump-graph=png"], "text, dot, svg or json"),
        (["--run", "--interpret"], "exclude each other"),
        (["--interpret", "--emit", "folder"], "--emit does not apply"),
        (["--dump-graph", "-o", "name"], "-o does not apply"),
        (["--interpret", "--device", box.device], "--device does not apply"),
        (["--batch", "3"], "an option of the executable"),
    ]:
        assert message in box.compile(*words, source=COPY, status=2).stderr
    assert "no source file" in box.millrace(status=2).stderr


def test_failed_builds_harm_nothing(box):
    box.write("program.str", COPY)
    box.write("program", "precious")
    box.write("other.str", COPY)
    for words, env, message in [
        (["absent.str", "-o", "program"], {}, "absent.str"),
        (["program.str", "-o", "program"], {"CC": "false"}, "the C compiler failed"),
        (["program.str", "-o", "program", "--profile", "absent"], {}, "not a shipped profile"),
        (["program.str", "-o", "./program.str"], {}, "is the same file as the input"),
        (["program.str", "-o", "other.str"], {}, "would replace a StreamIt source"),
        (["program.str", "-o", "absent/program"], {}, "cannot write absent/program: No such"),
        (["program.str", "-o", "program", "absent.c"], {}, "cannot read absent.c: No such"),
        (["program.str", "-o", "program", "-labsent"], {}, "error: cannot find -labsent;"),
        (["program.str", "-o", "/dev/full"], {}, "No space left on device"),
    ]:
        assert message in box.millrace(*words, env=env, status=1).stderr
    assert (box.read("program"), box.read("program.str")) == (b"precious", COPY.encode())


def test_emit(box):
    box.build(sample("fir"), "--emit", "code", "--profile", "generic-cpu")
    assert b"LowPass_work_" in box.read("code/program.c")
    assert b"kernel " in box.read("code/plan1-generic-cpu.cl")


def test_json(box):
    graph = box.graph(BANK)
    assert graph["version"] == 1
    assert graph["predicted_ns_per_iteration"] > 0
    shapes = {partition["id"]: partition["shape"] for partition in graph["partitions"]}
    keys = ["pop", "peek", "push", "repetitions", "state"]
    filters = graph["filters"]
    found = [(f["name"], *(f[key] for key in keys), shapes[f["partition"]]) for f in filters]
    assert found.count(("Pair", 2, 3, 1, 1, "none", "lanes")) == 250
    assert found.count(("Smooth", 1, 1, 1, 1, "recurrence", "host")) == 250
    assert found[0] == ("FileReader", 0, 0, 1, 2, "none", "host")
    assert {channel["type"] for channel in graph["channels"]} == {"float"}
    assert len(graph["channels"]) == 752
    assert graph["partitions"][2]["cause"] == "state"
    assert "Smooth carries 'last'" in graph["partitions"][2]["reason"]


def test_large_graphs_fold(box):
    for source, most_lines, phrase in [
        (BANK, 30, "250 x pipeline"),
        (sample("sort").replace("size = 16", "size = 64"), 110, "formed like #1"),
    ]:
        assert len(box.graph(source)["filters"]) > 500
        text = box.compile("--dump-graph").stdout.decode()
        assert len(text.partition("\nqueues\n")[0].splitlines()) < most_lines
        assert phrase in text
        picture = box.compile("--dump-graph=svg").stdout.decode()
        assert picture.count('class="node"') < most_lines
        assert phrase in picture


def test_partitions_follow_the_model(box):
    def kernels(*flags, name="fft"):
        partitions = box.graph(sample(name), *flags)["partitions"]
        return [partition for partition in partitions if partition["shape"] == "lanes"]

    box.write("small.json", shipped("generic-cpu") | {"warp_width": 4, "local_memory_bytes": 20000})
    assert [k["lanes"] for k in kernels("--profile", "generic-cpu")] == [8]
    assert len(kernels("--profile", "generic-cpu", "-O0")) == 10
    assert len(kernels("--profile", "small.json", name="fir")) > 1
    small = kernels("--profile", "small.json")
    assert {k["lanes"] for k in small} == {4}
    assert max(k["working_set_bytes"] for k in small) <= 20000


def test_steps_outweigh_shifting_a_long_window(box):
    members = """work pop 1 peek 100 push 1 {
        int sum;
        for (int i = 0; i < 100; i++) sum += i * peek(i);
        push(sum);
        pop();
    }"""
    kernel = box.graph(one_filter(members), "--profile", "generic-cpu")["partitions"][1]
    assert kernel["step"] >= 32


def test_a_window_beyond_the_cache_is_not_shifted_in_every_firing(box):
    source = one_filter("work pop 1 peek 48001 push 1 { push(peek(48000) + 3 * pop()); }")
    assert box.graph(source, "--profile", "generic-cpu")["partitions"][1]["cause"] == "in_place"
    box.write("in.bin", pack("int", range(400000)))
    box.build(source)
    box.run()
    assert box.items("int") == [4 * i + 48000 for i in range(352000)]
