"""The commands of the manual and of the samples, and what is installed beside them."""

import math
import re
import wave

from support import BUILD, MILLRACE, SOURCES, Case, unpack


class Manual(Case):
    def shell(self, script):
        # Debian's NumPy is for Debian's Python.
        path = {"PATH": f"{BUILD}:/usr/bin:{self.environment['PATH']}"}
        return self.command("bash", "-eo", "pipefail", "-c", script, env=path).stdout.decode()

    def copy_files(self, folder, root):
        """Without their modes, since make distcheck's sources are read-only."""
        for path in folder.rglob("*.*"):
            self.write(path.relative_to(root), path.read_bytes())

    def check_page(self, name):
        """A source that starts with a comment of its name is saved. Lines after a $ are run, and
        what follows must be printed, with ... for anything."""
        self.copy_files(SOURCES / "samples", SOURCES)
        blocks = re.findall(r"```(\w*)\n(.*?)```", (SOURCES / name).read_text(), re.DOTALL)
        for kind, text in blocks:
            if kind == "streamit":
                self.write(text.split()[1], text)
            steps = re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:[^$].*\n)*)", text, re.MULTILINE)
            for command, shown in steps * (kind == "console"):
                pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
                self.assertRegex(self.shell(f"({command}) 2>&1").strip(), f"(?s)\\A{pattern}\\Z")
        self.assertIn("console", dict(blocks))

    def test_readme(self):
        self.check_page("README.md")

    def test_tutorial(self):
        self.check_page("docs/tutorial.md")

    def test_coming_from(self):
        self.check_page("docs/coming-from.md")

    def run_sample(self, name):
        """By the commands at its top."""
        path = SOURCES / "samples" / f"{name}.str"
        self.copy_files(path.parent, path.parent)
        return self.shell("\n".join(re.findall(r"^//   (.*)", path.read_text(), re.MULTILINE)))

    def tone_over_noise(self, name, frequency):
        self.assertEqual(self.shell(f"sox --i -r {name}"), "48000\n")
        samples = unpack("float", self.command("sox", name, "-t", "f32", "-").stdout)[480:43680]
        turns = [2 * math.pi * frequency * n / 48000 for n in range(43200)]
        tone = sum(
            2 * sum(x * shape(t) for x, t in zip(samples, turns, strict=True)) ** 2 / 43200
            for shape in [math.cos, math.sin]
        )
        return 10 * math.log10(tone / (sum(x * x for x in samples) - tone))

    def test_radio(self):
        self.run_sample("filters/radio")
        self.assertGreater(self.tone_over_noise("tone.wav", 1000), 40)
        self.shell(
            "millrace sources.str --top Stations --run -i 2400000 --output-format cu8 |"
            "./radio --send Mixer.tune=600e3 --output other.wav --device cpu"
        )
        self.assertGreater(self.tone_over_noise("other.wav", 2500), 40)
        graph = self.graph(self.read("radio.str").decode())
        (mixer,) = (node for node in graph["filters"] if node["name"] == "Rotator")
        self.assertNotEqual(graph["partitions"][mixer["partition"]]["shape"], "host")

    def rows(self, name):
        header, pixels = self.read(name)[:15], self.read(name)[15:]
        self.assertEqual((header, len(pixels)), (b"P6\n256 256\n255\n", 3 * 65536))
        return [pixels[768 * row : 768 * (row + 1)] for row in range(256)]

    def test_spectrogram(self):
        self.run_sample("filters/spectrogram")
        row = self.rows("sweep.ppm")[40]
        self.assertAlmostEqual(
            max(range(256), key=lambda x: sum(row[3 * x : 3 * x + 3])), 81, delta=1
        )

    def test_edges(self):
        self.run_sample("filters/edges")
        row = self.rows("disc.ppm")[127][::3]
        self.assertEqual([x for x in range(254) if row[x] > 100], [47, 48, 206, 207])

    def test_resampler(self):
        self.run_sample("filters/resampler")
        with wave.open(str(self.folder / "studio.wav")) as sound:
            self.assertEqual(sound.getparams()[:4], (1, 2, 48000, 48000))

    def test_channeliser(self):
        lines = self.run_sample("filters/channeliser").splitlines()
        self.assertEqual(
            [float(level) > -20 for level in lines[2].split()], [1, 0, 1, 0, 0, 0, 0, 0]
        )

    def test_library_examples(self):
        self.assertEqual(self.run_sample("library/smooth"), "peak 0.50\npeak 1.00\n")

    def test_every_option_is_in_the_manuals(self):
        self.write("a.str", "void->void filter A { work {} }")
        texts = [[MILLRACE, "--help"], [MILLRACE, "a.str", "--interpret", "--", "--help"]]
        options = re.findall(
            r"--[a-z-]{2,}", "".join(self.command(*t).stdout.decode() for t in texts)
        )
        for page in ["share/millrace.1", "docs/usage.md"]:
            text = (SOURCES / page).read_text().replace("\\-", "-")
            self.assertEqual({option for option in options if option not in text}, set(), page)

    def test_completion(self):
        script = f". {SOURCES}/share/millrace.bash; set +e; _millrace millrace %s; echo ${{COMPREPLY[*]}}"
        self.assertEqual(self.shell(script % "--st x"), "--stats --storage --strict-float\n")
        self.assertEqual(self.shell(script % "cs --input-format"), "cs16 cs8\n")
