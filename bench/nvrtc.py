"""NVIDIA's compiler, which needs no card."""

import ctypes
import functools
from pathlib import Path


@functools.cache
def load(toolkit: Path) -> ctypes.CDLL:
    # NVRTC asks the loader for its other half by name.
    ctypes.CDLL(str(max(toolkit.glob("lib/libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(max(toolkit.glob("lib/libnvrtc.so.*"))))


def compile_text(toolkit: Path, text: bytes, *options: str) -> tuple[int, str]:
    """Gives NVRTC's status, which is 0 for success, and its log."""
    nvrtc, program, size = load(toolkit), ctypes.c_void_p(), ctypes.c_size_t()
    words = [word.encode() for word in ["--fmad=false", "--no-cache", "-w", *options]]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"plan.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status, log.value.decode(errors="replace")
