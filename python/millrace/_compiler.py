"""millrace.compile."""

import os
from collections.abc import Sequence
from typing import Any

from millrace._errors import CompileError, InputError
from millrace._library import AUTOMATIC, Library, warn
from millrace._recipe import Recipe, is_text
from millrace._spelling import spell_parameter
from millrace._stream import Stream


def compile(
    source_or_path: str | os.PathLike[str],
    top: str | None = None,
    device: str | int = "auto",
    *,
    flags: Sequence[str | os.PathLike[str]] = (),
    **parameters: Any,
) -> Stream:
    """Compiles a StreamIt program, or takes it from the cache.

    `top` names the top-level stream, and `parameters` are its own: numbers, text, and arrays of
    any dimension. `device` is a value of --device. `flags` are further words for the compiler,
    such as "--strict-float" or the C file of a native function.
    """
    if isinstance(flags, str):
        raise CompileError(f"flags takes a list of words, such as {flags.split()}")
    words = [os.fspath(flag) for flag in flags] + ([] if top is None else [f"--top={top}"])
    arrays = []
    for name, value in sorted(parameters.items()):
        try:
            setting = f"{name}={spell_parameter(value)}"
        except InputError as error:
            raise CompileError(f"cannot use the parameter {name}: {error}") from None
        # Text may hold a line break, and an array may be too long for a command line.
        if isinstance(value, str | os.PathLike):
            words += ["-D", setting]
        else:
            arrays.append(setting + "\n")
    path, text = os.fspath(source_or_path), b""
    if is_text(source_or_path):
        path, text = "-", path.encode(errors="replace")
    elif path == "-":
        path = "./-"
    recipe = Recipe(path, text, tuple(words), "".join(arrays), os.getcwd())
    binary, warnings = recipe.build()
    for warning in warnings:
        warn(warning)
    stream = Stream(Library.load(binary), str(device), recipe)
    if stream.device not in AUTOMATIC:
        stream._open_device()
    return stream
