"""The families of sweeps.py for long linear filters, whose work grows as the logarithm of the taps."""

from collections.abc import Callable
from math import log2

import numpy as np
from scipy import signal
from sweep_families import Family, Samples, fir, linear

WEIGHTS = "init { for (int i = 0; i < n; i++) weights[i] = sin(1 + i) / (i + 1) * TURN; }"


def peeking(sample: str, tap: str, turn: str = "1") -> str:
    return f"""add {sample}->{sample} filter {{
        {tap}[n] weights;
        {WEIGHTS.replace("TURN", turn)}
        work pop 1 peek n push 1 {{
            {sample} sum = 0;
            for (int i = 0; i < n; i++) sum += weights[i] * peek(i);
            push(sum);
            pop();
        }}
    }}"""


def convert(source: str, target: str) -> str:
    return f"add {source}->{target} filter {{ work pop 1 push 1 {{ push(({target})pop()); }} }}"


RING = f"""add float->float filter {{
    float[n] weights, ring;
    int next;
    {WEIGHTS.replace("TURN", "1")}
    work pop 1 push 1 {{
        ring[next] = pop();
        next = (next + 1) % n;
        float sum = 0;
        for (int i = 0; i < n; i++) sum += weights[i] * ring[(next + i) % n];
        push(sum);
    }}
}}"""
EXPAND = "add float->float filter { work pop 1 push 2 { push(pop()); push(0); } }"


def family(
    name: str, source: str, expect: Callable[[Samples, int], Samples], item: str = "float"
) -> Family:
    """The sizes cover the change from a kernel's FFT to partitioned convolution."""
    return Family(name, 256, source, expect, lambda n: 8 * log2(n), linear, linear, item)


def plain(x: Samples, n: int) -> Samples:
    return fir(x, n, 1, 1)


LINEAR = [
    family("fir", "add Fir(n, 1, 1);", plain)._replace(first=16, doublings=16),
    family(
        "fir-complex",
        peeking("complex", "complex", "(1 + 2i)"),
        lambda x, n: plain(x, n) * (1 + 2j),
        "complex",
    ),
    family(
        "fir-double",
        convert("float", "double") + peeking("double", "double") + convert("double", "float"),
        plain,
    ),
    family("fir-decimating", "add Fir(n, 4, 1);", lambda x, n: fir(x, n, 4, 1)),
    family(
        "fir-interpolating",
        EXPAND + "add Fir(n, 1, 1);",
        lambda x, n: plain(signal.upfirdn([1, 0], x, 2), n),
    ),
    family("fir-ring", RING, lambda x, n: plain(np.concatenate([np.zeros(n - 1), x]), n)),
]
