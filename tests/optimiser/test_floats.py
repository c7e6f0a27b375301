"""The guarantee of docs/optimisations.md: an optimised program only rounds differently."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.support import between_files, cases, side_by_side

DRAW = np.random.default_rng(1)


def hostile_signal(stretch):
    """Passages of every kind, each a few times so long, between stretches of noise."""
    draw = np.random.default_rng(2)

    def noise(count=2):
        return draw.standard_normal(count * stretch + draw.integers(stretch))

    def with_one(value):
        return np.concatenate([noise(1), [value], noise(1)])

    passages = [
        0 * noise(),
        1e-4 * noise(),
        np.sign(noise(6)),
        np.round(3 * noise()) + 20000,
        noise(4)[: 4 * stretch] * np.logspace(0, -25, 4 * stretch),
        1e30 * noise(),
        *map(with_one, [np.nan, np.inf, -1e36, 1e3]),
    ]
    parts = [part for passage in passages for part in (passage, noise(1))]
    return np.concatenate([noise(8), *parts]).astype("f4")


def matrix_filter(weights, pop, finish):
    """A filter with a row of weights for each value that it pushes. It skips those that are 0."""
    rows, peek = weights.shape
    values = ", ".join(f"{weight:.9e}" for weight in weights.ravel())
    return f"""add float->float filter {{
        float[{weights.size}] w = {{{values}}};
        work pop {pop} peek {peek} push {rows} {{
            for (int row = 0; row < {rows}; row++) {{
                float sum;
                for (int i = 0; i < {peek}; i++)
                    if (w[row * {peek} + i] != 0) sum += w[row * {peek} + i] * peek(i);
                push(sum {finish});
            }}
            for (int i = 0; i < {pop}; i++) pop();
        }}
    }}"""


def random_weights(*shape):
    return DRAW.standard_normal(shape).astype("f4")


# Weights, the pop rate, what is done to each sum, and the profile.
LONG_FILTERS = {
    "short": (random_weights(1, 70), 1, "", "generic-cpu"),
    "with retries": (random_weights(1, 1200), 1, "", "generic-cpu"),
    "whole": (np.sign(random_weights(1, 127)), 1, "/ 127 + 3", "generic-cpu"),
    "whole on a GPU": (np.sign(random_weights(1, 800)), 1, "", "generic-gpu"),
    "resampler": (random_weights(2, 900), 3, "", "generic-cpu"),
    "two columns": (np.kron(random_weights(1, 200), np.eye(2)), 2, "", "generic-cpu"),
}


def outputs(box, source, signal, *flags):
    """Those of the interpreter, the host, and the device with two sizes of batch."""
    box.write("in.bin", np.asarray(signal, "f4").tobytes())
    box.build(source, *flags)
    box.interpret()
    results = [np.frombuffer(box.read("out.bin"), "f4")]
    for options in [["host"], [box.device, "--batch", "3001"], [box.device]]:
        box.run("--stats=stats.json", "--device", *options)
        results.append(np.frombuffer(box.read("out.bin"), "f4"))
    assert box.launches() > 0
    return results


@pytest.mark.parametrize(
    "weights, pop, finish, profile",
    cases(LONG_FILTERS, ["with retries", "resampler", "two columns", "whole on a GPU"]),
)
def test_each_output_of_an_fft_is_bounded_by_its_own_inputs(box, weights, pop, finish, profile):
    source = between_files(matrix_filter(weights, pop, finish), "float")
    (made,) = box.graph(source, "--profile", profile)["transformations"]
    assert made["kind"] == "fft"
    signal = hostile_signal(weights.shape[1])
    written, *results = outputs(box, source, signal, "--profile", profile)
    windows = sliding_window_view(signal, weights.shape[1])[::pop]
    bounds, is_exact = [], []
    for row in weights:
        weighed = windows[:, row != 0]
        size = np.abs(row).sum(dtype="f8") * np.abs(weighed).max(axis=1).astype("f8")
        bounds.append(64 * 2.0**-24 * size)
        is_whole = (row == np.round(row)).all() & (weighed == np.round(weighed)).all(axis=1)
        is_exact.append(is_whole & (size <= 2**24))
    bound = np.where(np.transpose(is_exact), 0, np.transpose(bounds)).ravel()
    finite = np.isfinite(written)
    assert (bound == 0).sum() > weights.shape[1] // pop // 2 and not finite.all()
    for got in results:
        np.testing.assert_array_equal(got[~finite], written[~finite])
        assert got[bound == 0].tobytes() == written[bound == 0].tobytes()
        rounding = 2.0**-22 * np.abs(written[finite]) * bool(finish)
        assert (np.abs(got[finite] - written[finite]) <= bound[finite] + rounding).all()


def stage(work, pop=1, peek=1, members=""):
    rates = f"pop {pop} peek {max(pop, peek)} push 1"
    return f"add float->float filter {{ {members} work {rates} {{ {work} }} }}"


def moving_sum(count, finish=""):
    loop = f"float s; for (int i = 0; i < {count}; i++) s += peek(i);"
    return stage(f"{loop} push(s {finish}); pop();", peek=count)


def gain(factor):
    return stage(f"push(pop() * {factor});")


KEEP_ONE_IN_FOUR = stage("push(pop()); pop(); pop(); pop();", pop=4)
DIFFERENCE = stage("push(peek(1) - peek(0)); pop();", peek=2)
KAHAN = "float s, c; for (int i = 0; i < 64; i++) {"
KAHAN += " float y = pop() - c; float t = s + y; c = (t - s) - y; s = t; } push(s);"
EDGE = "float s, t; for (int i = 0; i < 60; i++) { s += peek(i); t += peek(i + 60); }"
EDGE += " push(s - t); pop();"
DC_BLOCKER = "float x = pop(); y = x - last + 0.9 * y; last = x; push(y);"
WHOLE = np.round(40 * DRAW.standard_normal(20000))
NOISE = DRAW.standard_normal(20000)
CLOSE = 8e6 + np.round(4 * DRAW.standard_normal(20000)) / 2

# Programs that must give the interpreter's very bits for that input.
EXACT = {
    "a mean": (moving_sum(10, "/ 10") + KEEP_ONE_IN_FOUR, WHOLE),
    "a sum and a gain": (moving_sum(30) + gain(0.1) + gain(3) + KEEP_ONE_IN_FOUR, WHOLE),
    "thirds, summed": (stage("push(pop() / 3);") + moving_sum(9) + KEEP_ONE_IN_FOUR, 3 * WHOLE),
    "a small weight": (stage("push(pop() + pop() * 1e-12);", 2) + gain(4), [0, 5e8] * 5000),
    "an offset": (stage("push(pop() - 8e6);") + moving_sum(100) + KEEP_ONE_IN_FOUR, CLOSE),
    "a difference": (DIFFERENCE + DIFFERENCE + moving_sum(3) + KEEP_ONE_IN_FOUR, CLOSE),
    "a scaled difference": (gain(0.3) + DIFFERENCE + KEEP_ONE_IN_FOUR, CLOSE),
    "less its mean": (moving_sum(101, "/ 101 - peek(50)"), 101325 + np.round(NOISE / 3)),
    "less a whole mean": (moving_sum(128, "* 0.0078125 - peek(64)"), 101325 + WHOLE),
    "an edge": (stage(EDGE, peek=120), np.repeat(NOISE[:50], 400)),
    "a copy beside a sum": (side_by_side(gain(1) + moving_sum(300)), WHOLE),
    "a compensated sum": (gain(2) + stage(KAHAN, 64), 1000 + NOISE),
    "rounding by a constant": (gain(2) + stage("push(pop() + 3 - 3);") + gain(2), 1e-7 * NOISE),
    "the same in two filters": (
        stage("push(pop() + 3);") + stage("push(pop() - 3);"),
        1e-7 * NOISE,
    ),
    "half the digits": (
        stage("float x = pop(); float c = 4097 * x; push(c - (c - x));") + KEEP_ONE_IN_FOUR,
        NOISE,
    ),
    "a blocked offset": (stage(DC_BLOCKER, members="float y, last = 8e6;"), [8e6] * 20000),
    "a first value that has faded": (
        stage("y = 0.5 * y + abs(pop()); push(iter() > 400 ? y : 0);", members="float y = 1;"),
        [0] * 20001,
    ),
    "the signs of silence": (
        side_by_side(
            stage("float s; s -= 0.3 * pop(); s -= 0.7 * peek(0); push(s);", peek=2)
            + f"add pipeline {{ {moving_sum(100)} {gain(-2)} }}"
        )
        + stage("push(pop()); pop(); pop();", 3),
        [0] * 20000,
    ),
    "the signs of one weight": (
        side_by_side(
            stage("float s; s -= 0.3 * pop(); push(s);")
            + f"add pipeline {{ {stage('float s; s += 0.3 * pop(); push(s);')} {gain(-2)} }}"
            + f"add pipeline {{ {moving_sum(9)} {stage('float s; s -= pop(); push(s);')} }}"
            + gain(-0.3)
        )
        + stage("push(pop()); pop(); pop();", 3),
        [0] * 20000,
    ),
    "two products": (stage("float a = pop(), b = pop(); push(a * b - b * a);", 2), NOISE),
    "a quotient and a root": (stage("push(sqrt(abs(pop())) / pop());", 2), NOISE),
    "denormals": (gain(1e-39) + stage("push(abs(pop()));") + gain(1e30), NOISE),
}


@pytest.mark.parametrize(
    "profile", [pytest.param("generic-cpu", marks=pytest.mark.thorough), "generic-gpu"]
)
def test_what_is_exact_as_written_stays_exact(box, profile):
    """The cases share one build, and each has files of its own."""
    programs = []
    for number, (statements, signal) in enumerate(EXACT.values()):
        box.write(f"in{number}", np.asarray(signal, "f4").tobytes())
        reader, writer = f'FileReader<float>("in{number}")', f'FileWriter<float>("out{number}")'
        programs.append(f"add void->void pipeline {{ add {reader}; {statements} add {writer}; }}")
    branches = "\n".join(programs)
    source = f"void->void splitjoin Top {{ split roundrobin(0); {branches} join roundrobin(0); }}"
    box.build(source, "--profile", profile)

    def results():
        return {name: box.read(f"out{number}") for number, name in enumerate(EXACT)}

    box.interpret()
    written = results()
    assert all(len(each) > 1000 for each in written.values())
    for device in ["host", box.device]:
        box.run("--stats=stats.json", "--device", device)
        assert [name for name, got in results().items() if got != written[name]] == []
    assert box.launches() > 0


def test_a_combined_filter_does_not_touch_the_gaps_in_its_window(box):
    weights = random_weights(1, 120) * (DRAW.random(120) < 0.3).astype("f4")
    source = between_files(matrix_filter(weights, 1, "") + KEEP_ONE_IN_FOUR, "float")
    assert box.graph(source)["transformations"][0]["kind"] == "combine"
    written, *results = outputs(box, source, np.where(np.arange(20000) % 997, NOISE, np.nan))
    for got in results:
        np.testing.assert_array_equal(np.isnan(got), np.isnan(written))


def test_a_loop_fuses_its_products_on_every_device(box):
    """The second product is not a float, so only a fused sum is left with its last digits."""
    loop = "float s; for (int i = 0; i < 2; i++) s += pop() * pop(); push(s);"
    source = between_files(stage(loop, 4), "float")
    near_one = 1 + 2.0**-12
    signal = [-1, 1 + 2.0**-11, near_one, near_one] * 5000
    written, *results = outputs(box, source, signal)
    assert not written.any()
    assert all((got == 2.0**-24).all() for got in results)
    assert not any(got.any() for got in outputs(box, source, signal, "--strict-float"))


def test_denormals_are_flushed_on_request(box):
    source = between_files(stage("push(pop() * pop());", 2), "float")
    written, *results = outputs(box, source, [1e-20, 1e-20, 2, 3] * 5000, "--flush-denormals")
    assert written[0] > 0
    assert all(got.tolist() == [0, 6] * 5000 for got in results)
