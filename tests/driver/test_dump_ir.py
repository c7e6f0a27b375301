"""--dump-ir, and the table of options that it is a row of."""

import re

import pytest

from tests.support import sample

PROGRAM = r"""
void->void pipeline Top {
    add FileReader<float>("in %s \"quoted\".bin");
    add Scale(3);
    add Difference();
    add Show();
}
float->float filter Scale(float gain) { work pop 1 push 1 { push(pop() * gain); } }
float->float filter Difference {
    float last;
    work pop 1 push 1 { float x = pop(); push(x - last); last = x; }
}
float->void filter Show { work pop 1 { print("%n */ \"\n"); println(pop()); } }
"""


def dump(box, name, *flags, source=PROGRAM):
    return box.compile(f"--dump-ir={name}", *flags, source=source).stdout.decode()


def passes(box):
    message = box.compile("--dump-ir=nothing", source=PROGRAM, status=2).stderr
    return re.split(", | or ", re.search("takes (.*), not 'nothing'", message)[1])


def test_every_pass_prints_and_builds_nothing(box):
    names = passes(box)
    assert {"elaborate", "specialise", "remove-state", "rewrite"} < set(names)
    for name in names:
        text = dump(box, name, "--profile=generic-cpu", source=sample("hopper"))
        assert "BandPass" in text, name
        assert text.count("{") == text.count("}"), name
    assert [path.name for path in box.folder.iterdir()] == ["program.str"]


def test_specialisation_replaces_parameters_and_tapes(box):
    assert "push(peek(-1) * gain);" in dump(box, "elaborate")
    assert "out[0] = in[0] * 3.0;" in dump(box, "specialise")


def test_state_is_gone_from_the_rewritten_graphs(box):
    assert "Without its state" not in dump(box, "schedule")
    assert "Without its state" in dump(box, "remove-state")
    for profile in ["generic-cpu", "generic-gpu"]:
        assert "pop 1 peek 2;" in dump(box, "rewrite", "--strict-float", "--profile", profile)


def test_kernels_follow_the_profile(box):
    source = sample("fft")
    assert "barrier_local();" in dump(box, "map", "--profile=generic-gpu", source=source)
    assert "barrier_local();" not in dump(box, "map", "--profile=generic-cpu", source=source)


def test_text_stays_text(box):
    text = dump(box, "specialise")
    assert r'file "in %s \"quoted\".bin";' in text
    assert r'print("%n */ \"\n");' in text


def test_errors_still_fail(box):
    source = "void->void filter A { work { x; } }"
    done = box.compile("--dump-ir=specialise", source=source, status=1)
    assert (done.stdout, "program.str:1:" in done.stderr) == (b"", True)


@pytest.mark.parametrize(
    "words, message",
    [
        ("--dump-ir=map -o x", "-o does not apply with --dump-ir"),
        ("--dump-ir=map --tune", "--tune does not apply with --dump-ir"),
        ("--dump-ir=map --dump-graph", "exclude each other"),
        ("--shared --run", "--shared does not apply with --run"),
        ("--shared -i 3", "-i does not apply with --shared"),
        ("--check --output-rate 8k", "--output-rate does not apply with --check"),
        ("--input-format a=u8", "for one file is an option of the executable"),
        ("--run --pad --repeat", "--pad and --repeat exclude each other"),
        ("--run --latency soon", "--latency takes milliseconds"),
        ("--devices", "a source file does not apply with --devices"),
        ("--inpu x", "--help lists the options"),
    ],
)
def test_refused_options(box, words, message):
    assert message in box.compile(*words.split(), source=PROGRAM, status=2).stderr
