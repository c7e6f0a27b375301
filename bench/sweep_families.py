"""The programs of sweeps.py. A family is one plainly written program with one size, `n`."""

from collections.abc import Callable
from math import isqrt, log2
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage, signal

Samples: TypeAlias = NDArray[Any]


def constant(_: int) -> int:
    return 1


def linear(n: int) -> int:
    return n


class Family(NamedTuple):
    name: str
    first: int  # size; the others are its doublings
    source: str  # the body of a pipeline with the parameter n
    expect: Callable[[Samples, int], Samples]  # the output, or its start, for an input and a size
    work: Callable[[int], float] = constant  # for each input item; only its growth counts
    span: Callable[[int], int] = linear  # the input items that the first output needs
    text: Callable[[int], float] = constant  # filters and table entries, which explain compile time
    item: str = "float"  # or complex, or int for bytes
    doublings: int = 10

    @property
    def sizes(self) -> list[int]:
        return [self.first << doubling for doubling in range(self.doublings + 1)]


DEFINITIONS = """
float->float filter Fir(int taps, int decimation, float k) {
    float[taps] weights;
    init { for (int i = 0; i < taps; i++) weights[i] = sin(k + i) / (i + 1); }
    work pop decimation peek taps push 1 {
        float sum = 0;
        for (int i = 0; i < taps; i++) sum += weights[i] * peek(i);
        push(sum);
        for (int i = 0; i < decimation; i++) pop();
    }
}
float->float filter AllPass(float a1, float a2) {
    float s1, s2;
    work pop 1 push 1 {
        float x = pop();
        float y = a2 * x + s1;
        s1 = a1 * (x - y) + s2;
        s2 = x - a2 * y;
        push(y);
    }
}
float->float filter Total(int count) {
    work pop count push 1 {
        float sum = 0;
        for (int i = 0; i < count; i++) sum += pop();
        push(sum);
    }
}
float->float filter Fold(float k) { work pop 1 push 1 { push(abs(pop() - k) - 0.25); } }
"""


def frames(x: Samples, n: int) -> Samples:
    return x[: len(x) // n * n].reshape(-1, n)


def fir(x: Samples, taps: int, decimation: int, k: float) -> Samples:
    places = np.arange(taps)
    sums: Samples = signal.correlate(x, np.sin(k + places) / (places + 1), "valid")
    return sums[::decimation]


def all_pass(x: Samples, a1: float, a2: float) -> Samples:
    return np.asarray(signal.lfilter([a2, a1, 1], [1, a1, a2], x))


def in_turn(x: Samples, n: int, stage: Callable[[Samples, int], Samples]) -> Samples:
    for i in range(n):
        x = stage(x, i)
    return x


def side_by_side(x: Samples, n: int, branch: Callable[[Samples, int], Samples]) -> Samples:
    return np.stack([branch(column, i) for i, column in enumerate(frames(x, n).T)], axis=1)


def bank(name: str, k: str, value: Callable[[int, int], float]) -> Family:
    """Each of n channels has a biquad and a FIR, whose parameters follow from k."""
    return Family(
        name,
        1,
        f"""add splitjoin {{
            split roundrobin;
            for (int i = 0; i < n; i++)
                add pipeline {{ add AllPass({k} - 0.5, 0.5); add Fir(16, 1, {k}); }}
            join roundrobin;
        }}""",
        lambda x, n: side_by_side(
            x, n, lambda x, i: fir(all_pass(x, value(i, n) - 0.5, 0.5), 16, 1, value(i, n))
        ),
        span=lambda n: 256 * n,
        text=linear,
    )


def height(n: int) -> int:
    """Of a picture of n pixels, which is square or twice as wide as high."""
    return isqrt(n) if isqrt(n) ** 2 == n else isqrt(n // 2)


def pictures(x: Samples, n: int) -> Samples:
    return frames(x, n).reshape(-1, height(n), n // height(n))


def picture_filter(work: str) -> str:
    return f"""int h = 1;
        while (4 * h * h <= n) h *= 2;
        int w = n / h;
        add float->float filter {{
            work pop n push n {{ {work} for (int i = 0; i < n; i++) pop(); }}
        }}"""


def blur(name: str, term: str, edge: str) -> Family:
    work = f"""for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {{
            float sum = 0;
            for (int i = -1; i <= 1; i++) for (int j = -1; j <= 1; j++) {{ {term} }}
            push(sum / 9);
        }}"""
    return Family(
        name,
        4096,
        picture_filter(work),
        lambda x, n: ndimage.uniform_filter(pictures(x, n), (1, 3, 3), mode=edge),
    )


WINDOWS = [
    Family(
        "peek-distance",
        60,
        """add int->int filter {
            work pop 1 peek 4 * n + 1 push 1 {
                push((peek(0) + peek(n) + peek(2 * n) + peek(3 * n) + peek(4 * n)) / 5);
                pop();
            }
        }""",
        lambda x, n: sliding_window_view(x, 4 * n + 1)[:, ::n].sum(axis=1) // 5,
        span=lambda n: 4 * n,
        item="int",
    ),
    Family(
        "delay",
        256,
        """add splitjoin {
            split duplicate;
            add Identity<float>;
            add float->float filter {
                prework push n { for (int i = 0; i < n; i++) push(0); }
                work pop 1 push 1 { push(pop() / 2); }
            }
            join roundrobin;
        }
        add Total(2);""",
        lambda x, n: x + np.concatenate([np.zeros(n), x[:-n] / 2]),
    ),
    Family(
        "ring-buffer",
        256,
        """add float->float filter {
            float[n] past;
            int next;
            work pop 1 push 1 {
                float x = pop();
                push(x + past[next] / 2);
                past[next] = x;
                next = (next + 1) % n;
            }
        }""",
        lambda x, n: x + np.concatenate([np.zeros(n), x[:-n] / 2]),
    ),
    Family(
        "sliding-maximum",
        4,
        """add float->float filter {
            work pop 1 peek n push 1 {
                float most = peek(0);
                for (int i = 1; i < n; i++) most = max(most, peek(i));
                push(most);
                pop();
            }
        }""",
        lambda x, n: sliding_window_view(x, n).max(axis=1),
        work=linear,
    ),
    Family(
        "decimation",
        2,
        "add Fir(8 * n, n, 1);",
        lambda x, n: fir(x, 8 * n, n, 1),
        span=lambda n: 8 * n,
        text=linear,
    ),
    Family(
        "table",
        1024,
        """add float->float filter {
            float[n] table;
            init { for (int i = 0; i < n; i++) table[i] = i % 1000; }
            work pop 1 push 1 { push(table[(int)(abs(pop()) * n) % n]); }
        }""",
        lambda x, n: np.floor(abs(x) * n) % n % 1000,
        span=constant,
        text=linear,
    ),
]

FIRINGS = [
    blur(
        "frame",
        "if (y + i >= 0 && y + i < h && x + j >= 0 && x + j < w) sum += peek((y + i) * w + x + j);",
        "constant",
    ),
    blur(
        "clamped-frame",
        """int row = y + i, column = x + j;
        if (row < 0) row = 0;
        if (row >= h) row = h - 1;
        column = column < 0 ? 0 : column >= w ? w - 1 : column;
        sum += peek(row * w + column);""",
        "nearest",
    ),
    Family(
        "transpose",
        4096,
        picture_filter(
            "for (int x = 0; x < w; x++) for (int y = 0; y < h; y++) push(peek(y * w + x));"
        ),
        lambda x, n: pictures(x, n).transpose(0, 2, 1),
    ),
    Family(
        "normalised-frame",
        4096,
        picture_filter(
            """float peak = 0;
            for (int i = 0; i < n; i++) peak = max(peak, abs(peek(i)));
            for (int i = 0; i < n; i++) push(peek(i) / peak);"""
        ),
        lambda x, n: frames(x, n) / abs(frames(x, n)).max(axis=1, keepdims=True),
    ),
    Family(
        "long-sum",
        4096,
        """add float->float filter {
            work pop n push 1 {
                float power = 0;
                for (int i = 0; i < n; i++) { float x = pop(); power += x * x; }
                push(power / n);
            }
        }""",
        lambda x, n: (frames(x, n) ** 2).mean(axis=1),
    ),
    Family(
        "summed-frames",
        4,
        """add float->float filter {
            work pop 1024 * n push 1024 {
                float[1024] sums;
                for (int frame = 0; frame < n; frame++)
                    for (int i = 0; i < 1024; i++) sums[i] += abs(pop());
                for (int i = 0; i < 1024; i++) push(sums[i]);
            }
        }""",
        lambda x, n: abs(frames(x, 1024 * n)).reshape(-1, n, 1024).sum(axis=1),
        span=lambda n: 1024 * n,
    ),
    Family(
        "fft",
        64,
        "add FFT(n);",
        lambda x, n: np.fft.fft(frames(x, n)),
        work=log2,
        text=linear,
        item="complex",
    ),
]

GRAPHS = [
    Family(
        "equal-ffts",
        1,
        """add splitjoin {
            split roundrobin(256);
            for (int i = 0; i < n; i++) add FFT(256);
            join roundrobin(256);
        }""",
        lambda x, _: np.fft.fft(frames(x, 256)),
        work=lambda _: 8,
        span=lambda n: 256 * n,
        text=linear,
        item="complex",
    ),
    bank("equal-channels", "1.0", lambda _i, _n: 1),
    bank("differing-channels", "1.0 * i / n", lambda i, n: i / n),
    Family(
        "filter-bank",
        1,
        """add splitjoin {
            split duplicate;
            for (int i = 0; i < n; i++) add pipeline { add Fir(16, 1, i); add Fold(0.5); }
            join roundrobin;
        }
        add Total(n);""",
        lambda x, n: np.sum([abs(fir(x, 16, 1, i) - 0.5) - 0.25 for i in range(n)], axis=0),
        work=linear,
        span=constant,
        text=linear,
    ),
    Family(
        "pipeline",
        4,
        "for (int i = 0; i < n; i++) add Fold(1.0 / (i + 1));",
        lambda x, n: in_turn(x, n, lambda x, i: abs(x - 1 / (i + 1)) - 0.25),
        work=linear,
        span=constant,
        text=linear,
    ),
    Family(
        "unlike-filters",
        1,
        # A divisor stays in the code, so no two of these share any.
        """for (int i = 0; i < n; i++)
            add int->int filter { work pop 1 push 1 { int x = pop(); push(x ^ x / (i + 2)); } }""",
        lambda x, n: in_turn(x, n, lambda x, i: x ^ x // (i + 2)),
        work=linear,
        span=constant,
        text=linear,
        item="int",
    ),
    Family(
        "iir-sections",
        1,
        "for (int i = 0; i < n; i++) add AllPass(1.0 * i / n - 0.5, 0.5);",
        lambda x, n: in_turn(x, n, lambda x, i: all_pass(x, i / n - 0.5, 0.5)),
        work=lambda n: 4 * n,
        span=constant,
        text=linear,
    ),
]

GENERAL = [*WINDOWS, *FIRINGS, *GRAPHS]
