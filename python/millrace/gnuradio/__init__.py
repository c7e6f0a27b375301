"""Runs a stream as a block of a GNU Radio flowgraph.

top.connect(source, millrace.gnuradio.block(stream), sink)
"""

from millrace.gnuradio._block import Block, block

__all__ = ["Block", "block"]
