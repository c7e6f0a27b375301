"""The block that users connect: a hierarchical block around a worker and its watchers."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gnuradio import blocks, gr

from millrace._call import whole_number
from millrace._errors import InputError
from millrace._spelling import spell_call
from millrace._stream import Stream
from millrace.gnuradio._instance import Dtypes, Instance
from millrace.gnuradio._worker import Worker

DEFAULT_BUFFER = 1 << 21

# GNU Radio holds no reference to a block that is written in Python, and crashes if that is freed.
# So each worker stays here, under the name of its hierarchical block, for as long as that exists.
# One with message ports exists until the process ends, since GNU Radio's edges then form a cycle.
_workers: dict[str, Worker] = {}
_numbers = itertools.count()


def _signature(sizes: Sequence[int]) -> Any:
    return gr.io_signature.makev(len(sizes), len(sizes), list(sizes) or [0])


def _forget_unused_workers() -> None:
    """GNU Radio numbers the blocks of one name from 0, so a new one shows if another exists."""
    for name, worker in list(_workers.items()):
        namesake = gr.hier_block2(name, _signature([]), _signature([]))
        if namesake.symbolic_id() == 0 and not worker.is_running:
            _workers.pop(name, None)


class Block(gr.hier_block2):  # type: ignore[misc]
    """What `block` returns. A handler `tune` gives it the method `set_tune`."""

    __module__ = "millrace.gnuradio"

    def __init__(self, instance: Instance, buffer: int) -> None:
        name = f"{instance.library.name}_{next(_numbers)}_"
        taken = [form.item_bytes for form in instance.inputs]
        given = [form.item_bytes for form in instance.outputs]
        super().__init__(name, _signature(taken), _signature(given))
        self._instance = instance
        self._updates: dict[str, bytes] = {}
        self._worker = worker = Worker(name + "worker", instance, buffer)
        _forget_unused_workers()
        _workers[name] = worker
        for port, watcher in enumerate(worker.watchers):
            self.connect((self, port), (worker, port))
            self.connect((self, port), watcher, (worker, len(taken) + port))
        for port in range(len(given)):
            self.connect((worker, port), (self, port))
        if not given:
            self.connect(worker, blocks.null_sink(1))
        for message_port in worker.message_ports:
            self.message_port_register_hier_in(message_port)
            self.msg_connect(self, message_port, worker, message_port)
        for handler in {each.name for each in instance.handlers}:
            setter = handler if handler.partition("_")[0] == "set" else f"set_{handler}"
            if not hasattr(self, setter):
                setattr(self, setter, partial(instance.send, handler))

    @property
    def error(self) -> Exception | None:
        """What ended the last run, if it failed: a RunError for a fault in the stream."""
        return self._worker.error

    def relative_rate(self) -> float:
        """The first output's items for each of the first input's; 1 if no such ratio is fixed."""
        rates = self._worker.rates
        return float(rates.ratios.get((0, 0), 1)) if rates else 1.0

    def send(self, handler: str, *arguments: Any) -> None:
        """Calls a handler, from any thread. "FILTER.HANDLER" chooses among the filters, and
        "HANDLER" alone reaches all that have it."""
        self._instance.send(handler, *arguments)

    def post(self, port: Any, message: Any) -> None:
        """Queues a message at a port, as for any other block. Both are PMTs."""
        self._worker.post(port, message)

    def update(self, settings: Mapping[str, Any]) -> None:
        """Sends each value to the handler that its key names, unless the last `update` did."""
        for handler, value in settings.items():
            arguments = self._instance.arguments_in(handler, value)
            call = spell_call(handler, arguments, self._instance.library)
            if self._updates.get(handler) != call:
                self.send(handler, *arguments)
                self._updates[handler] = call


def block(
    stream: Stream, *, inputs: Dtypes = None, outputs: Dtypes = None, buffer: int = DEFAULT_BUFFER
) -> Block:
    """Makes a block with a port for each input and output of the stream, and a state of its own.

    `inputs` and `outputs` ask for narrow samples, such as np.int16: a dtype for all the ports, or
    a list with a dtype or None for each. `buffer` is the least bytes for the buffer at the busiest
    port, and the others are in proportion; 0 leaves them to GNU Radio.
    """
    if not isinstance(stream, Stream):
        raise InputError(f"a block takes what millrace.compile gives, not {type(stream).__name__}")
    if not stream.inputs and not stream.outputs:
        raise InputError(f"{stream.name} has no input and no output, so nothing could connect")
    return Block(Instance(stream, inputs, outputs), whole_number(buffer, "buffer", 0))
