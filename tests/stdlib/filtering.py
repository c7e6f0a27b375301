"""What the tests of filters and of changes of rate share."""

import numpy as np
from scipy.signal import firwin

from tests.stdlib.blocks import DTYPES, Block, program


def noise(count, kind="float", seed=1):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, count))
    return (real + 1j * imaginary if "complex" in kind else real).astype(DTYPES[kind])


def literal(values):
    return "{" + ", ".join(repr(float(value)) for value in np.ravel(values)) + "}"


def low_pass(count, cutoff):
    """The library's default design, with the cutoff in parts of the rate."""
    return firwin(count, cutoff, fs=1, window=("kaiser", 8))


def near(got, wanted, margin):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=margin, equal_nan=False)


def starts_as(got, wanted, margin, least=0.8):
    """`got` may stop early, as a branch does when another has a longer window."""
    assert len(got) >= least * len(wanted) > 0
    near(got, wanted[: len(got)], margin)


def branches(streams, weights, before):
    adds = " ".join(f"add {stream};" for stream in streams)
    join = f"join roundrobin({', '.join(map(str, weights))});"
    return f"{before} add splitjoin {{ split duplicate; {adds} {join} }}"


def take_apart(output, weights):
    rounds = output.reshape(-1, sum(weights))
    return [part.ravel() for part in np.split(rounds, np.cumsum(weights)[:-1], axis=1)]


def compiled(box, kind, streams, weights=None, before=""):
    """Builds the streams side by side, and returns a function that gives the output of each."""
    weights = weights or [1] * len(streams)
    block = Block(box, f"{kind}->{kind}", branches(streams, weights, before))
    return lambda samples, *words: take_apart(block(samples, *words), weights)


def interpret(box, kind, body, samples):
    data = np.asarray(samples, DTYPES[kind]).tobytes()
    done = box.interpret(source=program(f"{kind}->{kind}", body), input=data)
    assert done.stderr == ""
    return np.frombuffer(done.stdout, DTYPES[kind])


def designed(box, count, code):
    """The array `taps`, after the code has filled it in."""
    pushes = f"pop(); for (int i = 0; i < {count}; i++) push(taps[i]);"
    show = f"add double->double filter {{ work pop 1 push {count} {{ {pushes} }} }}"
    return interpret(box, "double", f"double[{count}] taps; {code} {show}", [0])
