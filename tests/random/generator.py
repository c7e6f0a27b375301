"""Generates random valid StreamIt programs from a seed, for differential testing.

Every program reads one file and writes one, terminates, and is exact under --strict-float.
"""

from dataclasses import dataclass

from tests.random.filters import NARROW, PRELUDE, SCALARS, braces, digest
from tests.random.graphs import GraphWriter


@dataclass
class Program:
    source: str
    input_type: str
    output_type: str
    may_fault: bool
    on_demand: bool
    is_exact: bool = True


def number_from(kind: str, item: str) -> str:
    """An int from 0 to 65535 that depends on the item."""
    return f"((({digest(kind, item)} * 40503 + 17) >> 5) & 0xffff)"


class Generator(GraphWriter):
    """Joins static graphs by dynamic rates and messages. Streams here are what follows `add`."""

    def dynamic_work(self, kind: str) -> list[str]:
        key, count = number_from(kind, "item"), self.between(2, 5)
        first = f"{kind} item = pop();"
        gather = f"while ({key} % {count} != 0) item = item / 2 + pop();"
        repeat = f"for (int k = 0; k < {key} % {count}; k++) push(item + k);"
        skip = f"for (int k = 0; k < {key} % {count}; k++) pop();"
        return self.pick(
            braces("work pop 1 push *", [first, f"if ({key} % {count} != 0) push(item);"]),
            braces(
                f"work pop 2 peek 5 push [0,{count}]", [first, "item += peek(3); pop();", repeat]
            ),
            braces("work pop * push 1", [first, gather, "push(item);"]),
            braces(f"work pop [1,{count}] push 2", [first, skip, "push(item); push(-item);"]),
            braces("work pop 1 peek * push 1", [first, f"push(item - peek({key} % {count}));"]),
            braces("work pop * push *", [first, "push(item);", gather, repeat]),
        )

    def dynamic(self, kind: str) -> str:
        lines = self.dynamic_work(kind)
        if self.chance(0.15):
            lines = ["work pop * push * { while (true) { push(pop() - pop()); push(peek(1)); } }"]
        if self.chance(0.2):
            lines.append("prework push 2 { push(1); push(2); }")
        return self.define("Dynamic", f"{kind}->{kind} filter", lines) + "();"

    def drawing(self, kind: str) -> str:
        lines = [f"push(pop() + ({kind})(random() * 100));"]
        return self.filter("Draw", kind, kind, 1, 1, lines).call

    def receiver(self, kind: str) -> str:
        pops, pushes, extra = self.between(1, 3), self.between(1, 3), self.pick(0, 0, 2, 20)
        work = [
            f"{kind} item = peek({pops + extra - 1});",
            f"for (int k = 0; k < {pushes}; k++) push(item + offsets[{number_from(kind, 'item')} % 3] * gain);",
            f"for (int k = 0; k < {pops}; k++) pop();",
            self.pick("", "", "", "gain = gain % 5 + 1;"),
        ]
        lines = [
            f"int gain = 1; {kind}[3] offsets;",
            "handler scale(int by) { gain = (gain * 3 + by) % 7; }",
            f"handler shift({kind}[3] all) {{ offsets = all; }}",
            *braces(f"work pop {pops} peek {pops + extra} push {pushes}", work),
        ]
        if self.chance(0.2):
            lines.append("prework push 1 { push(gain); }")
        if self.chance(0.1):
            lines[3:] = ["work pop 1 push * { pop(); if (gain != 3) push(offsets[1] + gain); }"]
        return self.define("Receiver", f"{kind}->{kind} filter", lines)

    def sender(self, kind: str, receiver: str, lowest: int) -> str:
        rate, key = self.between(1, 3), number_from(kind, "item")
        latencies = [self.pick(0, self.between(lowest, 6), 40) for _ in range(2)]
        rarities = [self.pick(1, 3, 50, 400) for _ in range(2)]
        work = [
            f"{kind} item = peek(0);",
            f"{kind}[3] all = {{{key} % 5, {key} % 7, {key} % 9}};",
            f"if ({key} % {rarities[0]} == 0) target.scale({key}) [{latencies[0]}:{latencies[0]}];",
            f"if ({key} % {rarities[1]} == 0) target.shift(all) [{latencies[1]}];",
            f"for (int k = 0; k < {rate}; k++) push(pop());",
        ]
        lines = braces(f"work pop {rate} push {rate}", work)
        name = self.define("Sender", f"{kind}->{kind} filter", lines, f"portal<{receiver}> target")
        return name + "(target);"

    def messages(self, kind: str) -> str:
        receiver, is_upstream = self.receiver(kind), self.chance(0.35)
        receivers = f"{receiver}() to target;"
        if self.chance(0.25):
            receivers = self.branches(kind, [receivers, receivers])
        senders = [
            self.sender(kind, receiver, 0 if is_upstream else -4) for _ in range(self.pick(1, 1, 2))
        ]
        between = [self.stream(kind, kind, 1).call] * self.chance(0.6)
        between += [self.dynamic(kind)] if self.chance(0.2) else []
        calls = [*senders, *between, receivers]
        lines = [f"add {call}" for call in (reversed(calls) if is_upstream else calls)]
        return f"pipeline {{ portal<{receiver}> target; {' '.join(lines)} }}"

    def branches(self, kind: str, calls: list[str]) -> str:
        split = self.pick("duplicate", "roundrobin", "roundrobin(3)")
        lines = " ".join(f"add {call}" for call in calls)
        return f"{kind}->{kind} splitjoin {{ split {split}; {lines} join roundrobin; }}"

    def on_demand(self, kind: str) -> str:
        if self.chance(0.45):
            return self.messages(kind)
        if self.chance(0.25):
            return self.branches(kind, [self.dynamic(kind), self.leaf(kind, kind).call])
        return self.dynamic(kind)

    def program(self) -> Program:
        may_fault, on_demand = self.chance(0.15), self.chance(0.4)
        self.scalars = self.pick(NARROW, SCALARS)
        source, target = self.pick(*self.scalars), "int" if may_fault else self.pick(*self.scalars)
        length = self.between(1, 2) if may_fault or on_demand else self.between(2, 5)
        calls = [self.attempt(lambda: self.pipeline(source, target, 2, length)).call]
        extras = [self.on_demand] * on_demand * self.between(1, 2)
        extras += [self.drawing] * self.chance(0.08) * self.between(1, 2)
        for extra in extras:
            calls = [extra(source), *calls] if self.chance(0.5) else [*calls, extra(target)]
        if may_fault:
            calls.append(self.attempt(self.faulty_tail).call)
        lines = [
            f'add FileReader<{source}>("input.bin");',
            *(f"add {call}" for call in calls),
            f'add FileWriter<{target}>("output.bin");',
        ]
        self.define("Main", "void->void pipeline", lines)
        text = "\n".join([PRELUDE, *self.definitions, ""])
        return Program(text, source, target, may_fault, on_demand)


def generate(seed: int) -> Program:
    return Generator(seed).program()
