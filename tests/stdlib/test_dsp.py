"""The dsp library, against closed forms and SciPy."""

import cmath
import math

import numpy as np
import pytest
from scipy.signal import firwin, freqz

from tests.support import pack, unpack
from tests.support.compare import assert_close

RATE = 48000
DTYPES = {"float": "f4", "complex": "c8", "double": "f8", "dcomplex": "c16"}


def tone(frequency, count, rate=RATE):
    return [cmath.exp(2j * math.pi * frequency * n / rate) for n in range(count)]


def cosine(frequency, count, rate=RATE):
    return [z.real for z in tone(frequency, count, rate)]


def response(impulse, frequency):
    return complex(freqz(impulse, worN=[frequency], fs=RATE)[1][0])


def low_pass(count, cutoff):
    return firwin(count, cutoff, fs=1, window=("kaiser", 8)).tolist()


def apply(box, kinds, body, samples, *options, status=0):
    source = f"import dsp; {kinds} pipeline Top {{ {body} }}"
    is_complex = [kind == "complex" for kind in kinds.split("->")]
    flat = [x for z in samples for x in [z.real, z.imag][: 1 + is_complex[0]]]
    flags = options or ["--interpret"]
    done = box.compile(*flags, source=source, input=pack("float", flat), status=status)
    if status:
        return done.stderr
    assert done.stderr == ""
    values = unpack("float", done.stdout)
    return [*map(complex, values[::2], values[1::2])] if is_complex[1] else values


def real(box, stream, samples):
    return apply(box, "float->float", f"add {stream};", samples)


def typed(box, kind, body, samples):
    source = f"import dsp; {kind}->{kind} pipeline Top {{ {body} }}"
    done = box.interpret(source=source, input=np.asarray(samples, DTYPES[kind]).tobytes())
    assert done.stderr == ""
    return np.frombuffer(done.stdout, DTYPES[kind])


def near(got, wanted, margin=1e-5):
    assert_close(got, wanted, 0, margin)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("Butterflies(1, 1)", "'Butterflies' is private"),
    ],
)
def test_misuse_is_reported_at_the_add(box, stream, message):
    first = apply(box, "complex->complex", f"add {stream};", [], status=1).splitlines()[0]
    assert first.startswith("program.str:1:")
    assert message in first
