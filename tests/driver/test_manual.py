"""The commands of the manual and of the samples, and what is installed beside them."""

import math
import re
import wave

import pytest

from tests.support import BUILD, MILLRACE, SOURCES, unpack


def shell(box, script):
    # Debian's NumPy is for Debian's Python.
    path = {"PATH": f"{BUILD}:/usr/bin:{box.environment['PATH']}"}
    return box.command("bash", "-eo", "pipefail", "-c", script, env=path).stdout.decode()


def copy_files(box, folder, root):
    """Without their modes, since make distcheck's sources are read-only."""
    for path in folder.rglob("*.*"):
        box.write(path.relative_to(root), path.read_bytes())


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md", "docs/coming-from.md"])
def test_page(box, name):
    """A source that starts with a comment of its name is saved. Lines after a $ are run, and
    what follows must be printed, with ... for anything."""
    copy_files(box, SOURCES / "samples", SOURCES)
    blocks = re.findall(r"```(\w*)\n(.*?)```", (SOURCES / name).read_text(), re.DOTALL)
    for kind, text in blocks:
        if kind == "streamit":
            box.write(text.split()[1], text)
        steps = re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:[^$].*\n)*)", text, re.MULTILINE)
        for command, shown in steps * (kind == "console"):
            pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
            assert re.search(f"(?s)\\A{pattern}\\Z", shell(box, f"({command}) 2>&1").strip())
    assert "console" in dict(blocks)


def run_sample(box, name):
    """By the commands at its top."""
    path = SOURCES / "samples" / f"{name}.str"
    copy_files(box, path.parent, path.parent)
    return shell(box, "\n".join(re.findall(r"^//   (.*)", path.read_text(), re.MULTILINE)))


def tone_over_noise(box, name, frequency):
    assert shell(box, f"sox --i -r {name}") == "48000\n"
    samples = unpack("float", box.command("sox", name, "-t", "f32", "-").stdout)[480:43680]
    turns = [2 * math.pi * frequency * n / 48000 for n in range(43200)]
    tone = sum(
        2 * sum(x * shape(t) for x, t in zip(samples, turns, strict=True)) ** 2 / 43200
        for shape in [math.cos, math.sin]
    )
    return 10 * math.log10(tone / (sum(x * x for x in samples) - tone))


def test_radio(box):
    run_sample(box, "filters/radio")
    assert tone_over_noise(box, "tone.wav", 1000) > 40
    stations = "millrace sources.str --top Stations --run -i 2400000 --output-format cu8"
    radio = f"./radio --send Mixer.tune=600e3 --output other.wav --device {box.device}"
    shell(box, f"{stations} | {radio}")
    assert tone_over_noise(box, "other.wav", 2500) > 40
    graph = box.graph(box.read("radio.str").decode())
    (mixer,) = (node for node in graph["filters"] if node["name"] == "Rotator")
    assert graph["partitions"][mixer["partition"]]["shape"] != "host"


def rows(box, name):
    header, pixels = box.read(name)[:15], box.read(name)[15:]
    assert (header, len(pixels)) == (b"P6\n256 256\n255\n", 3 * 65536)
    return [pixels[768 * row : 768 * (row + 1)] for row in range(256)]


def test_spectrogram(box):
    run_sample(box, "filters/spectrogram")
    row = rows(box, "sweep.ppm")[40]
    assert max(range(256), key=lambda x: sum(row[3 * x : 3 * x + 3])) == pytest.approx(81, abs=1)


def test_edges(box):
    run_sample(box, "filters/edges")
    row = rows(box, "disc.ppm")[127][::3]
    assert [x for x in range(254) if row[x] > 100] == [47, 48, 206, 207]


def test_resampler(box):
    run_sample(box, "filters/resampler")
    with wave.open(str(box.folder / "studio.wav")) as sound:
        assert sound.getparams()[:4] == (1, 2, 48000, 48000)


def test_channeliser(box):
    lines = run_sample(box, "filters/channeliser").splitlines()
    assert [float(level) > -20 for level in lines[2].split()] == [1, 0, 1, 0, 0, 0, 0, 0]


def test_library_examples(box):
    assert run_sample(box, "library/smooth") == "peak 0.50\npeak 1.00\n"


def test_every_option_is_in_the_manuals(box):
    box.write("a.str", "void->void filter A { work {} }")
    texts = [[MILLRACE, "--help"], [MILLRACE, "a.str", "--interpret", "--", "--help"]]
    options = re.findall(r"--[a-z-]{2,}", "".join(box.command(*t).stdout.decode() for t in texts))
    for page in ["share/millrace.1", "docs/usage.md"]:
        text = (SOURCES / page).read_text().replace("\\-", "-")
        assert {option for option in options if option not in text} == set(), page


def test_completion(box):
    script = f". {SOURCES}/share/millrace.bash; set +e; _millrace millrace %s; "
    script += "echo ${COMPREPLY[*]}"
    assert shell(box, script % "--st x") == "--stats --storage --strict-float\n"
    assert shell(box, script % "cs --input-format") == "cs16 cs8\n"
