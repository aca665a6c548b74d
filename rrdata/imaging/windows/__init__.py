"""Decoding only a window of a JPEG, with exactly the pixels of the whole decode.

A JPEG is a grid of MCUs, each a few 8x8 blocks, written row by row as codes of varying length. Nothing marks
where an MCU starts, and each block's mean (DC) is stored as the difference from the one before. So even
libraries that crop while they decode must read all that lies above the window.

Here the codes are walked once, and an index keeps a checkpoint every few MCUs: the position in bits, and each
component's running DC. To read a window, the bits of its MCUs are found from the nearest checkpoints and
spliced into a small JPEG, which libjpeg decodes. Only the first MCU of each stretch needs new DC differences.

`coding` turns a header into tables, `scan` has the compiled loops, and `reader` joins them to the cache.
"""

from rrdata.imaging.windows.reader import WindowReader

__all__ = ["WindowReader"]
