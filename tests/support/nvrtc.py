"""Has NVIDIA's own compiler check the CUDA text of every GPU plan that a test builds.

MILLRACE_TEST_CUDA names a folder with NVIDIA's `lib`, and scripts/test sets it. The
texts are taken from the tests' cache, so it does not matter how a test came to build them.
"""

import hashlib
import os
import re
from pathlib import Path

from bench.nvrtc import compile_text

TOOLKIT = Path(os.environ["MILLRACE_TEST_CUDA"]) if "MILLRACE_TEST_CUDA" in os.environ else None
PRELUDE = rb"/\* Kernels made by Millrace[^\0]{0,200}The prelude for CUDA[^\0]*"
GPU_KERNELS = rb"#define SLOTS [^\0]*?#define SPACE [^\0]*"
RELOCATABLE = re.compile(rb"\x7fELF.{12}\x01\0", re.DOTALL)
# CI has time to take a longer program only through the front end, which is where the spellings of
# the two preludes could differ.
LONGEST_TO_MACHINE_CODE = 1 << 30 if "TEST_THOROUGH" in os.environ else 12000

seen_entries = set()


def errors_in(text):
    """NVRTC's log, or nothing if the text compiles."""
    is_long = len(text.rpartition(b"=" * 80)[2]) > LONGEST_TO_MACHINE_CODE
    options = ["-arch=compute_90", "--fdevice-syntax-only"] if is_long else ["-arch=sm_90"]
    status, log = compile_text(TOOLKIT, text, *options)
    return f"NVRTC error {status}: {log}" if status else ""


def texts_in(entry):
    """An object holds a plan's prelude and kernels apart. The key of built kernels, such as the
    conversions and the probes, holds both."""
    try:
        with open(entry, "rb") as file:
            data = file.read(256)
            if entry.suffix == ".compiled" and not RELOCATABLE.search(data):
                return []
            data += file.read()
    except FileNotFoundError:
        return []
    prelude = re.search(PRELUDE, data)
    if not prelude or entry.suffix == ".kernels":
        return [prelude[0]] if prelude else []
    return [prelude[0] + kernels for kernels in re.findall(GPU_KERNELS, data)]


def check_new_plans(cache):
    """Compiles each text once for all the processes that share the cache, and returns how many."""
    entries = {e for e in Path(cache).glob("millrace/*") if e.suffix in (".compiled", ".kernels")}
    texts = [text for entry in entries - seen_entries for text in texts_in(entry)]
    seen_entries.update(entries)
    count = 0
    for text in texts:
        path = Path(cache, "nvrtc", f"{hashlib.sha1(text).hexdigest()}.cu")
        if path.exists():
            continue
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text)
        errors = errors_in(text)
        assert not errors, f"{path}, from this test or one beside it: {errors}"
        count += 1
    return count
