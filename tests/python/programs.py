"""Small programs that several tests share, so that each is built once."""

import numpy as np

FIR = """
float->float filter Fir(int n, float[n] taps) {
    float gain = 1;
    handler scale(float factor) { gain *= factor; }
    work pop 2 peek n push 1 {
        float sum = 0;
        for (int i = 0; i < n; i++) sum += taps[i] * peek(i);
        push(gain * sum);
        pop(); pop();
    }
}"""
TAPS = [1.0, -2.0, 3.0, 0.5]

SUM = "int->int filter Sum { int sum; work pop 1 push 1 { sum += pop(); push(sum); } }"

# It gives n copies of 60 / n. It faults at 0, and never ends at -1.
REPEAT = """
int->int filter Repeat {
    work pop 1 push * {
        int n = pop();
        int share = 60 / n;
        while (n == -1) share = share * 3 + 1;
        for (int i = 0; i < n; i++) push(share);
    }
}"""


def copying(kind, before=""):
    return f"{before} {kind}->{kind} filter Copy {{ work pop 1 push 1 {{ push(pop()); }} }}"


def fir(x):
    return np.correlate(x, TAPS, "valid")[::2] if len(x) >= len(TAPS) else np.zeros(0)


def signal(*shape):
    """Whole numbers, so that every order of a sum gives the same float."""
    return np.random.default_rng(1).integers(-99, 99, shape).astype(np.float32)
