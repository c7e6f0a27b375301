"""What the tests of the packet receivers share."""

import binascii

import numpy as np

from tests.stdlib.blocks import filters_on_host
from tests.support import SOURCES

FLAG = "01111110"


def build_sample(box, name, *flags):
    """Builds a file of samples/receivers. A GPU's plan may leave only its printing on the host."""
    source = (SOURCES / f"samples/receivers/{name}.str").read_text()
    program = name.replace("/", "-")
    built = box.compile("-o", program, "--profile", "generic-cpu", *flags, source=source)
    assert built.stderr == ""
    assert {*filters_on_host(box, *flags)} <= {"PrintFrames", "PrintPages"}
    return lambda *words: box.command(f"./{program}", "--device", "host", *words).stdout


def lines_for(box, receiver, samples, name="in.f32"):
    box.write(name, np.asarray(samples, "c8" if name.endswith("cf32") else "f4").tobytes())
    return receiver("--input", name).decode().splitlines()


def with_check(frame):
    """Appends the check sequence of HDLC, which is XMODEM's CRC reflected and inverted."""
    reflected = bytes(int(f"{byte:08b}"[::-1], 2) for byte in frame)
    crc = int(f"{binascii.crc_hqx(reflected, 0xFFFF):016b}"[::-1], 2) ^ 0xFFFF
    return frame + crc.to_bytes(2, "little")


def stuffed(data):
    return "".join(f"{byte:08b}"[::-1] for byte in data).replace("11111", "111110")


def as_bits(text):
    return np.frombuffer(text.encode(), "u1").astype(int) - ord("0")


def as_items(frames):
    return [item for frame in frames for item in [*frame, -1]]
