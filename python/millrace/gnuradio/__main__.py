"""Prints the folder that holds the block's definition for the Companion, for GRC_BLOCKS_PATH."""

from pathlib import Path

print(Path(__file__).parent)
