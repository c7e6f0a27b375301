"""Random graphs of linear filters and stable recurrences, whose arithmetic may be reordered.

Every filter keeps its output near the size of its input, so that one tolerance suits all. The few
that are not linear give infinities for a zero, which padding must not let into a result.
"""

import math

from tests.random.filters import PRELUDE, braces
from tests.random.generator import Program
from tests.random.graphs import GraphWriter, Stream


class LinearWriter(GraphWriter):
    def stateful(self, fields: str, lines: list[str]) -> Stream:
        members = [fields, *braces("work pop 1 push 1", ["float x = pop();", *lines])]
        return Stream(self.define("Recurrence", "float->float filter", members) + "();", 1, 1)

    def sums(self) -> Stream:
        pops, pushes = self.pick(1, 1, 1, 2, 2, 3, 4), self.pick(1, 1, 1, 2, 3)
        taps = pops + self.pick(0, 1, 4, 30, 90, 150, 400, 1100)
        stride, salt = self.pick(1, 1, 1, 2), self.between(1, 99)
        members = [
            f"float[{taps + pushes}] weights;",
            f"init {{ for (int k = 0; k < {taps + pushes}; k++) "
            f"weights[k] = sin(k * k + {salt}) / {math.sqrt(taps):.3f}; }}",
        ]
        work = [
            f"for (int row = 0; row < {pushes}; row++) {{",
            f"  float sum = {self.pick(0, 0, 0, 0.25)};",
            f"  for (int k = 0; k < {taps}; k += {stride}) sum += weights[k + row] * peek(k);",
            "  push(sum);",
            "}",
            *["pop();"] * pops,
        ]
        members += braces(f"work pop {pops} peek {taps} push {pushes}", work)
        return Stream(self.define("Sums", "float->float filter", members) + "();", pops, pushes)

    def recurrence(self) -> Stream:
        pole, size = self.pick(0.3, -0.6, 0.9, 0.97), self.pick(3, 16, 50)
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
        def simple(pushes: int, *lines: str):
            return lambda: self.filter("Step", source, target, 1, pushes, list(lines))

        return self.pick(
            *[self.sums] * 5,
            *[self.recurrence] * 3,
            lambda: self.permutation(source),
            lambda: self.delay(source),
            simple(3, "push(pop()); push(0); push(0);"),
            simple(1, "push(pop() / 1.5 - 0.125);"),
            simple(1, "float x = pop(); push(x / (1 + x * x));"),
            simple(1, "float x = pop(); push(x * SHARED[(int)(x - x)] / 77 * cos(iter() % 8));"),
        )()

    def stream(self, source: str, target: str, depth: int) -> Stream:
        def branch() -> Stream:
            return self.stream(source, target, depth - 1)

        if depth <= 0 or self.chance(0.7):
            return self.leaf(source, target)
        if self.chance(0.4):
            return self.attempt(lambda: self.chain(source, target, [branch(), branch()]))
        return self.attempt(lambda: self.splitjoin(source, target, branch))

    def program(self) -> Program:
        def parts() -> list[Stream]:
            return [self.stream("float", "float", 2) for _ in range(self.between(1, 4))]

        guard = self.filter("Guard", "float", "float", 1, 1, ["float x = pop(); push(x / x * x);"])
        lines = ['add FileReader<float>("input.bin");']
        lines += [f"add {guard.call}"] * self.chance(0.5)
        lines += [f"add {self.attempt(lambda: self.chain('float', 'float', parts())).call}"]
        self.define("Main", "void->void pipeline", [*lines, 'add FileWriter<float>("output.bin");'])
        text = "\n".join([PRELUDE, *self.definitions, ""])
        return Program(text, "float", "float", False, False, is_exact=False)


def generate_linear(seed: int) -> Program:
    return LinearWriter(seed).program()
