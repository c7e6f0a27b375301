"""Random graphs with static rates, for generated programs."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

from tests.random.filters import (
    LEAVES,
    NARROW,
    SCALARS,
    WHOLE,
    Chooser,
    FilterWriter,
    Variable,
    braces,
    digest,
    fill,
)
from tests.random.loops import LoopWriter
from tests.random.state import PATTERNS, StateWriter

LONGEST_ITERATION = 96  # items on a tape, so that a short input still holds many iterations


@dataclass
class Stream:
    """What follows `add`, and the items that one steady-state iteration moves."""

    call: str
    consumed: int
    produced: int

    @property
    def gain(self) -> Fraction:
        return Fraction(self.produced, self.consumed)


class GraphWriter(Chooser):
    def __init__(self, seed: int):
        super().__init__(random.Random(seed))
        self.definitions: list[str] = []
        self.reusable: dict[tuple[str, str], list[tuple[str, int, int, int]]] = {}
        # Many programs have no sequential filter, so that their regions are large.
        self.sequential = self.pick(0.0, 0.0, 0.1, 0.25)
        self.random_filters = self.between(3, 6)  # how many more; they dominate the build time
        self.scalars = NARROW

    def tape_types(self) -> list[str]:
        return [kind for kind in LEAVES if all(leaf in self.scalars for _, leaf in LEAVES[kind])]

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
        writer, size = (
            FilterWriter(self.random, source, target, self.scalars),
            self.pick(1, 3, 8, 20, 70),
        )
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

    def generic(self, kind: str) -> Stream:
        if not any(" Reverse<T>" in definition for definition in self.definitions):
            lines = [
                "T[count] items;",
                'init { assert(count > 0, "a count of %d", count); }',
                "work pop count push count {",
                "  for (int k = 0; k < count; k++) items[k] = pop();",
                "  for (int k = count - 1; k >= 0; k--) push(items[k]);",
                "}",
            ]
            self.definitions.append(
                "\n".join(braces("T->T filter Reverse<T>(int count = 2)", lines))
            )
        count, name = self.between(1, 4), self.pick("Reverse", f"Reverse<{kind}>")
        return Stream(f"{name}({'' if count == 2 else count});", count, count)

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
                steps.append(f"hash = hash * 31 + {digest(scalar, 'item' + part)};")
            lines += braces(f"for (int k = 0; k < {pops}; k++)", steps)
        if pushes:
            steps = [f"{target} item;"]
            for part, scalar in LEAVES[target]:
                value = "hash" if scalar in WHOLE else "hash % 4001 * 0.001"
                value += " * 6364136223846793005L" * (scalar == "long")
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
        if source == target and source in NARROW and self.chance(0.3):
            pops, pushes = self.pick(1, 1, 2, 3), self.pick(1, 1, 2)
            writer = StateWriter(self.random, source, self.chance(0.3))
            members = writer.members(self.pick(*PATTERNS), pops, pushes)
            name = self.define("State", f"{source}->{source} filter", members)
            return Stream(name + "();", pops, pushes)
        if source == target and source in NARROW and self.chance(0.15):
            size = self.pick(4, 4, 6, 8, 16, 32)
            lines = LoopWriter(self.random, source, size).body()
            window = 2 * size + self.pick(0, 0, 0, 3)
            return self.filter("Loops", source, source, 2 * size, 2 * size, lines, window)
        if source == target and self.chance(0.45 if self.random_filters > 0 else 0.8):
            kind = self.between(0, 7)
            if kind == 7:
                return self.generic(source)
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
            kinds.append(self.pick(*[kinds[-1]] * 8, *[target] * 4, *self.tape_types()))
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
            "(int)(item * 5000000000L / chosen)",
        )
        store = self.pick("item & 3", "item & 3", "item & 3", "chosen == 0 ? 4 : 1")
        steps = [
            "int item = pop();",
            f"int chosen = ((item * 40503 + {self.between(1, 9999)}) & 0xffffff) % {rarity};",
            f"int[4] local = {{1, 2, 3, 4}}; local[{store}] = item;",
            f"push(({value}) + local[1]);",
        ]
        if self.chance(0.3):
            steps.insert(2, 'assert(chosen != 0, "%d is chosen", item);')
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
