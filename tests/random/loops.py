"""Random filters made of outermost loops, whose trips may or may not depend on each other.

These are what a tile shares among work-items, so most dependent loops are near misses.
"""

import random

from tests.random.filters import Chooser


class LoopWriter(Chooser):
    """Writes a work function that pops and pushes twice `size` scalars."""

    def __init__(self, source: random.Random, kind: str, size: int):
        super().__init__(source)
        self.kind, self.size = kind, size

    def place(self) -> str:
        """An index below twice the size."""
        size = self.size
        return self.pick(
            *["i", f"i + {size}", "2 * i", "2 * i + 1", f"{2 * size - 1} - i"] * 2,
            *["i + 1", "i / 2", "0", f"i * 5 % {2 * size}", "at", f"((int)peek(i) & {size - 1})"],
        )

    def value(self) -> str:
        def term() -> str:
            return self.pick(
                *[f"peek({self.place()})", f"first[{self.place()}]"] * 3,
                *["gain", "gain", "turn", "turn", "i", "(flag ? 1 : 2)", "spare"],
                f"second[{self.place()}]",
            )

        return f"{term()} {self.pick('+', '-', '*')} {term()}"

    def step(self) -> str:
        array, place = self.pick("first", "second", "second"), self.place()
        return self.pick(
            *[f"{array}[{place}] = {self.value()};"] * 4,
            f"{array}[{place}] += {self.value()};",
            f"spare = {self.value()}; {array}[{place}] = spare * 3;",
            f"spare = 0; for (int j = i; j < {self.size}; j++) spare += peek(j); second[i] = spare;",
            f"if (peek(i) > 0) spare = {self.value()}; else spare = 1; {array}[{place}] = spare;",
            f"if (peek(i) > 0) spare = {self.value()}; {array}[{place}] = spare;",
            f"if (peek(i) > gain) {array}[{place}] = {self.value()};",
            f"gain += {self.value()};",
        )

    def loop(self, steps: list[str]) -> str:
        factor = "3" if self.kind == "int" else "0.9"
        steps += [f"turn = turn * {factor} + 1;"] * self.chance(0.4)
        steps += [f"at = (at + {self.between(1, 3)}) % {2 * self.size};"] * self.chance(0.4)
        return f"for (i = 0; i < {self.size}; i++) {{ {' '.join(steps)} }}"

    def body(self) -> list[str]:
        kind, size = self.kind, self.size
        lines = [
            f"{kind}[{2 * size}] first; {kind}[{2 * size}] second;",
            f"{kind} gain = {self.pick('2', 'peek(1)')}; {kind} turn = 1; {kind} spare;",
            f"boolean flag = {self.pick('true', 'peek(0) > 0')}; int i; int at;",
        ]
        for _ in range(self.between(1, 3)):
            lines.append(self.loop([self.step() for _ in range(self.pick(1, 1, 2))]))
            if self.chance(0.3):
                lines.append(self.pick("gain = second[1];", "if (flag) gain = 3;", "turn = 2;"))
        lines.append(self.loop([f"push(second[i] + first[i] + {self.value()});"]))
        lines.append(self.loop([f"push(second[i + {size}] - first[i + {size}]);"]))
        return [*lines, f"for (i = 0; i < {2 * size}; i++) pop();"]
