"""Writes Python's values as the compiler and the run time read them, with every digit."""

import numbers
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from millrace._description import Handler
from millrace._errors import InputError
from millrace._library import Library
from millrace._views import HOST, has_masked_items, numpy_of, view_of_dlpack


def _plain(value: Any) -> Any:
    """A number, or nested lists of them. Lists stay out of NumPy, which would round a long integer
    that stands beside a float."""
    if isinstance(value, list | tuple | range):
        return [_plain(element) for element in value]
    if isinstance(value, numbers.Number) and not isinstance(value, np.generic):
        return value
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        view = view_of_dlpack(value)
        if view.ordinal != HOST:
            raise InputError("it is on a card; move it to the host")
        value = numpy_of(view)
    if has_masked_items(value):
        raise InputError("it has masked items; pass x.filled(0)")
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise InputError(f"it must be a number or an array of numbers, not {type(value).__name__}")
    return array.tolist()


def _spell(value: Any) -> str:
    if isinstance(value, list):
        is_plain = set(map(type, value)) <= {int, float}  # which is far quicker for long taps
        return "{" + ",".join(map(repr, value) if is_plain else map(_spell, value)) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if value.imag:
        return f"{float(value.real)!r}{float(value.imag):+}i"
    return repr(float(value.real))


def spell_parameter(value: Any) -> str:
    """As -D takes it."""
    return os.fspath(value) if isinstance(value, str | os.PathLike) else _spell(_plain(value))


def _spell_argument(value: Any, is_complex: bool) -> Iterator[str]:
    if isinstance(value, list):
        for element in value:
            yield from _spell_argument(element, is_complex)
    elif is_complex or value.imag:
        yield from (_spell(float(value.real)), _spell(float(value.imag)))
    else:
        yield _spell(int(value) if isinstance(value, bool) else value.real)


def find_handlers(target: str, library: Library) -> list[Handler]:
    """Those that "FILTER.HANDLER" or "HANDLER" may name. The run time has the last word."""
    path, _, name = target.rpartition(".")
    return [each for each in library.handlers if each.name == name and path in each.filter]


def no_such_handler(target: object, library: Library) -> InputError:
    names = ", ".join(sorted({each.name for each in library.handlers if each.is_callable}))
    return InputError(f"{library.name} has no handler {target}; it has {names or 'none'}")


def spell_call(target: str, arguments: Sequence[Any], library: Library) -> bytes:
    """As --send takes it. A complex parameter takes two numbers there, even for a real value."""
    if not isinstance(target, str) or ("." not in target and not find_handlers(target, library)):
        raise no_such_handler(target, library)
    signatures = {each.parameters for each in find_handlers(target, library)}
    signatures = {parameters for parameters in signatures if len(parameters) == len(arguments)}
    words: list[str] = []
    for place, argument in enumerate(arguments):
        types = {parameters[place].type.partition("[")[0] for parameters in signatures}
        try:
            value = _plain(argument)
        except InputError as error:
            raise InputError(f"cannot send argument {place + 1} to {target}: {error}") from None
        words += _spell_argument(value, bool(types) and types <= {"complex", "dcomplex"})
    target = target if "." in target else f"{library.name}.{target}"
    return (f"{target}={','.join(words)}" if arguments else target).encode()
