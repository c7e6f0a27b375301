"""Random graphs of linear filters and stable recurrences, whose arithmetic may be reordered.

Steps before the sums remove offsets or square. Steps after them take thresholds, roots, ratios and
angles, which turn an error that is small beside a loud neighbour into a large one.
"""

import math

from tests.random.filters import PRELUDE, braces
from tests.random.generator import Program
from tests.random.graphs import GraphWriter, Stream

OFFSET = 101325  # that some inputs ride on
ITEMS_IN_AN_ITERATION = 48  # what a whole program consumes in one of its own divides this

# Each makes y of x. The first gives NaN for 0, which padding must not let into a result.
BEFORE_SUMS = ["x / x * x", "x * x", "abs(x)", f"x - {OFFSET}", f"x - {OFFSET}", "x > 0 ? 1 : -1"]
BETWEEN_SUMS = [
    *["x / 1.5 - 0.125", "2 * x", "0.3 * x", "1000 * x", "1e-20 * x", "x / 10"],
    *["x + 384.0 - 384.0", "x + 12582912.0 - 12582912.0", "x / (1 + x * x)"],
    "x * SHARED[(int)(x - x)] / 77 * cos(iter() % 8)",
]
AFTER_SUMS = [
    *["x > 0 ? 1 : 0", "x >= 3 ? 1 : 0", "x == 0 ? 1 : 0", "floor(x)", "(int)x & 7"],
    *["sqrt(x)", "sqrt(abs(x))", "1 / x", "log10(abs(x))", "x / (abs(x) + 1e-30)"],
]
# Each makes y of a and b.
OF_PAIRS = ["a - b", "a + b * 1e-9", "(a + b) / 2"]
AFTER_PAIRS = ["a / b", "atan2(a, b)", "sqrt((a * a + b * b) / 2 - (a + b) / 2 * ((a + b) / 2))"]
AFTER_PAIRS += ["a > b ? 1 : 0", "a * b - b * a"]


class LinearWriter(GraphWriter):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.seed, self.random_filters, self.sequential = seed, 0, 0
        self.long_sums = 0  # how many more; they dominate the time

    def define(self, stem: str, head: str, lines: list[str], parameters: str = "") -> str:
        """Names hold the seed, so that many programs can share a source."""
        return super().define(f"{stem}{self.seed}_", head, lines, parameters)

    def step(self, *values: str) -> Stream:
        lines = ["float x = pop();", f"push({self.pick(*values)});"]
        return self.filter("Step", "float", "float", 1, 1, lines)

    def pair(self, *values: str) -> Stream:
        pops = self.pick(1, 2)
        lines = ["float a = peek(0); float b = peek(1);", f"push({self.pick(*values)});"]
        return self.filter("Pair", "float", "float", pops, 1, lines + ["pop();"] * pops, 2)

    def taps(self) -> int:
        if self.long_sums > 0 and self.chance(0.7):
            self.long_sums -= 1
            return self.pick(64, 90, 90, 127, 127, 150, 256, 400)
        return self.pick(0, 1, 2, 4, 9, 16, 30)

    def weight(self, taps: int) -> str:
        """An expression in k."""
        salt, middle = self.between(1, 99), (taps - 1) / 2
        return self.pick(
            f"sin(k * k + {salt}) / {math.sqrt(taps):.3f}",
            f"sin(0.3 * (k - {middle} + 1e-3)) / (k - {middle} + 1e-3) * sin(pi * (k + 0.01) / {taps}) / 3",
            f"exp(-20.0 * k / {taps})",
            f"1.0 / {taps}",
            f"(k * k + {salt}) % 7 < 3 ? 1 : -1",
            f"(k * {salt}) % 9 - 4",
            "1",
        )

    def stateful(self, fields: str, lines: list[str]) -> Stream:
        members = [fields, *braces("work pop 1 push 1", ["float x = pop();", *lines])]
        return Stream(self.define("Recurrence", "float->float filter", members) + "();", 1, 1)

    def sums(self) -> Stream:
        pops, pushes = self.pick(1, 1, 1, 2, 2, 3, 4), self.pick(1, 1, 1, 1, 2, 3)
        taps, stride = pops + self.taps(), self.pick(1, 1, 1, 2)
        members = [
            f"float[{taps + pushes}] weights;",
            f"init {{ for (int k = 0; k < {taps + pushes}; k++) weights[k] = {self.weight(taps)}; }}",
        ]
        work = [
            f"for (int row = 0; row < {pushes}; row++) {{",
            f"  float sum = {self.pick(0, 0, 0, 0, 0.25)};",
            f"  for (int k = {self.pick(0, 'row')}; k < {taps}; k += {stride})",
            "    sum += weights[k + row] * peek(k);",
            f"  push({self.pick('sum', 'sum', 'sum', f'sum / {taps}')});",
            "}",
            *["pop();"] * pops,
        ]
        members += braces(f"work pop {pops} peek {taps} push {pushes}", work)
        return Stream(self.define("Sums", "float->float filter", members) + "();", pops, pushes)

    def complex_sums(self) -> Stream:
        """On interleaved parts, with real or complex weights."""
        pops, taps = self.pick(2, 2, 4), 2 + self.taps() // 2
        weight = f"({self.weight(taps)}) * {self.pick('1', 'exp(0.7i * k)')}"
        work = [
            "complex sum;",
            f"for (int k = 0; k < {taps}; k++) {{",
            "  complex z; z.real = peek(2 * k); z.imag = peek(2 * k + 1); sum += weights[k] * z;",
            "}",
            self.pick(*["push(sum.real); push(sum.imag);"] * 2, "push(abs(sum)); push(arg(sum));"),
            *["pop();"] * pops,
        ]
        members = [
            f"complex[{taps}] weights;",
            f"init {{ for (int k = 0; k < {taps}; k++) weights[k] = {weight}; }}",
            *braces(f"work pop {pops} peek {2 * taps} push 2", work),
        ]
        return Stream(self.define("Complex", "float->float filter", members) + "();", pops, 2)

    def compensated_sum(self) -> Stream:
        trip = "float y = peek(k) - lost; float next = sum + y; lost = next - sum - y; sum = next;"
        count = self.pick(8, 40)
        lines = ["float sum, lost;", f"for (int k = 0; k < {count}; k++) {{ {trip} }}"]
        return self.filter(
            "Kahan", "float", "float", 2, 1, [*lines, "push(sum); pop(); pop();"], count
        )

    def recurrence(self) -> Stream:
        pole, size = self.pick(0.3, -0.6, 0.5, 0.9), self.pick(3, 16, 50)
        start, gain = self.pick("", " = 0.5"), 1 - abs(pole)
        ring = f"float[{size}] ring; int at; float sum"
        turn = [f"at = (at + 1) % {size};", f"push(sum / {size});"]
        return self.pick(
            lambda: self.stateful(
                f"float y{start};", [f"y = {pole} * y + {gain} * x;", "push(y);"]
            ),
            lambda: self.stateful(
                f"float y{start};", [f"y += {gain} * (abs(x) + 0.1 - y);", "push(y * x);"]
            ),
            lambda: self.stateful(
                f"float x1, x2, y1{start}, y2;",
                [
                    f"float y = {gain} * (x - x2) + {pole} * y1 - {pole * pole} * y2;",
                    "x2 = x1; x1 = x; y2 = y1; y1 = y; push(y);",
                ],
            ),
            lambda: self.stateful(f"{ring}{start};", ["sum += x - ring[at]; ring[at] = x;", *turn]),
            # Near-misses: these never forget, or are not linear in their state.
            lambda: self.stateful(f"{ring};", ["sum += x - 0.99 * ring[at]; ring[at] = x;", *turn]),
            lambda: self.stateful("float y;", ["y = 0.125 * x - y;", "push(0.125 * y);"]),
            lambda: self.stateful("float y;", ["y = max(x, 0.9 * y);", "push(y);"]),
            lambda: self.stateful("float y;", ["y = 0.5 * sin(x) * y + x;", "push(y);"]),
        )()

    def leaf(self, source: str, target: str) -> Stream:
        return self.pick(
            *[self.sums] * 8,
            *[self.recurrence] * 3,
            *[self.complex_sums] * 2,
            *[lambda: self.step(*BETWEEN_SUMS), lambda: self.pair(*OF_PAIRS)] * 2,
            self.compensated_sum,
            lambda: self.permutation(source),
            lambda: self.delay(source),
            lambda: self.filter("Expand", source, target, 1, 3, ["push(pop()); push(0); push(0);"]),
        )()

    def stream(self, source: str, target: str, depth: int) -> Stream:
        def branch() -> Stream:
            return self.stream(source, target, depth - 1)

        if depth <= 0 or self.chance(0.8):
            return self.leaf(source, target)
        if self.chance(0.4):
            return self.attempt(lambda: self.chain(source, target, [branch(), branch()]))
        return self.attempt(lambda: self.splitjoin(source, target, branch))

    def whole(self) -> Stream:
        """Its definitions are in `self.definitions`."""

        def parts() -> list[Stream]:
            self.long_sums = self.pick(1, 1, 2)
            streams = [self.step(*BEFORE_SUMS)] if self.chance(0.4) else []
            streams += [self.stream("float", "float", 2) for _ in range(self.pick(1, 1, 2, 2, 3))]
            if self.chance(0.6):
                streams.append(
                    self.step(*AFTER_SUMS) if self.chance(0.7) else self.pair(*AFTER_PAIRS)
                )
                streams += [self.leaf("float", "float")] if self.chance(0.2) else []
            return streams

        def fitting() -> Stream | None:
            stream = self.chain("float", "float", parts())
            fits = stream and ITEMS_IN_AN_ITERATION % stream.consumed == 0
            return stream if fits and 1 / 6 <= stream.gain <= 3 else None

        return self.attempt(fitting)

    def program(self) -> Program:
        lines = ['add FileReader<float>("input.bin");', f"add {self.whole().call}"]
        self.define("Main", "void->void pipeline", [*lines, 'add FileWriter<float>("output.bin");'])
        text = "\n".join([PRELUDE, *self.definitions, ""])
        return Program(text, "float", "float", False, False, is_exact=False)


def generate_linear(seed: int) -> Program:
    return LinearWriter(seed).program()
