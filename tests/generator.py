"""Generates random valid StreamIt programs from a seed, for differential testing.

Every program reads one file and writes one, terminates, and is exact under --strict-float. Filters
fold what they compute into checksums and push those, so that a wrong value reaches the output.
"""

import math
import random
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction

# The scalars of each type that can be on a tape, as (selector, type).
LEAVES = {
    "int": [("", "int")],
    "float": [("", "float")],
    "complex": [(".real", "float"), (".imag", "float")],
    "Record": [(".key", "int"), (".pair[0]", "float"), (".pair[1]", "float")],
    "int[3]": [(f"[{index}]", "int") for index in range(3)],
    "float[2][2]": [(f"[{row}][{column}]", "float") for row in (0, 1) for column in (0, 1)],
}
SCALARS = ["int", "float"]
CHECKSUMS = {"int": "hash", "float": "total"}
EDGE_INTEGERS = ["0", "1", "(-1)", "31", "32", "33", "0x7fffffff", "0x80000000", "65536", "255"]
EDGE_FLOATS = ["0.0", "(-0.0)", "0.5", "(-0.5)", "1.0", "2.5", "(-1.0)", "2147483648.0", "1e30"]
TABLE_SIZES = [1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 64, 65, 100, 128, 256, 257, 1000, 5000]
LOCAL_SIZES = [1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 64, 130, 300]
LONGEST_ITERATION = 96  # items on a tape, so that a short input still holds many iterations

PRELUDE = """\
struct Record { int key; float[2] pair; }
static {
  int[16] SHARED;
  init { for (int k = 0; k < 16; k++) SHARED[k] = k * k * 40503 - 77; }
}
helper Common {
  float tame(float x) { if (abs(x) < 4096.0) return x; return x > 0.0 ? 1.25 : -0.75; }
}
"""


@dataclass
class Stream:
    """What follows `add`, and the items that one steady-state iteration moves."""

    call: str
    consumed: int
    produced: int

    @property
    def gain(self) -> Fraction:
        return Fraction(self.produced, self.consumed)


@dataclass
class Variable:
    name: str
    type: str
    shape: tuple[int, ...] = ()
    writable: bool = True


@dataclass
class Program:
    source: str
    input_type: str
    output_type: str
    may_fault: bool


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
            return self.pick(*(EDGE_INTEGERS if scalar == "int" else EDGE_FLOATS))
        return self.plain_literal(scalar)

    def plain_literal(self, scalar: str) -> str:
        if scalar == "int":
            return f"({self.between(-9, 40)})"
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


def fill(target: str, scalar: str, size, salt: str) -> str:
    value = f"(k + {salt}) * 1103515245 >> 9"
    if scalar == "float":
        value = f"({value}) % 1000 * 0.001"
    return f"for (int k = 0; k < {size}; k++) {target}[k] = {value};"


class FilterWriter(Chooser):
    """Writes the members of one filter."""

    def __init__(self, source: random.Random, input_type: str, output_type: str):
        super().__init__(source)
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
        scalar = self.pick(*SCALARS)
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
        return self.integer(depth - 1) if scalar == "int" else self.floating(depth - 1)

    def integer(self, depth: int) -> str:
        left, right = self.expression("int", depth), self.expression("int", depth)
        kind = self.between(0, 15)
        if kind < 9:
            operator = self.pick("+", "+", "-", "-", "*", "^", "^", "&", "|", "<<", ">>")
            return f"({left} {operator} {right})"
        if kind < 11:
            divisor = self.pick(f"({right} | 1)", "(-1)", "2", "3", "7", "16", "(-8)", "0x80000000")
            return f"({left} {self.pick('/', '%')} {divisor})"
        if kind < 13:
            return (
                f"((int)({self.expression('float', depth)} * {self.pick('1.0', '512.0', '3e9')}))"
            )
        if kind == 13:
            target = self.place("int", depth, writing=True)
            return self.pick(f"({target}++)", f"(--{target})")
        return self.pick(f"(-{left})", f"(~{left})", f"({left} >> {self.between(0, 40)})")

    def floating(self, depth: int) -> str:
        left, right = self.expression("float", depth), self.expression("float", depth)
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
        value = self.expression("int", depth)
        return self.pick(f"({value} % 1000 * 0.01)", f"((float){value} * 1e-9)")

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
            return f"hash = hash * 31 + {value};"
        if self.chance(0.3):
            return f"hash += (int)({value} * 4096.0);"
        return f"total = total * 0.5 + Common.tame({value});"

    def declaration(self, shape: tuple[int, ...] | None = None, scalar: str = "") -> list[str]:
        scalar, name = scalar or self.pick(*SCALARS), self.fresh("local")
        if shape is None:
            sizes = [size for size in LOCAL_SIZES if size * self.trips <= 400] or [2]
            shape = self.pick((), (), (4,), (self.pick(*sizes),), (self.between(1, 4), 3))
        head = f"{array_type(scalar, shape)} {name}"
        if self.chance(0.25):
            lines = [head + ";"]
        elif not shape:
            lines = [f"{head} = {self.expression(scalar, 2)};"]
        elif len(shape) > 1 or (shape[0] < 20 and self.chance(0.4)):
            lines = [f"{head} = {self.initialiser(scalar, shape)};"]
        else:
            lines = [head + ";", fill(name, scalar, shape[0], self.pick("hash", "hash", "5"))]
        self.variables.append(Variable(name, scalar, shape))
        return lines

    def assignment(self) -> list[str]:
        scalar = self.pick(*SCALARS)
        target = self.place(scalar, 2, writing=True)
        operators = ["=", "=", "+=", "-="] + (["*=", "<<=", ">>="] if scalar == "int" else [])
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
        name = self.fresh("number")
        lines = [
            f"complex {name} = {self.expression('float', 1)} + 0.5i;",
            f"{name} = {name} {self.pick('*', '+', '-', '/')} ({name} * total + 1.5i);",
        ]
        self.variables += [Variable(name + part, "float") for part, _ in LEAVES["complex"]]
        return lines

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
            braces(f"for (int {name} = {limit}; {name} > 0; {name} -= {self.pick(1, 2, 3)})", body),
            [f"int {name} = {limit};", *braces(f"while ({name}-- > 0{extra})", body)],
            [start, f"int {name};", *braces("do", body, f" while (++{name} < {bound}{extra});")],
            [start, f"int {name};"]
            + braces("while (true)", [f"if ({name}++ >= {bound}) break;", *body]),
        )

    def statement(self, depth: int, exits: list[str]) -> list[str]:
        kind = self.between(0, 19 if depth > 0 else 13)
        if kind < 3:
            return self.declaration()
        if kind < 7:
            return self.assignment()
        if kind == 7:
            return self.pick(self.copy_array, self.complex_arithmetic)()
        if kind < 11 and exits:
            return [f"if ({self.condition(1)}) {self.pick(*exits)}"]
        if kind < 14:
            scalar = self.pick(*SCALARS)
            return [self.absorb(scalar, self.expression(scalar, 3))]
        if kind < 17:
            lines = braces(f"if ({self.condition(2)})", self.block(depth - 1, exits))
            if self.chance(0.6):
                lines += braces("else", self.block(depth - 1, exits))
            return lines
        return self.loop(depth, exits)

    def statements(self, count: int, depth: int, exits: list[str]) -> list[str]:
        return [line for _ in range(count) for line in self.statement(depth, exits)]

    def block(self, depth: int, exits: list[str]) -> list[str]:
        with self.scope():
            lines = self.statements(self.between(1, 3), depth, exits)
            scalar = self.pick(*SCALARS)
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
        if kind == "int[3]":
            self.variables.append(Variable(name, "int", (3,)))
        elif kind == "float[2][2]":
            self.variables.append(Variable(name, "float", (2, 2)))
        else:
            self.variables += [Variable(name + part, scalar) for part, scalar in LEAVES[kind]]
        return lines + [self.absorb(scalar, name + part) for part, scalar in LEAVES[kind]]

    def result(self, scalar: str) -> str:
        value = self.expression(scalar, self.between(0, 2))
        if scalar == "int":
            return f"{value} + (hash ^ (hash >> 11)) + (int)(total * 1024.0)"
        # A few raw results let infinities and NaNs onto the tapes.
        value = value if self.chance(0.1) else f"Common.tame({value})"
        return f"{value} + total + hash % 509 * 0.004"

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

    def add_table(self) -> str:
        """Declares a read-only field and returns what `init` must do for it."""
        scalar, name, size = self.pick(*SCALARS), self.fresh("table"), self.pick(*TABLE_SIZES)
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
        field = Variable(self.fresh(stem), self.pick(*SCALARS), shape)
        self.members.append(f"{array_type(field.type, shape)} {field.name};")
        return field

    def add_helper(self):
        scalar, name = self.pick(*SCALARS), self.fresh("function")
        kind = self.pick("plain", "plain", "plain", "array", "array", "array", "recursive")
        parameters, variables = "int hash, float total", []
        if kind == "array":
            parameters += f", {scalar}[4] first, {scalar}[4] second"
            variables = [Variable("first", scalar, (4,)), Variable("second", scalar, (4,))]
        lines = []
        if kind == "recursive":
            lines = [f"if (hash > 0) total += {name}(hash - 1, total * 0.75 + hash);"]
        checksums = [Variable(variable, kind) for kind, variable in CHECKSUMS.items()]
        with self.scope(*checksums, *variables, trips=30):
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
        lines = ["int hash = salt;", "float total = gain;"]
        if self.window > 0 and self.input_type in SCALARS:
            lines.append(self.absorb(self.input_type, f"peek({self.window - 1})"))
        for field in scratch:
            if field.shape:
                lines.append(fill(field.name, field.type, field.shape[0], "hash"))
            else:
                lines.append(f"{field.name} = {CHECKSUMS[field.type]};")
        checksums = [Variable(variable, kind) for kind, variable in CHECKSUMS.items()]
        with self.scope(*checksums, *scratch, *state):
            for field in state:
                element = field.name + "".join(f"[{self.index(size, 0)}]" for size in field.shape)
                lines.append(self.absorb(field.type, element))
            if state and self.chance(0.3):
                lines.append("hash += iter();")
            if any(kind == "array" for _, _, kind in self.helpers):
                lines += self.declaration((4,), "int") + self.declaration((4,), "float")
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
                lines.append(f"{guard}println({self.pick('hash', 'total')});")
        self.members += braces(head, lines)
        self.window = 0


class Generator(Chooser):
    """Writes the graph."""

    def __init__(self, seed: int):
        super().__init__(random.Random(seed))
        self.definitions: list[str] = []
        self.reusable: dict[tuple[str, str], list[tuple[str, int, int, int]]] = {}
        # Many programs have no sequential filter, so that their regions are large.
        self.sequential = self.pick(0.0, 0.0, 0.1, 0.25)
        self.random_filters = self.between(3, 6)  # how many more; they dominate the build time

    def define(self, stem: str, head: str, lines: list[str], parameters: str = "") -> str:
        name = f"{stem}{len(self.definitions)}"
        self.definitions.append("\n".join(braces(f"{head} {name}({parameters})", lines)))
        return name

    def instantiate(self, name: str, size: int, pops: int, pushes: int) -> Stream:
        """Wraps a filter in a pipeline that computes its arguments."""
        lines = [
            f"int[{size}] keys; float[{size}] taps;",
            fill("keys", "int", size, str(self.between(0, 2))),
            fill("taps", "float", size, str(self.between(0, 2))),
            f"add {name}({self.literal('int')}, {self.plain_literal('float')}, keys, taps);",
        ]
        return Stream("pipeline { " + " ".join(lines) + " }", pops, pushes)

    def random_filter(self, source: str, target: str, pops: int, pushes: int, simple=False):
        """A filter with a random body. A simple one has no prework and no peek window."""
        self.random_filters -= 1
        writer, size = FilterWriter(self.random, source, target), self.pick(1, 3, 8, 20, 70)
        writer.variables += [
            Variable("salt", "int", writable=False),
            Variable("gain", "float", writable=False),
            Variable("keys", "int", (size,), writable=False),
            Variable("taps", "float", (size,), writable=False),
        ]
        setup = [writer.add_table() for _ in range(self.pick(0, 1, 1, 2))]
        writer.members += braces("init", [line for line in setup if line])
        for _ in range(self.pick(0, 0, 1, 2)):
            writer.add_helper()
        scratch = [writer.add_field("scratch")] if self.chance(0.25) else []
        state = [writer.add_field("state")] if self.chance(self.sequential) else []
        writer.prints = self.chance(self.sequential / 2)
        extra = 0 if simple or not pops else self.pick(0, 0, 0, 1, 2, 5, 17, 70)
        if not simple and self.chance(0.12):
            first_pops = self.between(0, 3) if pops else 0
            first_pushes = self.between(0 if first_pops else 1, 3) if pushes else 0
            window = first_pops + (self.pick(0, 0, 2, 9) if pops else 0)
            if first_pops or first_pushes:
                writer.add_work("prework", (first_pops, first_pushes, window), scratch, state)
        writer.add_work("work", (pops, pushes, pops + extra), scratch, state)
        parameters = f"int salt, float gain, int[{size}] keys, float[{size}] taps"
        name = self.define("Random", f"{source}->{target} filter", writer.members, parameters)
        self.reusable.setdefault((source, target), []).append((name, size, pops, pushes))
        return self.instantiate(name, size, pops, pushes)

    def filter(self, stem: str, source: str, target: str, pops: int, pushes: int, lines, window=0):
        rates = f"pop {pops} " * (pops > 0) + f"push {pushes} " * (pushes > 0)
        work = braces(f"work {rates}" + f"peek {window}" * (window > pops), lines)
        return Stream(self.define(stem, f"{source}->{target} filter", work) + "();", pops, pushes)

    def permutation(self, kind: str) -> Stream:
        """Moves items without computing: it may also drop and repeat them."""
        pops = self.pick(1, 2, 2, 3, 4, 4, 8, 16)
        order = self.random.sample(range(pops), pops)
        window = pops
        if self.chance(0.5):
            window += self.pick(0, 0, 1, 6)
            order = [self.random.randrange(window) for _ in range(self.pick(1, 2, 3, 4, pops))]
        lines = [f"push(peek({position}));" for position in order]
        lines.append(f"for (int k = 0; k < {pops}; k++) pop();")
        return self.filter("Move", kind, kind, pops, len(order), lines, window)

    def delay(self, kind: str) -> Stream:
        count = self.pick(1, 1, 2, 3, 8, 37)
        value = self.pick("blank", self.plain_literal(kind)) if kind in SCALARS else "blank"
        loop = f"for (int k = 0; k < {count}; k++)"
        prework = self.pick(
            f"prework push {count} {{ {kind} blank; {loop} push({value}); }}",
            f"prework push {count} {{ {kind} blank; {loop} push({value}); }}",
            f"prework pop {count} {{ {loop} pop(); }}",
            f"prework push {count} peek {count} {{ {loop} push(peek({count - 1} - k)); }}",
        )
        lines = [prework, "work pop 1 push 1 { push(pop()); }"]
        return Stream(self.define("Delay", f"{kind}->{kind} filter", lines) + "();", 1, 1)

    def convolution(self, kind: str) -> Stream:
        """Instances share one definition, so that their code can be shared too."""
        name = f"Convolve_{kind}"
        if not any(f" {name}(" in definition for definition in self.definitions):
            lines = [
                f"{kind}[length] taps;",
                f"init {{ {fill('taps', kind, 'length', 'salt')} }}",
                "work pop stride push 1 peek length + stride - 1 {",
                f"  {kind} sum;",
                "  for (int k = 0; k < length; k++) sum += peek(k) * taps[k];",
                "  push(sum);",
                "  for (int k = 0; k < stride; k++) pop();",
                "}",
            ]
            head = f"{kind}->{kind} filter {name}(int length, int stride, int salt)"
            self.definitions.append("\n".join(braces(head, lines)))
        length, stride = self.pick(2, 3, 8, 16, 16, 33, 64, 64, 131, 300), self.pick(1, 1, 1, 2, 3)
        return Stream(f"{name}({length}, {stride}, {self.between(0, 3)});", stride, 1)

    def conversion(self, source: str, target: str, pops: int = 1, pushes: int = 1) -> Stream:
        """A small filter, all of whose results depend on all of its input."""
        lines = ["int hash = 1;"]
        if pops:
            steps = [f"{source} item = pop();"]
            for part, scalar in LEAVES[source]:
                value = f"item{part}" if scalar == "int" else f"(int)(item{part} * 65536.0)"
                steps.append(f"hash = hash * 31 + {value};")
            lines += braces(f"for (int k = 0; k < {pops}; k++)", steps)
        if pushes:
            steps = [f"{target} item;"]
            for part, scalar in LEAVES[target]:
                value = "hash" if scalar == "int" else "hash % 4001 * 0.001"
                steps += [f"item{part} = {value};", "hash = hash * 69069 + 1;"]
            lines += braces(f"for (int k = 0; k < {pushes}; k++)", [*steps, "push(item);"])
        elif self.chance(self.sequential * 2):
            lines.append("println(hash);")
        if not pops and self.chance(self.sequential * 2):
            lines[0] = "int hash = iter();"
        return self.filter("Mix", source, target, pops, pushes, lines)

    def computation(self, source: str, target: str, pops: int, pushes: int, simple=False):
        if self.random_filters > 0 and self.chance(0.7):
            return self.random_filter(source, target, pops, pushes, simple)
        return self.conversion(source, target, pops, pushes)

    def leaf(self, source: str, target: str) -> Stream:
        if (source, target) in self.reusable and self.chance(0.2):
            return self.instantiate(*self.pick(*self.reusable[source, target]))
        if source == target and self.chance(0.45 if self.random_filters > 0 else 0.8):
            kind = self.between(0, 6)
            if kind < 2:
                return self.permutation(source)
            if kind < 4 and source in SCALARS:
                return self.convolution(source)
            return self.delay(source) if kind < 6 else Stream(f"Identity<{source}>;", 1, 1)
        pops = self.pick(1, 1, 1, 1, 2, 2, 3, 4, 6, 8, 16, 32)
        pushes = self.pick(pops, pops, 1, 2, 3, 4) if pops < 16 else self.pick(pops, pops // 2)
        return self.computation(source, target, pops, pushes)

    def attempt(self, make) -> Stream:
        """Calls `make` until it gives a stream, forgetting what its failures defined."""
        while True:
            count, budget = len(self.definitions), self.random_filters
            reusable = {key: list(value) for key, value in self.reusable.items()}
            if stream := make():
                return stream
            del self.definitions[count:]
            self.reusable, self.random_filters = reusable, budget

    def chain(self, source: str, target: str, children: list[Stream]) -> Stream | None:
        consumed, produced, longest = 1, 1, 1
        for child in children:
            scale = child.consumed // math.gcd(produced, child.consumed)
            produced = produced * scale // child.consumed * child.produced
            consumed, longest = consumed * scale, max(longest * scale, produced)
        if longest > LONGEST_ITERATION or not consumed <= 12 * produced or longest > 6 * consumed:
            return None
        lines = [f"add {child.call}" for child in children]
        name = self.define("Chain", f"{source}->{target} pipeline", lines)
        return Stream(name + "();", consumed, produced)

    def pipeline(self, source: str, target: str, depth: int, length: int) -> Stream | None:
        kinds = [source]
        for _ in range(length - 1):
            kinds.append(self.pick(*[kinds[-1]] * 8, *[target] * 4, *LEAVES))
        kinds.append(target)
        children = [self.stream(kinds[k], kinds[k + 1], depth) for k in range(length)]
        return self.chain(source, target, children)

    def splitjoin(self, source: str, target: str, branch) -> Stream | None:
        children = [branch() for _ in range(self.pick(1, 2, 2, 2, 3, 3, 4))]
        duplicate = self.chance(0.45)
        if self.chance(0.2):
            children = [children[0]] * len(children)
        splits = [
            1 if duplicate else self.pick(1, 1, 2, 3, 4, child.consumed) for child in children
        ]
        shares = [weight * child.gain for weight, child in zip(splits, children, strict=True)]
        unit = Fraction(
            math.gcd(*(share.numerator for share in shares)),
            math.lcm(*(share.denominator for share in shares)),
        ) / self.pick(1, 1, 1, 2, 4)
        joins = [int(share / unit) for share in shares]
        cycles = math.lcm(
            unit.denominator,
            *(
                child.consumed // math.gcd(child.consumed, weight)
                for weight, child in zip(splits, children, strict=True)
            ),
        )
        if not duplicate and self.chance(0.35):
            is_source, weight = self.chance(0.6), self.between(1, 2)
            ends = ("void", target, 0, 1) if is_source else (source, "void", 1, 0)
            position = self.between(0, len(children))
            children.insert(position, self.computation(*ends))
            splits.insert(position, 0 if is_source else weight)
            joins.insert(position, weight if is_source else 0)
        consumed = cycles * (1 if duplicate else sum(splits))
        produced = int(cycles * unit) * sum(joins)
        if max(consumed, produced) > LONGEST_ITERATION:
            return None
        lines = [
            "split duplicate;" if duplicate else f"split roundrobin({str(splits)[1:-1]});",
            *(f"add {child.call}" for child in children),
            f"join roundrobin({str(joins)[1:-1]});",
        ]
        name = self.define("Branches", f"{source}->{target} splitjoin", lines)
        return Stream(name + "();", consumed, produced)

    def feedback(self, kind: str) -> Stream:
        entering, returning, leaving, looping = (self.between(1, 3) for _ in range(4))
        split, pushes = f"roundrobin({leaving}, {looping})", leaving + looping
        if self.chance(0.4):
            split, looping, pushes = "duplicate", leaving, leaving
        body = self.computation(kind, kind, entering + returning, pushes, simple=True)
        loop = self.computation(kind, kind, looping, returning, simple=True)
        lines = [
            f"join roundrobin({entering}, {returning});",
            f"body {body.call}",
            f"loop {loop.call}",
            f"split {split};",
            f"for (int k = 0; k < {returning + self.pick(0, 0, 1, 5, 40)}; k++) enqueue(k + 2);",
        ]
        name = self.define("Feedback", f"{kind}->{kind} feedbackloop", lines)
        return Stream(name + "();", entering, leaving)

    def stream(self, source: str, target: str, depth: int) -> Stream:
        if source == target and source in SCALARS and self.chance(self.sequential / 2):
            return self.feedback(source)
        if depth == 0 or self.chance(0.45):
            return self.leaf(source, target)
        if self.chance(0.35):
            return self.attempt(lambda: self.pipeline(source, target, depth - 1, 2))
        return self.attempt(
            lambda: self.splitjoin(source, target, lambda: self.stream(source, target, depth - 1))
        )

    def faulty(self) -> Stream:
        """Faults on about one item in `rarity`, and pushes the result that faults."""
        rarity, rate = self.pick(40, 300, 1500), self.pick(1, 1, 2, 3)
        value = self.pick(
            "item / chosen",
            "item % chosen",
            "SHARED[chosen == 0 ? 16 : item & 15]",
            "local[chosen == 0 ? -1 : item & 3]",
            "local[chosen == 0 ? item | 64 : item & 3]",
            "(item & 1) == 0 ? item : 1000 / chosen",
            "chosen == 0 ? item : item / chosen",
        )
        store = self.pick("item & 3", "item & 3", "item & 3", "chosen == 0 ? 4 : 1")
        steps = [
            "int item = pop();",
            f"int chosen = ((item * 40503 + {self.between(1, 9999)}) & 0xffffff) % {rarity};",
            f"int[4] local = {{1, 2, 3, 4}}; local[{store}] = item;",
            f"push(({value}) + local[1]);",
        ]
        lines = braces(f"for (int k = 0; k < {rate}; k++)", steps)
        return self.filter("Faulty", "int", "int", rate, rate, lines)

    def faulty_tail(self) -> Stream | None:
        """Nothing here drops an item, since a fault in an unused result need not be reported."""

        def branch() -> Stream:
            return self.faulty() if self.chance(0.6) else self.conversion("int", "int", 2, 2)

        children = [self.faulty()]
        for _ in range(self.between(0, 2)):
            children.insert(self.between(0, len(children)), self.pick(self.faulty, branch)())
        if self.chance(0.5):
            children.insert(0, self.attempt(lambda: self.splitjoin("int", "int", branch)))
        if self.chance(0.5):
            children.append(self.conversion("int", "int", self.between(1, 3), self.between(1, 3)))
        return self.chain("int", "int", children)

    def program(self) -> Program:
        may_fault = self.chance(0.15)
        source, target = self.pick(*SCALARS), "int" if may_fault else self.pick(*SCALARS)
        length = self.between(1, 2) if may_fault else self.between(2, 5)
        streams = [self.attempt(lambda: self.pipeline(source, target, 2, length))]
        if may_fault:
            streams.append(self.attempt(self.faulty_tail))
        lines = [
            f'add FileReader<{source}>("input.bin");',
            *(f"add {stream.call}" for stream in streams),
            f'add FileWriter<{target}>("output.bin");',
        ]
        self.define("Main", "void->void pipeline", lines)
        return Program("\n".join([PRELUDE, *self.definitions, ""]), source, target, may_fault)


def generate(seed: int) -> Program:
    return Generator(seed).program()


if __name__ == "__main__":
    sys.stdout.write(generate(int(sys.argv[1])).source)
