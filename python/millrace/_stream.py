"""A compiled stream, and the state of the signals that go through it."""

import math
import os
import threading
import time
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from millrace import _display, _native
from millrace._call import Call, check, whole_number
from millrace._description import Handler, Port
from millrace._errors import InputError, RunError
from millrace._library import FINISH, FRESH, ONLY_SENDS, TAKE_ALL, Library
from millrace._recipe import Recipe
from millrace._spelling import spell_call
from millrace._views import HOST, NUMPY, Home

# A call on several signals that is shorter than this does not pay for starting threads.
_SHORT_SECONDS = 300e-6


@dataclass
class _Progress:
    """Of the signals that `process` has begun and `finish` has not ended."""

    instances: tuple[object, ...]  # one for each signal
    signals: tuple[int, ...]
    home: Home
    has_more: bool = False
    problem: str = ""  # why they cannot go on
    # Of several signals: the items so far at each input, and then at each output.
    moved: list[int] = field(default_factory=list)


class Stream:
    """What `millrace.compile` returns. Any thread may use it.

    `copy.copy` and `pickle` give an independent stream with the same settings.
    """

    __module__ = "millrace"

    def __init__(self, library: Library, device: str, recipe: Recipe) -> None:
        self._library = library
        self._device = device
        self._recipe = recipe
        self._settings: tuple[bytes, ...] = ()  # the handler calls that every signal starts with
        self._progress: _Progress | None = None
        self._seconds_per_item = math.inf  # in the last call on several signals
        self._trial: tuple[object] | None = None  # tries each setting
        self._forget_instances()
        _streams.add(self)

    @property
    def name(self) -> str:
        """Of the top-level stream."""
        return self._library.name

    @property
    def device(self) -> str:
        return self._device

    @property
    def inputs(self) -> tuple[Port, ...]:
        """In the order that a call takes them."""
        return self._library.inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """In the order that a call returns them."""
        return self._library.outputs

    @property
    def handlers(self) -> tuple[Handler, ...]:
        return self._library.handlers

    @property
    def is_static(self) -> bool:
        """Whether every filter has static rates."""
        return self._library.is_static

    @property
    def has_more(self) -> bool:
        """Whether the last `process` or `finish` had more output than its `out` could hold."""
        return self._progress is not None and self._progress.has_more

    def __call__(self, *inputs: Any, out: Any = None, iterations: int | None = None) -> Any:
        """Runs whole signals from a fresh state, and leaves any that `process` has begun alone.

        It takes an array for each input or, if there is no input, the number of items to make. It
        returns an array, a tuple of them if there are several outputs, or None if there is none.
        `iterations` ends the run early, as -i does.
        """
        call = self._prepare(inputs, out, has_end=iterations is not None)
        threads = self._threads_for(call)
        is_serial = _fill_the_cores(threads)
        if iterations is None:
            instances = self._borrow(threads, is_serial)
        else:
            limit = whole_number(iterations, "iterations", 1)
            create = self._library.create
            instances = tuple(create(self._device, is_serial, limit) for _ in range(threads))
        is_endless = not call.inputs and iterations is None
        flags = FRESH if is_endless else FRESH | FINISH
        try:
            if out is None:
                call.allocate(call.bounds(instances[0], flags))
            result = self._run(call, instances, threads, flags, self._settings)
            if call.has_more and not is_endless and call.count is None:
                bounds = list(call.bounds(instances[0], flags))
                needs = "" if None in bounds else f"; the outputs need {bounds} items"
                raise InputError(f"out is too short{needs}")
            return result
        finally:
            if iterations is None:
                self._idle[is_serial] += instances

    def process(self, *chunks: Any, out: Any = None) -> Any:
        """Takes the next chunk of each input, of any length, and returns the output that is ready.

        With `out`, it returns the part that was filled. What does not fit comes out of the next
        call, and `has_more` says so.
        """
        call = self._prepare(chunks, out, has_end=False)
        with self._lock:
            return self._advance(call, TAKE_ALL)

    def finish(self, *, out: Any = None) -> Any:
        """Ends the input, and returns the rest of the output. The next chunk begins a new signal.

        With `out`, call it again for as long as `has_more` is true.
        """
        with self._lock:
            progress = self._progress or _Progress((), (), NUMPY)
            call = Call.empty(self._library, progress.signals, progress.home)
            if out is not None:
                call.write_into(out)
            if not call.inputs and not call.library.outputs:
                return None
            result = self._advance(call, TAKE_ALL | FINISH if call.inputs else 0)
            if not call.has_more or not call.inputs:
                self._end_signals()
            return result

    def reset(self) -> None:
        """Drops the signals that `process` has begun, and undoes every `send`."""
        with self._lock:
            self._end_signals()
            self._settings = ()

    def send(self, handler: str, *arguments: Any) -> None:
        """Calls a handler, named as "FILTER.HANDLER", with numbers and arrays. "HANDLER" alone
        reaches every filter that has it.

        Between two chunks, the call applies to the rest of those signals. At any other time it is a
        setting, with which every later signal starts until `reset`.
        """
        calls: tuple[bytes, ...] = (spell_call(handler, arguments, self._library),)
        with self._lock:
            if progress := self._progress:
                _check_progress(progress)
                count = len(progress.instances)
                status, _, message, _ = _native.run(
                    progress.instances, count, 1, [], ONLY_SENDS, calls
                )
                check(status, message)
                return
            # An instance of its own tries each setting, so that a bad one is refused at once.
            trial, self._trial = self._trial, None
            if trial and self._settings:
                flags, tried = ONLY_SENDS, calls
            else:
                flags, tried = ONLY_SENDS | FRESH, self._settings + calls
            trial = trial or (self._library.create("host", is_serial=True, is_quiet=True),)
            status, _, message, _ = _native.run(trial, 1, 1, [], flags, tried)
            check(status, message)
            self._trial, self._settings = trial, self._settings + calls

    def graph(self, form: str = "text") -> str:
        """The graph and its mapping, as --dump-graph prints them: text, dot, svg or json."""
        return _display.dump(self._recipe, self._library, form)

    def __repr__(self) -> str:
        return f"<millrace.Stream {_display.signature(self._library)}>"

    def _repr_html_(self) -> str:
        return _display.html(self._recipe, self._library)

    def __reduce__(self) -> tuple[Any, ...]:
        """The compiled code travels too, so the other side needs no source, cache or compiler."""
        state = self._settings, self._progress is not None
        return Stream, (self._library, self._device, self._recipe), state

    def __setstate__(self, state: tuple[tuple[bytes, ...], bool]) -> None:
        self._settings, was_under_way = state
        if was_under_way:
            self._abandon_signals("the stream was copied while a signal was under way")

    def _forget_instances(self) -> None:
        self._lock = threading.RLock()
        # By whether they are serial. A list's pop and += are atomic, so whole signals need no lock.
        self._idle: dict[bool, list[object]] = {False: [], True: []}
        self._trial = None

    def _abandon_signals(self, problem: str) -> None:
        self._progress = _Progress((), (), NUMPY, problem=problem)

    def _open_device(self) -> None:
        self._idle[False] += self._borrow(1, False)

    def _prepare(self, given: tuple[Any, ...], out: Any, has_end: bool) -> Call:
        call = Call(self._library, given)
        if out is not None:
            call.write_into(out)
        elif not given and self.outputs and not has_end:
            raise InputError(f"{self.name} has no input, so give the number of items to make")
        return call

    def _threads_for(self, call: Call) -> int:
        """That take signals side by side. One keeps prints in order, and is all a card needs."""
        if not call.signals or self._library.prints or call.home.ordinal != HOST:
            return 1
        if self._seconds_per_item * _items_of(call) < _SHORT_SECONDS:
            return 1
        return max(1, min(call.signal_count, _cores()))

    def _borrow(self, count: int, is_serial: bool) -> tuple[object, ...]:
        idle = self._idle[is_serial]
        instances: list[object] = []
        while len(instances) < count:
            try:
                instances.append(idle.pop())
            except IndexError:
                instances.append(self._library.create(self._device, is_serial))
        return tuple(instances)

    def _run(
        self,
        call: Call,
        instances: tuple[object, ...],
        threads: int,
        flags: int,
        calls: tuple[bytes, ...],
    ) -> Any:
        if not call.signals:
            return call.run(instances, threads, flags, calls)
        start = time.perf_counter()
        result = call.run(instances, threads, flags, calls)
        self._seconds_per_item = (time.perf_counter() - start) * threads / _items_of(call)
        return result

    def _advance(self, call: Call, flags: int) -> Any:
        progress, calls = self._progress, self._settings
        if progress:
            _check_progress(progress)
            if call.signals != progress.signals:
                raise InputError(
                    f"the leading axes were {progress.signals}, and are now {call.signals}; "
                    "finish() or reset() comes between different signals"
                )
            calls = ()
        else:
            count = max(1, call.signal_count)
            instances = self._borrow(count, _fill_the_cores(count))
            progress = _Progress(instances, call.signals, call.home)
            progress.moved = [0] * (len(self.inputs) + len(self.outputs))
            flags |= FRESH
        if not call.out and call.signals and self.is_static and not flags & FINISH:
            call.allocate(_whole_iterations(call, progress.moved))
        elif not call.out:
            call.allocate(call.bounds(progress.instances[0], flags))
        try:
            result = self._run(call, progress.instances, self._threads_for(call), flags, calls)
        except InputError:
            raise
        except BaseException as error:
            # Some signals may have taken their chunk, and others not.
            progress.problem = f"an earlier call failed with {type(error).__name__}: {error}"
            self._progress = progress
            raise
        if call.signals:
            counts = [chunk.length for chunk in call.inputs] + call.written
            for place, count in enumerate(counts):
                progress.moved[place] += count
        progress.home, progress.has_more = call.home, call.has_more and bool(call.out)
        self._progress = progress
        return result

    def _end_signals(self) -> None:
        """Only a single instance is kept for reuse, since there may be thousands."""
        progress, self._progress = self._progress, None
        if progress and not progress.signals:
            self._idle[False] += progress.instances


def _cores() -> int:
    named = os.environ.get("MILLRACE_THREADS", "")
    return int(named) if named.isdecimal() and int(named) else len(os.sched_getaffinity(0))


def _fill_the_cores(instances: int) -> bool:
    """If so many do, each had better keep to one thread."""
    return instances > 1 and 2 * instances > _cores()


def _items_of(call: Call) -> int:
    return max(1, call.signal_count) * (1 + sum(chunk.length for chunk in call.inputs))


def _whole_iterations(call: Call, moved: list[int]) -> list[int]:
    """The items that each output is sure to get. With room for more, a result of several signals
    could have gaps between them, which JAX refuses."""
    inputs, outputs = call.library.inputs, call.library.outputs
    completed = [
        (before + chunk.length - (port.startup or 0)) // port.per_iteration
        for port, chunk, before in zip(inputs, call.inputs, moved, strict=False)
        if port.per_iteration
    ]
    count = min(completed, default=0)
    totals = [(port.startup or 0) + count * (port.per_iteration or 0) for port in outputs]
    given = moved[len(inputs) :]
    return [max(0, a - b) if count > 0 else 0 for a, b in zip(totals, given, strict=True)]


def _check_progress(progress: _Progress) -> None:
    if progress.problem:
        raise RunError(f"call reset() first, since {progress.problem}")


_streams: WeakSet[Stream] = WeakSet()


def _note_fork() -> None:
    """An instance has threads, which a fork leaves behind, as it may the holder of a lock."""
    for stream in list(_streams):
        stream._forget_instances()
        if stream._progress:
            stream._abandon_signals("the process forked while a signal was under way")


os.register_at_fork(after_in_child=_note_fork)
