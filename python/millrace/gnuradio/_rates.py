"""What static rates say about a block: how much input it can use, and where a tag belongs."""

import math
from collections.abc import Sequence
from fractions import Fraction

from millrace.gnuradio._instance import Instance

_ENDLESS = 1 << 38  # items


class Rates:
    def __init__(self, instance: Instance) -> None:
        library = instance.library
        self._inputs = [(port.startup or 0, port.per_iteration or 0) for port in library.inputs]
        outputs = [(port.startup or 0, port.per_iteration or 0) for port in library.outputs]
        self._most_pushed = max([1, *(pushed for _, pushed in outputs)])
        # By input and output, where the output depends on that input.
        self.ratios: dict[tuple[int, int], Fraction] = {}
        self._delays: dict[tuple[int, int], int] = {}
        # The iterations for which the other inputs are still needed after one has ended.
        self._overhang = 1
        for source, (startup, popped) in enumerate(self._inputs):
            counts = [_ENDLESS] * len(self._inputs)
            counts[source] = startup + popped
            first = instance.whole_output(counts)
            counts[source] += popped
            for target, second in enumerate(instance.whole_output(counts)):
                made, (early, pushed) = first[target], outputs[target]
                if made is None or made == second:
                    continue
                ratio = self.ratios[source, target] = Fraction(pushed, popped)
                self._delays[source, target] = max(0, made - math.ceil((startup + popped) * ratio))
                self._overhang = max(self._overhang, math.ceil((made - early) / pushed))

    def place_of_tag(self, source: int, target: int, position: int) -> int | None:
        """GNU Radio's own rule, and then any delay. None if the input does not reach the output."""
        if (ratio := self.ratios.get((source, target))) is None:
            return None
        return math.floor(position * ratio + Fraction(1, 2)) + self._delays[source, target]

    def _iterations(self, counts: Sequence[int]) -> list[int]:
        """That each input would complete by itself, with so many items."""
        return [
            max(0, count - startup) // popped if popped else _ENDLESS
            for count, (startup, popped) in zip(counts, self._inputs, strict=True)
        ]

    def _items(self, iterations: int) -> list[int]:
        return [startup + iterations * popped for startup, popped in self._inputs]

    def usable(
        self, taken: Sequence[int], arrived: Sequence[int], ended: Sequence[bool], room: int
    ) -> tuple[list[int], list[int]]:
        """Gives two totals of items for each input: what the stream can use, given those that have
        arrived at the others, and what also has room for its output."""
        ahead = [self._overhang if has_ended else 1 for has_ended in ended]
        possible = min(map(sum, zip(self._iterations(arrived), ahead, strict=True)))
        progress = zip(self._iterations(taken), taken, arrived, ended, strict=True)
        going_on = [
            done for done, count, most, has_ended in progress if count < most or not has_ended
        ]
        fitting = min(going_on, default=possible) + max(1, room // self._most_pushed)
        return self._items(possible), self._items(min(possible, fitting))
