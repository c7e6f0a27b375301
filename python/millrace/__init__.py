"""Compiles StreamIt programs, and runs them on arrays.

stream = millrace.compile("lowpass.str", cutoff=3000)
y = stream(x)
"""

import importlib
from typing import Any

from millrace._compiler import compile
from millrace._description import Handler, Parameter, Port
from millrace._errors import CompileError, InputError, RunError, StreamWarning
from millrace._stream import Stream
from millrace._views import Array

__all__ = [
    "Array",
    "CompileError",
    "Handler",
    "InputError",
    "Parameter",
    "Port",
    "RunError",
    "Stream",
    "StreamWarning",
    "compile",
]


def __getattr__(name: str) -> Any:
    """millrace.gnuradio needs GNU Radio, so it is imported when it is first used."""
    if name == "gnuradio":
        return importlib.import_module("millrace.gnuradio")
    raise AttributeError(f"module 'millrace' has no attribute '{name}'")
