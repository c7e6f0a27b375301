"""What the benchmarks that run a GNU Radio flowgraph share."""

import subprocess
import time
from pathlib import Path
from typing import Any


def tune_volk(folder: Path) -> None:
    """GNU Radio's kernels are VOLK's, which runs the fastest of each once it is profiled. A process
    finds the profile if its VOLK_CONFIGPATH is the folder."""
    if not (folder / "volk").exists():
        (folder / "volk").mkdir()
        words = ["volk_profile", "-p", str(folder / "volk"), "-v", "8192", "-i", "3000"]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)


def time_flowgraph(top: Any, buffered: list[Any], buffer: int) -> float:
    """Runs a top block to its end, and gives the seconds. The outputs of the `buffered` blocks get
    at least `buffer` bytes each, or GNU Radio's own choice if that is 0."""
    for block in buffered if buffer else []:
        block.set_min_output_buffer(buffer // block.output_signature().sizeof_stream_item(0))
    top.start()
    start = time.perf_counter()
    top.wait()
    return time.perf_counter() - start
