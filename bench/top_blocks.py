"""What the benchmarks that run a GNU Radio flowgraph share."""

import time
from typing import Any


def time_flowgraph(top: Any, buffered: list[Any], buffer: int) -> float:
    """Runs a top block to its end, and gives the seconds. The outputs of the `buffered` blocks get
    at least `buffer` bytes each, or GNU Radio's own choice if that is 0."""
    for block in buffered if buffer else []:
        block.set_min_output_buffer(buffer // block.output_signature().sizeof_stream_item(0))
    top.start()
    start = time.perf_counter()
    top.wait()
    return time.perf_counter() - start
