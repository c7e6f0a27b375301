"""Random bodies for the filters of generated programs.

Filters fold what they compute into checksums and push those, so that a wrong value reaches the
output.
"""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass

# The scalars of each type that can be on a tape, as (selector, type).
LEAVES = {
    "int": [("", "int")],
    "float": [("", "float")],
    "complex": [(".real", "float"), (".imag", "float")],
    "Record": [(".key", "int"), (".pair[0]", "float"), (".pair[1]", "float")],
    "int[3]": [(f"[{index}]", "int") for index in range(3)],
    "float[2][2]": [(f"[{row}][{column}]", "float") for row in (0, 1) for column in (0, 1)],
    "long": [("", "long")],
    "double": [("", "double")],
    "dcomplex": [(".real", "double"), (".imag", "double")],
    "Stamp": [(".key", "int"), (".time", "double"), (".count", "long")],
    "double[3]": [(f"[{index}]", "double") for index in range(3)],
}
ARRAYS = {"int[3]": ("int", (3,)), "float[2][2]": ("float", (2, 2)), "double[3]": ("double", (3,))}
NARROW = ["int", "float"]
SCALARS = [*NARROW, "long", "double"]
WHOLE = ["int", "long"]
CHECKSUMS = {"int": "hash", "float": "total", "long": "wide_hash", "double": "wide_total"}
EDGE_INTEGERS = ["0", "1", "(-1)", "31", "32", "33", "0x7fffffff", "0x80000000", "65536", "255"]
EDGE_FLOATS = ["0.0", "(-0.0)", "0.5", "(-0.5)", "1.0", "2.5", "(-1.0)", "2147483648.0", "1e30"]
EDGES = {
    "int": [*EDGE_INTEGERS, "'a'", "0b1011"],
    "float": EDGE_FLOATS,
    "long": ["0L", "(-1L)", "63L", "64L", "0xffffffffL", "0x7fffffffffffffffL", "(1L << 63)"],
    "double": [f"((double){value})" for value in [*EDGE_FLOATS, "1e300", "9223372036854775808.0"]],
}
TABLE_SIZES = [1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 64, 65, 100, 128, 256, 257, 1000, 5000]
LOCAL_SIZES = [1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 64, 130, 300]

PRELUDE = """\
struct Record { int key; float[2] pair; }
struct Stamp { int key; double time; long count; }
const int MULTIPLIER = 31;
static {
  int[16] SHARED;
  init { for (int k = 0; k < 16; k++) SHARED[k] = k * k * 40503 - 77; }
}
helper Common {
  float tame(float x) { if (abs(x) < 4096.0) return x; return x > 0.0 ? 1.25 : -0.75; }
  double tame_wide(double x, double limit = 4096.1) { return abs(x) < limit ? x : 0.1; }
}
T twice<T>(T x) { return x + x; }
T alternating_sum<T>(T[] values) {
  T sum;
  for (int k = 0, sign = +1; k < values.length; k++, sign = -sign) sum += sign * values[k];
  return sum;
}
float ends(const float[] values) { return values[0] - values[values.length - 1]; }
"""


@dataclass
class Variable:
    name: str
    type: str
    shape: tuple[int, ...] = ()
    writable: bool = True


class Chooser:
    def __init__(self, source: random.Random):
        self.random = source

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def literal(self, scalar: str) -> str:
        if self.chance(0.15):
            return self.pick(*EDGES[scalar])
        return self.plain_literal(scalar)

    def plain_literal(self, scalar: str) -> str:
        if scalar == "int":
            return f"({self.between(-9, 40)})"
        if scalar == "long":
            return f"({self.pick(self.between(-9, 40), self.between(-(2**62), 2**62))}L)"
        if scalar == "double":
            return f"((double){self.random.uniform(-2, 2):.15f})"
        return f"({self.random.uniform(-2, 2):.3f})"

    def initialiser(self, scalar: str, shape: tuple[int, ...]) -> str:
        if not shape:
            return self.plain_literal(scalar)
        return "{" + ", ".join(self.initialiser(scalar, shape[1:]) for _ in range(shape[0])) + "}"


def array_type(scalar: str, shape: tuple[int, ...]) -> str:
    return scalar + "".join(f"[{size}]" for size in shape)


def indent(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def braces(head: str, lines: list[str], tail: str = "") -> list[str]:
    return [head + " {", *indent(lines), "}" + tail]


def digest(scalar: str, value: str) -> str:
    """An int that depends on the value, and on both words of a wide one."""
    if scalar == "double":
        return digest("long", f"(long)({value} * 1e15)")
    if scalar == "long":
        return f"(int)({value} % 4294967291L)"
    return value if scalar == "int" else f"(int)({value} * 65536.0)"


def fill(target: str, scalar: str, size, salt: str) -> str:
    value = f"(k + {salt}) * 1103515245 >> 9"
    if scalar == "long":
        value = f"({value}) * 6364136223846793005L"
    elif scalar != "int":
        value = f"({value}) % 1000 * 0.001"
    return f"for (int k = 0; k < {size}; k++) {target}[k] = {value};"


class FilterWriter(Chooser):
    """Writes the members of one filter."""

    def __init__(self, source: random.Random, input_type: str, output_type: str, scalars):
        super().__init__(source)
        self.scalars = scalars
        self.input_type = input_type
        self.output_type = output_type
        self.variables = [Variable("SHARED", "int", (16,), writable=False)]
        self.members: list[str] = []
        self.helpers: list[tuple[str, str, str]] = []  # name, type, kind
        self.names = 0
        self.window = 0  # how many items can be peeked on every path to here
        self.trips = 1  # how often the code being written runs in one firing, at most
        self.prints = False

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    @contextmanager
    def scope(self, *variables: Variable, trips: int = 1):
        outer, outer_trips = self.variables, self.trips
        self.variables, self.trips = [*outer, *variables], outer_trips * trips
        yield
        self.variables, self.trips = outer, outer_trips

    # Expressions

    def index(self, size: int, depth: int) -> str:
        counters = [
            variable.name
            for variable in self.variables
            if variable.name.startswith("step") and not variable.writable
        ]
        if counters and self.chance(0.45):
            return f"({self.pick(*counters)} * {self.pick(1, 1, 2, 3)} + {self.between(0, 2)}) % {size}"
        if depth < 0 or self.chance(0.3):
            return str(self.random.randrange(size))
        value = self.expression("int", min(depth, 1))
        if size & (size - 1) == 0 and self.chance(0.7):
            return f"({value} & {size - 1})"
        return self.pick(
            f"({value} & 0x7fffffff) % {size}",
            f"({value} % {size} + {size}) % {size}",
            f"(int)min(max({value}, 0), {size - 1})",
        )

    def place(self, scalar: str, depth: int, writing: bool = False) -> str:
        found = [
            variable
            for variable in self.variables
            if variable.type == scalar and (variable.writable or not writing)
        ]
        # Overwriting a checksum would hide what went before.
        others = [variable for variable in found if variable.name not in CHECKSUMS.values()]
        variable = self.pick(*(others if writing and others else found))
        return variable.name + "".join(
            f"[{self.index(size, depth - 1)}]" for size in variable.shape
        )

    def condition(self, depth: int) -> str:
        if depth > 0 and self.chance(0.3):
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick(f"({left} && {right})", f"({left} || {right})", f"(!{left})")
        if self.chance(0.4):
            return f"(({self.expression('int', depth)} & {self.pick(1, 2, 3, 7, 63)}) == 0)"
        scalar = self.pick(*self.scalars)
        if scalar not in WHOLE and self.chance(0.1):
            return f"{self.pick('isnan', 'isinf')}({self.expression(scalar, depth)})"
        operator = self.pick("<", "<=", ">", ">=", "<", ">", "==", "!=")
        return f"({self.expression(scalar, depth)} {operator} {self.expression(scalar, 0)})"

    def expression(self, scalar: str, depth: int) -> str:
        if depth <= 0 or self.chance(0.1):
            if self.window > 0 and self.input_type == scalar and self.chance(0.3):
                return f"peek({self.index(self.window, depth - 1 + self.between(0, 1))})"
            return (
                self.literal(scalar)
                if self.chance(0.15)
                else self.place(scalar, depth + 1 - self.between(0, 1))
            )
        if self.chance(0.1):
            condition = self.condition(depth - 1)
            arms = [self.expression(scalar, depth - 1) for _ in range(2)]
            return f"({condition} ? {arms[0]} : {arms[1]})"
        if self.chance(0.15) and (call := self.call(scalar, depth - 1)):
            return call
        if self.chance(0.06):
            return self.shared_call(scalar, depth - 1)
        if self.chance(0.1 if self.scalars == NARROW else 0.2):
            return f"(({scalar}){self.expression(self.pick(*self.scalars), depth - 1)})"
        return (self.integer if scalar in WHOLE else self.floating)(scalar, depth - 1)

    def integer(self, scalar: str, depth: int) -> str:
        left, right = self.expression(scalar, depth), self.expression(scalar, depth)
        kind = self.between(0, 16)
        if kind < 9:
            operator = self.pick("+", "+", "-", "-", "*", "^", "^", "&", "|", "<<", ">>")
            return f"({left} {operator} {right})"
        if kind < 11:
            divisor = self.pick(f"({right} | 1)", "(-1)", "2", "3", "7", "16", "(-8)", "0x80000000")
            return f"({left} {self.pick('/', '%')} {divisor})"
        if kind < 13:
            value = self.expression("float" if scalar == "int" else "double", depth)
            return f"(({scalar})({value} * {self.pick('1.0', '512.0', '3e9', '5e18')}))"
        if kind == 13:
            target = self.place(scalar, depth, writing=True)
            return self.pick(f"({target}++)", f"(--{target})")
        if kind == 14:
            others = [f"min({left}, {right})", f"max({left}, {right})", f"abs({left})"]
            return self.pick(f"(({scalar})popcount({left}))", *others * (scalar == "long"))
        return self.pick(f"(-{left})", f"(~{left})", f"({left} >> {self.between(0, 70)})")

    def floating(self, scalar: str, depth: int) -> str:
        left, right = self.expression(scalar, depth), self.expression(scalar, depth)
        kind = self.between(0, 15)
        if kind < 9:
            return f"({left} {self.pick('+', '-', '*')} {right})"
        if kind == 9:
            return self.pick(f"({left} / {right})", f"({left} / (abs({right}) + 0.5))")
        if kind == 10:
            return self.pick(f"sqrt(abs({left}))", f"sqrt({left})", f"(-{left})")
        if kind == 11:
            return f"{self.pick('abs', 'floor', 'ceil', 'round', 'rint')}({left})"
        if kind == 12:
            return f"{self.pick('min', 'max')}({left}, {right})"
        if kind == 13:
            return f"{self.pick('fmod', 'hypot')}({left}, {right})"
        value = self.expression("int" if scalar == "float" else "long", depth)
        return self.pick(f"(({scalar})({value} % 1000) * 0.01)", f"(({scalar}){value} * 1e-9)")

    def shared_call(self, scalar: str, depth: int) -> str:
        """A call of one of the prelude's functions."""
        arrays = [
            variable.name
            for variable in self.variables
            if variable.type == scalar
            and len(variable.shape) == 1
            and variable.shape[0] * self.trips <= 200
        ]
        if arrays and self.chance(0.7):
            name = "ends" if scalar == "float" and self.chance(0.5) else "alternating_sum"
            return f"{name}({self.pick(*arrays)})"
        return f"twice{self.pick('', f'<{scalar}>')}({self.expression(scalar, depth)})"

    def call(self, scalar: str, depth: int) -> str | None:
        found = [helper for helper in self.helpers if helper[1] == scalar]
        if not found or self.trips > 40:
            return None
        name, _, kind = self.pick(*found)
        first = self.expression("int", depth)
        if kind == "recursive":
            first = f"{first} & 3"
        arguments = [first, self.expression("float", depth)]
        if kind == "array":
            arrays = [
                variable.name
                for variable in self.variables
                if (variable.type, variable.shape, variable.writable) == (scalar, (4,), True)
            ]
            if not arrays:
                return None
            arguments += [self.pick(*arrays), self.pick(*arrays)]  # which may be the same
        return f"{name}({', '.join(arguments)})"

    # Statements that leave the tapes where they are

    def absorb(self, scalar: str, value: str) -> str:
        if scalar == "int":
            return f"hash = hash * MULTIPLIER + {value};"
        if scalar == "long":
            return f"wide_hash = wide_hash * MULTIPLIER + {value};"
        if scalar == "double":
            return f"wide_total = wide_total * 0.5 + Common.tame_wide({value});"
        if self.chance(0.3):
            return f"hash += (int)({value} * 4096.0);"
        return f"total = total * 0.5 + Common.tame({value});"

    def declaration(self, shape: tuple[int, ...] | None = None, scalar: str = "") -> list[str]:
        scalar, name = scalar or self.pick(*self.scalars), self.fresh("local")
        if shape is None:
            sizes = [size for size in LOCAL_SIZES if size * self.trips <= 400] or [2]
            shape = self.pick((), (), (4,), (self.pick(*sizes),), (self.between(1, 4), 3))
        head = f"{array_type(scalar, shape)} {name}"
        is_const = not shape and self.chance(0.2)
        if not is_const and self.chance(0.25):
            lines = [head + ";"]
        elif not shape:
            lines = [f"{'const ' * is_const}{head} = {self.expression(scalar, 2)};"]
        elif len(shape) > 1 or (shape[0] < 20 and self.chance(0.4)):
            lines = [f"{head} = {self.initialiser(scalar, shape)};"]
        else:
            lines = [head + ";", fill(name, scalar, shape[0], self.pick("hash", "hash", "5"))]
        self.variables.append(Variable(name, scalar, shape, writable=not is_const))
        return lines

    def assignment(self) -> list[str]:
        scalar = self.pick(*self.scalars)
        target = self.place(scalar, 2, writing=True)
        operators = ["=", "=", "+=", "-="]
        operators += ["=", "*=", "<<=", ">>=", "&=", "|=", "^="] * (scalar in WHOLE)
        operator = "+=" if target in CHECKSUMS.values() else self.pick(*operators)
        return [f"{target} {operator} {self.expression(scalar, 2)};"]

    def copy_array(self) -> list[str]:
        arrays = [
            variable
            for variable in self.variables
            if variable.shape and math.prod(variable.shape) * self.trips <= 300
        ]
        if not arrays:
            return self.assignment()
        original, name = self.pick(*arrays), self.fresh("copy")
        self.variables.append(Variable(name, original.type, original.shape))
        return [f"{array_type(original.type, original.shape)} {name} = {original.name};"]

    def complex_arithmetic(self) -> list[str]:
        name, scalar = self.fresh("number"), self.pick("float", self.scalars[-1])
        kind = "complex" if scalar == "float" else "dcomplex"
        other = self.pick(name, f"conj({name})")
        lines = [
            f"{kind} {name} = {self.expression(scalar, 1)} + 0.5i;",
            f"{name} = {name} {self.pick('*', '+', '-', '/')} ({other} * total + 1.5i);",
        ]
        self.variables += [Variable(name + part, scalar) for part, _ in LEAVES[kind]]
        return lines

    def assertion(self) -> list[str]:
        """It holds for every value, which the compiler does not know."""
        value = self.pick(*(CHECKSUMS[scalar] for scalar in self.scalars if scalar in WHOLE))
        text = self.pick("", ', "not a square"', ', "%d and %g", hash, total')
        return [f"assert(({value} * {value} & 3) < 2{text});"]

    def switch(self, depth: int, exits: list[str]) -> list[str]:
        scalar = self.pick(*(scalar for scalar in self.scalars if scalar in WHOLE))
        head = f"switch ({self.expression(scalar, 1)} % 4)"
        labels = [f"case {value}:" for value in range(-2, 4)] + ["default:"] * 2
        lines = []
        for label in dict.fromkeys(self.random.sample(labels, self.between(2, 4))):
            if self.chance(0.25):
                lines.append(f"{label} ;")
            else:
                lines += braces(label, self.block(depth - 1, [*exits, "break;"]))
                lines += ["break;"] * self.chance(0.6)
        return braces(head, lines)

    def loop(self, depth: int, exits: list[str]) -> list[str]:
        name = self.fresh("step")
        counts = [count for count in (1, 2, 3, 4, 7, 16, 40, 150) if count * self.trips <= 200]
        count = self.pick(*counts or [1])
        limit = self.pick(str(count), f"({self.index(count + 1, 1)})")
        bound = self.fresh("limit")
        extra = self.pick("", "", f" && {self.condition(1)}")
        exits = [*(leave for leave in exits if leave.startswith("return")), "break;", "continue;"]
        with self.scope(Variable(name, "int", writable=False), trips=count):
            body = self.block(depth - 1, exits)
        start = f"int {bound} = {limit};"
        # Counters advance before the body, so that `continue` cannot skip that.
        return self.pick(
            [start, *braces(f"for (int {name} = 0; {name} < {bound}; {name}++)", body)],
            braces(f"for (int {name} = 0; {name} < {count}; {name}++)", body),
            braces(
                f"for (int {name}, {bound} = {limit}; {name} < {bound}; {name}++, {bound}--)", body
            ),
            braces(f"for (int {name} = {limit}; {name} > 0; {name} -= {self.pick(1, 2, 3)})", body),
            [f"int {name} = {limit};", *braces(f"while ({name}-- > 0{extra})", body)],
            [start, f"int {name};", *braces("do", body, f" while (++{name} < {bound}{extra});")],
            [start, f"int {name};"]
            + braces("while (true)", [f"if ({name}++ >= {bound}) break;", *body]),
        )

    def statement(self, depth: int, exits: list[str]) -> list[str]:
        kind = self.between(0, 20 if depth > 0 else 13)
        if self.chance(0.02):
            return self.assertion()
        if kind < 3:
            return self.declaration()
        if kind < 7:
            return self.assignment()
        if kind == 7:
            return self.pick(self.copy_array, self.complex_arithmetic)()
        if kind < 11 and exits:
            return [f"if ({self.condition(1)}) {self.pick(*exits)}"]
        if kind < 14:
            scalar = self.pick(*self.scalars)
            return [self.absorb(scalar, self.expression(scalar, 3))]
        if kind < 17:
            lines = braces(f"if ({self.condition(2)})", self.block(depth - 1, exits))
            if self.chance(0.6):
                lines += braces("else", self.block(depth - 1, exits))
            return lines
        return self.switch(depth, exits) if kind == 17 else self.loop(depth, exits)

    def statements(self, count: int, depth: int, exits: list[str]) -> list[str]:
        return [line for _ in range(count) for line in self.statement(depth, exits)]

    def block(self, depth: int, exits: list[str]) -> list[str]:
        with self.scope():
            lines = self.statements(self.between(1, 3), depth, exits)
            scalar = self.pick(*self.scalars)
            return [*lines, self.absorb(scalar, self.place(scalar, 1))]

    # Statements that move the tapes

    def pop_one(self) -> list[str]:
        kind, name = self.input_type, self.fresh("item")
        self.window -= 1
        if self.chance(0.08):
            return ["pop();"]
        if kind in SCALARS:
            value = self.pick(
                "pop()",
                "pop()",
                f"({self.expression(kind, 1)} - pop())",
                f"(pop() + {self.expression(kind, 1)})",
                f"({self.condition(1)} ? pop() : -pop())",
            )
            lines = [f"{kind} {name} = {value};"]
        elif self.chance(0.5):
            lines = [f"{kind} {name} = pop();"]
        else:
            lines = [f"{kind} {name} = peek({self.index(self.window + 1, 1)});", "pop();"]
        if kind in ARRAYS:
            self.variables.append(Variable(name, *ARRAYS[kind]))
        else:
            self.variables += [Variable(name + part, scalar) for part, scalar in LEAVES[kind]]
        return lines + [self.absorb(scalar, name + part) for part, scalar in LEAVES[kind]]

    def result(self, scalar: str) -> str:
        value = self.expression(scalar, self.between(0, 2))
        mixed = " + ".join(
            digest(kind, CHECKSUMS[kind]) for kind in self.scalars if kind != "float"
        )
        if scalar in WHOLE:
            value += " + wide_hash" * (scalar == "long")
            return f"{value} + ({mixed} ^ (hash >> 11)) + (int)(total * 1024.0)"
        # A few raw results let infinities and NaNs onto the tapes.
        if not self.chance(0.1):
            value = f"Common.{'tame' if scalar == 'float' else 'tame_wide'}({value})"
        return f"{value} + total + ({mixed}) % 509 * 0.004"

    def push_one(self) -> list[str]:
        kind, name = self.output_type, self.fresh("result")
        if kind in SCALARS:
            return [f"push({self.result(kind)});"]
        parts = [f"{name}{part} = {self.result(scalar)};" for part, scalar in LEAVES[kind]]
        return [f"{kind} {name};", *parts, f"push({name});"]

    def repeat(self, head: str, name: str, count: int, pops: int, pushes: int) -> list[str]:
        """A loop of at most `count` trips. It leaves the window as it was."""
        window = self.window
        self.window -= (count - 1) * pops
        with self.scope(Variable(name, "int", writable=False), trips=count):
            body = self.transfer(pops, pushes, 0)
        self.window = window
        return braces(head, body)

    def transfer_in_loops(self, count: int, pops: int, pushes: int) -> list[str]:
        name, lines = self.fresh("step"), []
        ranges = [("0", str(count))]
        if self.chance(0.25):
            # Lanes then stand at different places on the tapes.
            middle = self.fresh("middle")
            lines = [f"int {middle} = {self.index(count + 1, 1)};"]
            ranges = [("0", middle), (middle, str(count))]
        for start, end in ranges:
            head = f"for (int {name} = {start}; {name} < {end}; {name}++)"
            lines += self.repeat(head, name, count, pops, pushes)
        self.window -= count * pops
        return lines

    def push_array(self, pushes: int) -> list[str]:
        lines = self.declaration((pushes,), self.output_type)
        name = self.variables[-1].name
        for _ in range(self.between(1, 3)):
            lines.append(f"{name}[{self.index(pushes, 1)}] += {self.result(self.output_type)};")
        position = self.pick("k", "k", f"{pushes - 1} - k")
        return [*lines, f"for (int k = 0; k < {pushes}; k++) push({name}[{position}]);"]

    def transfer(self, pops: int, pushes: int, depth: int) -> list[str]:
        """Statements that pop and push exactly so many items on every path."""
        if pops + pushes == 0:
            return []
        if depth > 0 and self.chance(0.25):
            head, window, arms = f"if ({self.condition(1)})", self.window, []
            for _ in range(2):
                self.window = window
                with self.scope():
                    arms.append(self.transfer(pops, pushes, depth - 1))
            return braces(head, arms[0]) + braces("else", arms[1])
        if pops == 0 and pushes > 1 and self.output_type in SCALARS and self.chance(0.35):
            return self.push_array(pushes)
        common = math.gcd(pops, pushes)
        if common > 2 or (common == 2 and self.chance(0.5)):
            return self.transfer_in_loops(common, pops // common, pushes // common)
        if pops + pushes == 1:
            lines = self.statements(self.pick(0, 0, 1), depth, [])
            return lines + (self.pop_one() if pops else self.push_one())
        first = (pops, 0) if pops and pushes else (min(pops, 1), min(pushes, 1))
        if pops > 1 and pushes > 1 and self.chance(0.3):
            first = (self.between(1, pops - 1), self.between(1, pushes - 1))
        lines = self.transfer(*first, depth - 1)
        lines += self.statements(self.pick(0, 1, 2), depth + 1, [])
        return lines + self.transfer(pops - first[0], pushes - first[1], depth - 1)

    # Members

    def checksums(self) -> list[Variable]:
        return [Variable(CHECKSUMS[scalar], scalar) for scalar in self.scalars]

    def start_wide_checksums(self) -> list[str]:
        lines = ["long wide_hash = hash * 2862933555777941757L;", "double wide_total = total;"]
        return lines * (self.scalars != NARROW)

    def add_table(self) -> str:
        """Declares a read-only field and returns what `init` must do for it."""
        scalar, name, size = self.pick(*self.scalars), self.fresh("table"), self.pick(*TABLE_SIZES)
        shape = (size,) if self.chance(0.85) else (self.between(2, 5), self.between(2, 7))
        self.variables.append(Variable(name, scalar, shape, writable=False))
        if len(shape) > 1 or (size < 40 and self.chance(0.5)):
            values = self.initialiser(scalar, shape)
            self.members.append(f"{array_type(scalar, shape)} {name} = {values};")
            return ""
        self.members.append(f"{scalar}[{size}] {name};")
        return fill(name, scalar, size, self.pick("salt", "3"))

    def add_field(self, stem: str) -> Variable:
        shape = self.pick((), (4,), (self.pick(*LOCAL_SIZES),))
        field = Variable(self.fresh(stem), self.pick(*self.scalars), shape)
        self.members.append(f"{array_type(field.type, shape)} {field.name};")
        return field

    def add_helper(self):
        scalar, name = self.pick(*self.scalars), self.fresh("function")
        kind = self.pick("plain", "plain", "plain", "array", "array", "array", "recursive")
        parameters, variables = "int hash, float total", []
        if kind == "array":
            parameters += f", {scalar}[4] first, {scalar}[4] second"
            variables = [Variable("first", scalar, (4,)), Variable("second", scalar, (4,))]
        lines = self.start_wide_checksums()
        if kind == "recursive":
            lines.append(f"if (hash > 0) total += (float){name}(hash - 1, total * 0.75 + hash);")
        with self.scope(*self.checksums(), *variables, trips=30):
            exits = [f"return {self.expression(scalar, 1)};"]
            lines += self.statements(self.between(1, 3), 1, exits)
            if kind == "array":
                lines.append(f"first[{self.index(4, 1)}] += second[{self.index(4, 1)}];")
            lines.append(f"return {self.result(scalar)};")
        self.members += braces(f"{scalar} {name}({parameters})", lines)
        self.helpers.append((name, scalar, kind))

    def add_work(self, keyword: str, rates: tuple[int, int, int], scratch, state):
        pops, pushes, self.window = rates
        head = keyword + (f" pop {pops}" if pops else "") + (f" push {pushes}" if pushes else "")
        head += f" peek {self.window}" if self.window > pops else ""
        lines = ["int hash = salt;", "float total = gain;", *self.start_wide_checksums()]
        if self.window > 0 and self.input_type in SCALARS:
            lines.append(self.absorb(self.input_type, f"peek({self.window - 1})"))
        for field in scratch:
            if field.shape:
                lines.append(fill(field.name, field.type, field.shape[0], "hash"))
            else:
                lines.append(f"{field.name} = {CHECKSUMS[field.type]};")
        with self.scope(*self.checksums(), *scratch, *state):
            for field in state:
                element = field.name + "".join(f"[{self.index(size, 0)}]" for size in field.shape)
                lines.append(self.absorb(field.type, element))
            if state and self.chance(0.3):
                lines.append("hash += iter();")
            for _, scalar, kind in self.helpers:
                lines += self.declaration((4,), scalar) if kind == "array" else []
            lines += self.statements(self.between(0, 2), 2, [])
            if self.chance(0.12):
                window = self.window
                head_of_exit = f"if ({self.condition(1)})"
                with self.scope():
                    # Too few pops are allowed: the tape advances by the declared rate.
                    early = self.transfer(self.pick(pops, 0), pushes, 0)
                lines += braces(head_of_exit, [*early, "return;"])
                self.window = window
            lines += self.transfer(pops, pushes, 2)
            for field in state:
                element = field.name + "".join(f"[{self.index(size, 0)}]" for size in field.shape)
                lines.append(f"{element} = {CHECKSUMS[field.type]};")
            if self.prints:
                guard = self.pick("", "if ((hash & 7) == 0) ")
                plain = f"println({self.pick(*self.checksums()).name});"
                lines.append(guard + self.pick(plain, 'printf("%08x %g\\n", hash, total);'))
        self.members += braces(head, lines)
        self.window = 0
