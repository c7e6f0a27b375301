"""Files of every format, as other programs write them."""

import json
import math
import struct
import wave

from support import MILLRACE, Case, pack, unpack


def through(kind, rates="pop 1 push 1", body="push(pop());"):
    return f"{kind}->{kind} filter Through {{ work {rates} {{ {body} }} }}"


class Formats(Case):
    """On the interpreter, which shares the run time, and starts faster."""

    def run_with(self, source, *options, **more):
        self.write("program.str", source)
        return self.command(MILLRACE, "program.str", "--interpret", *options, **more)

    def floats(self, *options, kind="float", **more):
        return unpack("float", self.run_with(through(kind), *options, **more).stdout)

    def sox(self, *words, **more):
        return self.command("sox", "-R", "-D", *words, **more).stdout

    def test_integers_are_scaled(self):
        for name, data, wanted in [
            ("a.S16", struct.pack("<3h", -32768, 1, 16384), [-1, 2**-15, 0.5]),
            ("a.s32", struct.pack("<2i", -(2**31), 2**30), [-1, 0.5]),
            ("a.cs8", struct.pack("2b", -128, 32), [-1, 0.25]),
            ("a.Cu8", bytes([0, 255]), [-127.5 / 128, 127.5 / 128]),
            ("a.cfile", pack("float", [3.5, -1]), [3.5, -1]),
        ]:
            self.write(name, data)
            self.assertEqual(self.floats("--input", name), wanted)
            self.run_with(through("float"), "--input", name, "--output", "b" + name)
            self.assertEqual(self.read("b" + name), data)
        self.assertEqual(self.floats("--input", "a.cs8", kind="complex"), [-1, 0.25])
        done = self.run_with(through("int"), "--input", "a.Cu8", "--output-format", "f32")
        self.assertEqual(unpack("float", done.stdout), [0, 255])

    def test_output_rounds_and_clips(self):
        values = pack("float", [1, -2, 0.49 / 128, 0.51 / 128, math.nan])
        words = ["--output-format", "s8", "--stats=stats.json"]
        done = self.run_with(through("float"), *words, input=values)
        self.assertEqual(struct.unpack("5b", done.stdout), (127, -128, 0, 1, 0))
        self.assertEqual(self.stats()["clipped"], 2)

    def test_sound_from_files_and_pipes(self):
        encodings = [["-b", bits] for bits in ["8", "16", "24", "32"]] + [["-e", "float"]]
        cases = [("wav", encoding, channels) for encoding in encodings for channels in "12"]
        for kind, encoding, channels in [*cases, ("flac", ["-b", "16"], "2"), ("aiff", [], "1")]:
            with self.subTest(kind=kind, encoding=encoding, channels=channels):
                made = ["-n", "-r", "8000", "-c", channels, *encoding, "-t", kind]
                tone = ["synth", "2.5", "sine", "440", "sine", "100", "vol", "0.7"]
                name = f"in.{kind.upper()}"
                self.sox(*made, name, *tone)
                wanted = unpack("float", self.sox("-t", kind, name, "-t", "f32", "-"))
                self.assert_close(self.floats("--input", name), wanted, 2e-7)
                for data in [self.read(name), self.sox(*made, "-", *tone)]:
                    self.assert_close(self.floats("--input-format", kind, input=data), wanted, 2e-7)

    def test_bad_sound_names_the_cause(self):
        self.sox("-n", "-r", "8000", "-b", "16", "-c", "1", "in.wav", "synth", "1", "sine", "440")
        whole = self.read("in.wav")
        for data, kind, phrase in [
            (whole[:5044], "float", "truncated after 2500 frames"),
            (whole[:30], "float", "header is truncated"),
            (b"1,2,3\n" * 50, "float", "not a sound file"),
            (whole, "complex", "has 1 channel, but"),
        ]:
            self.write("bad.wav", data)
            for options in [["--input", "bad.wav"], ["--input-format", "wav"]]:
                done = self.run_with(through(kind), *options, input=data, status=1)
                self.assertIn(phrase, done.stderr)
                self.assertEqual(len(done.stdout), 10000 * ("frames" in phrase))
        self.assertIn("like a WAV", self.run_with(through("float"), input=whole).stderr)

    def test_sound_output_follows_the_input(self):
        self.sox("-n", "-r", "8000", "-b", "16", "-c", "2", "in.wav", "synth", "1", "sine", "440")
        halve = through("float", "pop 4 push 2", "push(pop()); push(pop()); pop(); pop();")
        self.run_with(halve, "--input", "in.wav", "--output", "out.wav")
        with wave.open(str(self.folder / "out.wav")) as sound:
            self.assertEqual(sound.getparams()[:4], (2, 2, 4000, 4000))
            frames = sound.readframes(4000)
        self.assertEqual(frames[4:8], self.read("in.wav")[52:56])
        for kind in ["wav", "flac"]:
            piped = self.run_with(halve, "--input", "in.wav", "--output-format", kind).stdout
            self.assertTrue(self.sox("-t", kind, "-", "-t", "s16", "-", input=piped) == frames)
            again = self.run_with(
                through("int"), "--input-format", kind, "--output-format", "s16", input=piped
            )
            self.assertTrue(again.stdout == frames)
        self.write("out.flac", "precious")
        self.run_with(halve, "--output", "out.flac", "--output-rate", "1M", status=2)
        self.assertEqual(self.read("out.flac"), b"precious")
        mix = through("float", "pop 2 push 1", "push(pop() + pop());")
        self.assertIn(
            "--output-channels",
            self.run_with(mix, "--input", "in.wav", "--output", "out.wav").stderr,
        )
        self.assertIn(
            "takes for one",
            self.run_with(through("float", "pop 1 peek 2 push 1"), "--input", "in.wav").stderr,
        )
        self.write("out.wav", "precious")
        self.assertIn("--output-rate", self.run_with(halve, "--output", "out.wav", status=2).stderr)
        self.assertEqual(self.read("out.wav"), b"precious")

    def test_text_as_people_save_it(self):
        for text in [
            b"1.5 -2\t3e2,4",
            b"\xef\xbb\xbf1.5,-2\r\n\r\n300,4,,\r\n",
            b"# caf\xe9, 5\r1.5\r-2 # more\r+300\r4.\r",
            b'"1.5";"-2"\n3E+02;4\n',
            "1.5\t-2\r\n300\t4\r\n".encode("utf-16"),
        ]:
            self.write("in.CSV", text)
            self.assertEqual(self.floats("--input", "in.CSV"), [1.5, -2, 300, 4])
        for text, kind, phrase in [
            ("time,level\n", "float", "line 1: expected a number or a # comment, not 'time'"),
            ("1\r\n\r\n1,5;2,5\r\n", "float", "line 3: commas separate numbers"),
            ('"1,5"', "float", "line 1: numbers need a decimal point"),
            ("3.0\n2.5\n", "int", "line 2: expected a whole number"),
            ("1,2\n#N/A,4\n", "float", "line 2: a cell holds the error 'N/A'"),
            ("\x01\x02", "float", "this is not text"),
        ]:
            self.write("in.txt", text)
            self.assertIn(
                phrase, self.run_with(through(kind), "--input", "in.txt", status=1).stderr
            )
        self.write("in.txt", "1\n2, ,3 # end")
        self.assertIn(
            "line 2: empty cells", self.run_with(through("int"), "--input", "in.txt").stderr
        )
        values = pack("float", [0.1, -1e-20, math.inf, 3])
        self.run_with(through("complex"), "--output", "out.csv", input=values)
        self.assertEqual(self.read("out.csv"), b"0.100000001,-9.99999968e-21\ninf,3\n")

    def test_sigmf(self):
        described = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 96000}}
        self.write("in.sigmf-meta", b"\xef\xbb\xbf" + json.dumps(described).encode())
        self.write("in.sigmf-data", struct.pack("<4h", 16384, -8192, 0, 0))
        halve = through("complex", "pop 2 push 1", "push(pop()); pop();")
        self.run_with(halve, "--input", "in.sigmf-meta", "--output", "out.sigmf-data")
        self.assertEqual(unpack("float", self.read("out.sigmf-data")), [0.5, -0.25])
        written = json.loads(self.read("out.sigmf-meta"))["global"]
        self.assertEqual(
            (written["core:datatype"], written["core:sample_rate"]), ("cf32_le", 48000)
        )
        self.write("in.sigmf-meta", '{"global": {"core:datatype": "cf64_be"}}')
        self.assertIn("cf64_be", self.run_with(halve, "--input", "in.sigmf-data", status=1).stderr)

    def test_pad_and_repeat(self):
        sums = through("int", "pop 2 peek 4 push 1", "push(peek(3) + pop() + pop());")
        source = f"{sums} int->int pipeline Both {{ add Through(); add Through(); }}"
        self.write("in.bin", pack("int", range(1, 12)))
        self.write("in.txt", "1 2 3")
        for options, wanted, left in [([], [45], 7), (["--pad"], [45, 55, 30], 0)]:
            done = self.run_with(source, "--input", "in.bin", "--stats=stats.json", *options)
            self.assertEqual(unpack("int", done.stdout), wanted)
            self.assertEqual(self.stats()["items_unconsumed"], left)
        done = self.run_with(through("int"), "--input", "in.txt", "--repeat", "-i", "7")
        self.assertEqual(unpack("int", done.stdout), [1, 2, 3, 1, 2, 3, 1])
        done = self.run_with(through("int"), "--repeat", input=b"", status=2)
        self.assertIn("cannot rewind standard input", done.stderr)

    def test_the_compiler_sets_defaults(self):
        self.build(through("float"), "--input-format", "u8", "--output-format", "text")
        self.assertEqual(self.command("./program", input=b"\x80").stdout, b"0.00390625\n")
        self.command("./program", "--input-format", "s8", "--output", "out.s8", input=b"\x05")
        self.assertEqual(self.read("out.s8"), b"\x05")
        words = ["--run", "--output", "fir.f32", "--", "--output", "out.txt"]
        done = self.command(MILLRACE, "program.str", *words, input=pack("float", [2]))
        self.assertIn("--output names the executable", done.stderr)
        self.assertEqual(self.read("fir.f32")[:4], b"\x7fELF")
        self.assertEqual(self.read("out.txt"), b"2\n")
