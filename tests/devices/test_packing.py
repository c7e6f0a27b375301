"""8- and 16-bit samples, which a device with memory of its own converts."""

import math
import random
import struct

from differential import OCLGRIND
from sharing import DIVIDES, RECURRENCE, Sharing, ranges
from support import MILLRACE, pack

GPU = ["--profile", "generic-gpu", "--strict-float"]
THROUGH = """
void->void pipeline Through {
    add FileReader<float>("in.bin");
    add float->float filter { work pop 1 push 1 { push(pop() * 2); } }
    add FileWriter<float>("out.bin");
}
"""


def formats(incoming, outgoing):
    return ["--input-format", incoming, "--output-format", outgoing]


class Packing(Sharing):
    def prepare_bytes(self, source, length=60006):
        self.write("in.bin", random.Random(length).randbytes(length))
        self.build(source, *GPU)

    def compare(self, options, runs, status=0):
        """Each run must write, say and clip what the interpreter does."""
        wanted = self.interpret(*options, "--stats=stats.json", status=status).stderr
        clipped = self.stats()["clipped"]
        for words, environment in runs:
            done = self.command(
                *words, *options, "--stats=stats.json", env=environment, status=status
            )
            self.check_output()
            self.assertGreater(self.launches(), 0)
            if status:
                self.assertEqual(done.stderr, wanted)
            else:
                self.assertEqual(self.stats()["clipped"], clipped)

    def runs(self, *batches, device="1", env=None):
        return [(["./program", "--device", device, "--batch", size], env) for size in batches]

    def test_less_crosses_the_link(self):
        self.prepare_bytes(THROUGH, length=1 << 20)
        for incoming, outgoing, up, down in [("u8", "s16", 1, 2), ("s16", "s8", 1, 0.5)]:
            self.write("log", "")
            self.compare(formats(incoming, outgoing), self.runs(100000, env=self.meddle(log="log")))
            lines = [line.split() for line in self.read("log").decode().splitlines()]
            for direction, megabytes in [("up", up), ("down", down)]:
                moved = sum(int(size) for word, size in lines if word == direction) / 2**20
                self.assertTrue(megabytes <= moved < 1.1 * megabytes, f"{moved} MB {direction}")

    def test_rounding_and_clipping(self):
        self.build(THROUGH, *GPU)
        ties = [(n + 0.5) / scale for scale in [256, 65536] for n in range(-3, 3)]
        ends = [sign * (0.5 + n / 2**17) for sign in [1, -1] for n in [-512, -256, -1, 0, 1, 256]]
        odd = [math.nan, -math.nan, math.inf, -math.inf, 1e30, -1e30, -6e4, 300, 1e-40, -1e-12, 0]
        self.write("in.bin", pack("float", (ties + ends + odd) * 17))
        for outgoing in ["s16", "s8", "u8"]:
            self.compare(formats("raw", outgoing), self.runs(1000))
        # The host does whole groups in vectors, and the rest singly.
        for outgoing in ["u8", "s8", "s16"]:
            self.compare(formats("raw", outgoing), [])
            self.command(
                MILLRACE, "program.str", "--interpret", "--batch=1", "--output-format", outgoing
            )
            self.check_output()
        samples = struct.unpack("<35h", self.read("out.bin")[:70])
        self.assertEqual(samples[6:12], (-2, -2, 0, 0, 2, 2))
        self.assertEqual(samples[24:32], (0, 0, 32767, -32768, 32767, -32768, -32768, 32767))

    def check_ranges(self, source):
        self.prepare_bytes(source)
        for incoming, outgoing in [("u8", "s16"), ("s16", "s8"), ("s8", "u8")]:
            self.compare(formats(incoming, outgoing), self.runs(29, 1000))

    def test_windows_and_prework(self):
        self.check_ranges(ranges("float"))

    def test_ints_around_a_sequential_region(self):
        self.check_ranges(ranges(middle=RECURRENCE))

    def test_the_ends_of_files(self):
        self.prepare_bytes(ranges("float"), length=20001)
        for options in [["--pad"], ["--repeat", "-i", "3000"]]:
            self.compare([*formats("s16", "s16"), *options], self.runs(97))
        self.compare([*formats("u8", "wav"), "--output-rate", "8000"], self.runs(97))

    def test_beside_the_host_and_after_a_failure(self):
        self.prepare_bytes(ranges("float"))
        broken = self.meddle(fail="clEnqueueReadBuffer", after=40)
        runs = self.runs(29, device="host,1") + self.runs(29, device="1,1", env=broken)
        self.compare(formats("u8", "s16"), runs)

    def test_a_fault_is_replayed(self):
        self.build(DIVIDES, *GPU)
        self.write("in.bin", struct.pack("<10000h", *range(-4999, 5001)))
        self.compare(formats("s16", "s16"), self.runs(64, 100000), status=1)

    def test_under_oclgrind(self):
        self.prepare_bytes(ranges("float"), length=6000)
        words = [*OCLGRIND, "--log", "findings.log", "./program", "--device=0"]
        self.compare(formats("u8", "s16"), [(words, None)])
        self.assertEqual(self.read("findings.log"), b"")
