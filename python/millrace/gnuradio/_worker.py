"""The block that runs a stream, inside the hierarchical one that users connect.

GNU Radio ends a block without calling it, as soon as its forecast asks for more than an ended input
has left, and Python cannot see whether an input has ended. But a stream gives its last output only
when it is told so. So each input also goes to a *watcher*: a block that drops everything unread,
and whose own end Python can see. Its empty output is a further input of the worker. To sleep, the
worker asks for an item from a watcher that has not ended. Any change at any input wakes it.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pmt
from gnuradio import blocks, gr

from millrace._call import check
from millrace._errors import RunError
from millrace._library import MORE
from millrace.gnuradio._instance import Instance
from millrace.gnuradio._messages import calls_in, ports_for
from millrace.gnuradio._rates import Rates

# GNU Radio's WORK_DONE and WORK_CALLED_PRODUCE.
_DONE, _CALLED_PRODUCE = -1, -2
# A sleeping worker looks at its inputs at least this often.
_SLEEP_MILLISECONDS = 100
_MOST_UNREAD = 1 << 18  # items

_address_in: Callable[[object, None], int] = ctypes.PYFUNCTYPE(
    ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))


def _size_buffers(instance: Instance, buffer: int) -> list[int]:
    """The items for each input and then each output. The busiest port gets `buffer` bytes, and the
    others as many iterations as that, since any more would only add delay."""
    ports = instance.library.inputs + instance.library.outputs
    sizes = [form.item_bytes for form in instance.inputs + instance.outputs]
    rates = [port.per_iteration or 1 for port in ports]
    busiest = max(rate * size for rate, size in zip(rates, sizes, strict=True))
    return [buffer * rate // busiest for rate in rates]


def _make_watcher(item_bytes: int, buffer_items: int) -> Any:
    watcher = blocks.skiphead(item_bytes, 2**64 - 1)
    # GNU Radio makes a buffer hold twice what its reader takes for one item of output.
    watcher.set_relative_rate(1, max(1, buffer_items // 2 - 1))
    return watcher


class Worker(gr.basic_block):  # type: ignore[misc]
    def __init__(self, name: str, instance: Instance, buffer: int) -> None:
        taken = [form.item_bytes for form in instance.inputs]
        # GNU Radio ends a sink with any of its inputs, so a sink gets an output that stays empty.
        given = [form.item_bytes for form in instance.outputs] or [1]
        super().__init__(name, [f"V{size}" for size in taken * 2], [f"V{size}" for size in given])
        self.instance = instance
        buffers = _size_buffers(instance, buffer)
        self.watchers = list(map(_make_watcher, taken, buffers))
        self.rates = Rates(instance) if instance.library.is_static and taken else None
        self.message_ports = ports_for(instance.handlers)
        self.error: Exception | None = None
        self.is_running = False
        self._begin_signal()
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_blkd_input_timer_value(_SLEEP_MILLISECONDS)
        for port, items in enumerate(buffers[len(taken) :]):
            self.set_min_output_buffer(port, items)
        for message_port in self.message_ports:
            # GNU Radio looks a handler up by its name.
            setattr(self, f"receive {message_port}", partial(self._receive, message_port))
            self.message_port_register_in(pmt.intern(message_port))
            self.set_msg_handler_pybind(pmt.intern(message_port), f"receive {message_port}")

    def _begin_signal(self) -> None:
        self._taken = [0] * len(self.instance.inputs)
        self._written = [0] * len(self.instance.outputs)
        self._has_more = self._is_finishing = False
        self._awaited: list[int] = []  # the inputs at which the worker waits for items

    def start(self) -> bool:
        # Unless Python's record of this thread is held, every call from GNU Radio makes a new one.
        self._thread_state = ctypes.pythonapi.PyGILState_Ensure()
        self.is_running, self.error, self._awaited = True, None, []
        self._details = [watcher.detail() for watcher in self.watchers]
        return True

    def stop(self) -> bool:
        """A signal that has not ended goes on after `unlock`, or the next `start`."""
        for port in range(len(self.instance.outputs)):
            # GNU Radio records a buffer's size as its limit, and would then ignore the least size.
            self.set_max_output_buffer(port, -1)
        if self.detail().done():
            self._begin_signal()
            self.instance.end_signal()
        self.is_running = False
        ctypes.pythonapi.PyGILState_Release(self._thread_state)
        return True

    def _receive(self, port: str, message: Any) -> None:
        """An exception would end this block's thread, and leave its neighbours waiting."""
        try:
            for handler, value in calls_in(port, message):
                self.instance.send(handler, *self.instance.arguments_in(handler, value))
        except Exception as error:
            self.logger.error(f"dropped a message at the port {port}: {error}")

    def handle_forecast(self, room: int, count: int) -> list[int]:
        """While this asks for too much, GNU Radio calls it again with half the room. Those calls
        try the awaited inputs in turn. Only a refusal with room for one item is final."""
        wanted = [0] * count
        if not (awaited := self._awaited):
            return wanted
        if room > 1:
            wanted[awaited[room.bit_length() % len(awaited)]] = 1
            return wanted
        self._awaited = []
        if not any(self._details[port].done() for port in awaited):
            wanted[count // 2 + awaited[0]] = 1
        return wanted

    def handle_general_work(
        self, room: int, counts: list[int], inputs: list[object], outputs: list[object]
    ) -> int:
        """Takes the place of GNU Radio's, which would spend longer on making arrays."""
        ports = len(self._taken)
        try:
            buffers = inputs[:ports] + outputs[: len(self._written)]
            is_over = self._work(
                [_address_in(each, None) for each in buffers], counts[:ports], room
            )
        except Exception as error:
            self.error, is_over = error, True
            self.logger.error(str(error) if isinstance(error, RunError) else repr(error))
        return _DONE if is_over else _CALLED_PRODUCE

    def _work(self, addresses: list[int], available: list[int], room: int) -> bool:
        """Returns whether the stream has ended."""
        counts = [0] * len(available)
        self._awaited = []
        if available and not self._has_more:
            counts = self._choose_input(available, room)
            if not any(counts) and not self._is_finishing:
                return False
        rooms = [room] * len(self._written)
        status, message, written = self.instance.run(addresses, counts + rooms, self._is_finishing)
        gateway = self.gateway
        for port, count in enumerate(counts):
            self._taken[port] += count
            gateway.consume(port, count)
        for port, count in enumerate(written):
            self._written[port] += count
            gateway.produce(port, count)
        check(status, message)
        self._has_more = status == MORE
        if self._has_more:
            self._awaited = []
        return not self._has_more and (self._is_finishing or not available)

    def _choose_input(self, available: list[int], room: int) -> list[int]:
        """Gives the items to take from each input, and passes their tags on. It also notes what to
        wait for afterwards, and whether these items are the last."""
        ports, taken = range(len(available)), self._taken
        starts = [self.gateway.nitems_read(port) for port in ports]
        arrived = [taken[port] + available[port] for port in ports]
        ended = [
            detail.done() and starts[port] + available[port] >= detail.nitems_read(0)
            for port, detail in enumerate(self._details)
        ]
        if self.rates:
            wanted, fitting = self.rates.usable(taken, arrived, ended, room)
            counts = [max(0, min(arrived[port], fitting[port]) - taken[port]) for port in ports]
            self._move_tags(self.rates, starts, counts)
        else:
            is_held = self._find_held_inputs()
            wanted = [taken[port] if is_held[port] else arrived[port] + 1 for port in ports]
            counts = self._take_up_to_tags(
                starts, [0 if is_held[p] else available[p] for p in ports]
            )
        totals = [taken[port] + counts[port] for port in ports]
        if all(totals[port] >= min(arrived[port], wanted[port]) for port in ports):
            self._awaited = [p for p in ports if totals[p] < wanted[p] and not ended[p]]
            self._is_finishing = not self._awaited and any(ended)
        return counts

    def _find_held_inputs(self) -> list[bool]:
        """Under dynamic rates, an input must wait while the stream has much of it still unread. If
        all have, a large firing needs yet more."""
        is_held = [count > _MOST_UNREAD for count in self.instance.backlogs()]
        return [False] * len(is_held) if all(is_held) else is_held

    def _tags(self, port: int, start: int, count: int) -> list[Any]:
        tags: list[Any] = self.gateway.get_tags_in_range(port, start, start + count)
        return tags

    def _add_tag(self, port: int, position: int, tag: Any) -> None:
        """Positions count from the start of the signal, and GNU Radio's from that of a buffer."""
        offset = self.gateway.nitems_written(port) + max(0, position - self._written[port])
        self.gateway.add_item_tag(port, offset, tag.key, tag.value, tag.srcid)

    def _move_tags(self, rates: Rates, starts: Sequence[int], counts: Sequence[int]) -> None:
        for source, start in enumerate(starts):
            for tag in self._tags(source, start, counts[source]):
                for target in range(len(self._written)):
                    position = self._taken[source] + tag.offset - start
                    if (place := rates.place_of_tag(source, target, position)) is not None:
                        self._add_tag(target, place, tag)

    def _take_up_to_tags(self, starts: Sequence[int], available: Sequence[int]) -> list[int]:
        """Under dynamic rates a tag goes to the next output, so a tagged item must start a chunk."""
        counts = list(available)
        for source, start in enumerate(starts):
            for tag in self._tags(source, start, available[source]):
                if tag.offset > start:
                    counts[source] = tag.offset - start
                    break
                for target, position in enumerate(self._written):
                    self._add_tag(target, position, tag)
        return counts
