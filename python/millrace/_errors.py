"""The package's exceptions and its warning."""

from typing import Any


class CompileError(Exception):
    """The program cannot be compiled. The text is the compiler's."""

    __module__ = "millrace"


class RunError(Exception):
    """A call of a stream has failed. The text of a fault shows its line of the source."""

    __module__ = "millrace"

    output: Any = None
    """What a call on one signal had computed before the fault."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The output may be on a card, and so unable to travel to another process.
        return type(self), self.args


class InputError(RunError, TypeError, ValueError):
    """An array or another argument does not suit the stream. The stream is as it was."""

    __module__ = "millrace"


class StreamWarning(UserWarning):
    """A warning of the compiler, or of a running stream."""

    __module__ = "millrace"
