"""The message ports of a block, and the handler calls that their messages stand for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pmt

from millrace._description import Handler
from millrace._errors import InputError

COMMAND_PORT = "cmd"


def ports_for(handlers: Sequence[Handler]) -> list[str]:
    """A port for each handler's name, alone and after the name of each stream around it."""
    ports = {COMMAND_PORT} if handlers else set()
    for handler in handlers:
        streams = [part.partition("[")[0] for part in handler.filter.split("/")]
        ports |= {handler.name, *(f"{stream}.{handler.name}" for stream in streams)}
    return sorted(ports)


def _is_labelled(message: Any) -> bool:
    """Whether it is a pair of a key and a value, or a PDU, and not a list."""
    if pmt.is_dict(message) or not pmt.is_pair(message):
        return False
    return bool(pmt.is_symbol(pmt.car(message)) or pmt.is_dict(pmt.car(message)))


def _elements(chain: Any) -> Iterator[Any]:
    while pmt.is_pair(chain):
        yield pmt.car(chain)
        chain = pmt.cdr(chain)
    if not pmt.is_null(chain):
        yield chain


def _value_of(message: Any) -> Any:
    if pmt.is_dict(message):
        return {str(pmt.car(item)): _value_of(pmt.cdr(item)) for item in _elements(message)}
    if _is_labelled(message):
        return _value_of(pmt.cdr(message))
    if pmt.is_pair(message):
        return [_value_of(element) for element in _elements(message)]
    value = pmt.to_python(message)
    # An edit box may send a number as its text, and a dial sends a whole one as a double.
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        else value
    )


def calls_in(port: str, message: Any) -> list[tuple[str, Any]]:
    """Each handler that the message calls, with one value that holds its arguments."""
    value = _value_of(message)
    if port != COMMAND_PORT:
        is_single = isinstance(value, dict) and len(value) == 1
        return [(port, next(iter(value.values())) if is_single else value)]
    if _is_labelled(message) and pmt.is_symbol(pmt.car(message)):
        return [(str(pmt.car(message)), value)]
    if isinstance(value, dict):
        return list(value.items())
    raise InputError(f"it takes a pair of a handler's name and a value, or a dict, not {message}")
