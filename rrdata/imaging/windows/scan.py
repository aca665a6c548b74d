"""Compiled loops that walk a JPEG's scan, index it and splice it.

Numba checks no index, so these loops do: they trust the tables from `coding`, and neither the file nor the
checkpoints. Each returns -1 on meeting anything unexpected. Positions are in bits. The walk reads a copy of
the scan without the zero byte that follows each 0xFF in the file; restart markers stay in that copy.

A checkpoint is int16: the two halves of the position in the file, then each component's running DC.
"""

from typing import Any

import numpy as np

from rrdata.geometry import Ints
from rrdata.utils import compiled

LONGEST_CODE, FIRST_BITS, LENGTH_BITS = 16, 10, 5
DC_SIZES = 12  # a difference has from 0 to 11 bits
END_OF_BLOCK, INVALID = 128, 512  # as coefficients passed; both end the block, and only one is a fault
SLACK = 512  # bytes after a buffer's content: more than one block can take, and a read of eight beyond it
MAX_FILE_BYTES = 2**29  # so that a position fits in 32 bits
_MAX_DC = 1024
_FIRST_RESTART = 0xFFD0
_COPIED_AT_ONCE = 56  # bits
_ZERO: Any = np.int64(0)  # given a literal 0, Numba would compile each callee a second time

_BYTES, _SPACE = "Array(uint8, 1, 'C', readonly=True)", "uint8[::1]"
_CODING = "int64[:, ::1], int16[::1], int64"  # blocks, lookups, restart interval
_POSITION, _MCU, _DC = 0, 1, 2  # a walker's state; each component has a DC


@compiled
def _peek(data: Ints, position: int) -> int:
    """At least 57 bits from `position` on, at the top of an int64."""
    at, word = (position >> 3) & 0xFFFFFFFF, 0  # the mask spares the test for a negative index
    for offset in range(8):
        word = word << 8 | data[at + offset]
    return word << (position & 7)


@compiled
def _put(out: Ints, position: int, bits: int, count: int) -> int:
    """Write the low `count` of `bits`, at most 56, and zeros after them. Returns the next position."""
    at, used = (position >> 3) & 0xFFFFFFFF, position & 7
    word = (out[at] >> (8 - used) << count | bits & ((1 << count) - 1)) << 1 << (63 - used - count)
    for offset in range(8):
        out[at + offset] = word >> (56 - 8 * offset) & 0xFF
    return position + count


@compiled
def _copy(data: Ints, start: int, end: int, out: Ints, position: int) -> int:
    if start < 0 or end < start or position + end - start > 8 * (len(out) - SLACK):
        return -1
    while start < end:
        count = min(end - start, _COPIED_AT_ONCE)
        position = _put(out, position, _peek(data, start) >> (64 - count), count)
        start += count
    return position


@compiled
def _unstuff(file: Ints, start: int, end: int, data: Ints, length: int) -> int:
    """Append the file's bytes `start` to `end` to the `length` bytes of `data`; return the new length."""
    if start < 0 or end < start or end > len(file) or length + end - start > len(data) - SLACK:
        return -1
    previous = 0
    for at in range(start, end):
        byte = file[at & 0xFFFFFFFF]
        data[length & 0xFFFFFFFF] = byte
        length += (previous != 0xFF) | (byte != 0)
        previous = byte
    return length


@compiled
def _entry(lookups: Ints, start: int, bits: int) -> int:
    start &= 0xFFFFFF
    entry = lookups[start + (bits >> (64 - FIRST_BITS) & (1 << FIRST_BITS) - 1)]
    if entry < 0:
        entry = lookups[start - entry + (bits >> (64 - LONGEST_CODE) & (1 << LONGEST_CODE - FIRST_BITS) - 1)]
    return entry


@compiled
def _block(data: Ints, position: int, lookups: Ints, dc_start: int, ac_start: int) -> tuple[int, int, int]:
    """A block's DC difference, where its AC codes start, and where they end."""
    bits = _peek(data, position)
    entry = _entry(lookups, dc_start, bits)
    length, size = entry & (1 << LENGTH_BITS) - 1, entry >> LENGTH_BITS
    if size >= DC_SIZES:
        return 0, 0, -1
    ones = (1 << size) - 1
    difference = bits >> (64 - length - size) & ones
    if difference <= ones >> 1:
        difference -= ones
    middle = position = position + length + size
    coefficient = 1
    while coefficient < 64:
        entry = _entry(lookups, ac_start, _peek(data, position))
        position += entry & (1 << LENGTH_BITS) - 1
        coefficient += entry >> LENGTH_BITS
    return difference, middle, position if coefficient < INVALID else -1


@compiled
def _restart(data: Ints, state: Ints, interval: int) -> bool:
    """Pass the restart marker before the next MCU, if one is due."""
    if interval and state[_MCU] and state[_MCU] % interval == 0:
        position = (state[_POSITION] + 7) & ~7
        state[_POSITION] = position + 16
        for column in range(_DC, len(state)):
            state[column] = 0
        return _peek(data, position) >> 48 & 0xFFFF == _FIRST_RESTART + (state[_MCU] // interval - 1) % 8
    return True


@compiled
def _walk(data: Ints, length: int, state: Ints, to: int, blocks: Ints, lookups: Ints, interval: int) -> bool:
    """Move `state` on to the start of MCU `to`, within `length` bytes of `data`."""
    while state[_MCU] < to:
        if not _restart(data, state, interval):
            return False
        position = state[_POSITION]
        for block in range(len(blocks)):
            difference, _, position = _block(data, position, lookups, blocks[block, 1], blocks[block, 2])
            state[_DC + blocks[block, 0]] += difference
            if not (0 <= position <= 8 * length and -_MAX_DC <= state[_DC + blocks[block, 0]] < _MAX_DC):
                return False
        state[_POSITION] = position
        state[_MCU] += 1
    return True


@compiled(
    f"int64({_BYTES}, int64, int64, int64, {_CODING}, {_SPACE}, int64[::1], int16[:, ::1])", allocates=False
)
def index(
    file: Ints,
    start: int,
    mcus: int,
    step: int,
    blocks: Ints,
    lookups: Ints,
    interval: int,
    data: Ints,
    state: Ints,
    checkpoints: Ints,
) -> int:
    """Walk a whole scan, note its checkpoints, and return the file's first byte after it.

    Args:
        file: the whole JPEG.
        start: the scan's first byte.
        mcus: how many it holds.
        step: MCUs from one checkpoint to the next.
        blocks: as in `Coding`.
        lookups: as in `Coding`.
        interval: the restart interval.
        data: room for the file and `SLACK`.
        state: zeros, as many as a checkpoint has numbers.
        checkpoints: to be filled; the last is at the scan's end.
    """
    length = _unstuff(file, start, len(file), data, _ZERO)
    at, passed, markers = start, 0, 0  # byte `at` of the file is byte `passed` of the data
    for number in range(len(checkpoints)):
        if length < 0 or not _walk(data, length, state, min(number * step, mcus), blocks, lookups, interval):
            return -1
        while passed < state[_POSITION] >> 3:
            if at + 2 >= len(file):
                return -1
            if file[at] == 0xFF:
                markers += file[at + 1] != 0
                at += file[at + 1] == 0
            at, passed = at + 1, passed + 1
        position = 8 * at + (state[_POSITION] & 7)
        checkpoints[number, 0], checkpoints[number, 1] = position, position >> 16
        for column in range(_DC, len(state)):
            checkpoints[number, column] = state[column]
    if markers != ((mcus - 1) // interval if interval else 0) or at + 2 > len(file):
        return -1  # the walk took a marker for data
    if state[_POSITION] & 7:
        return at + 1 if file[at] != 0xFF else at + 2 if file[at + 1] == 0 else -1
    return at


@compiled
def _position_of(checkpoints: Ints, number: int) -> int:
    return (checkpoints[number, 0] & 0xFFFF) | (checkpoints[number, 1] & 0xFFFF) << 16


@compiled
def _put_difference(out: Ints, position: int, difference: int, codes: Ints, component: int) -> int:
    size = 0
    while abs(difference) >> size:
        size += 1
    if size >= DC_SIZES or position < 0:
        return -1
    bits = codes[component, size, 0] << size | (difference - (difference < 0)) & (1 << size) - 1
    return _put(out, position, bits, codes[component, size, 1] + size)


@compiled(
    f"int64({_BYTES}, int64, Array(int16, 2, 'C', readonly=True), int64, int64, UniTuple(int64, 4), "
    f"{_CODING}, int64[:, :, ::1], {_SPACE}, int64[::1], {_SPACE})",
    allocates=False,
)
def splice(
    band: Ints,
    band_start: int,
    checkpoints: Ints,
    first_checkpoint: int,
    step: int,
    grid: tuple[int, int, int, int],
    blocks: Ints,
    lookups: Ints,
    interval: int,
    dc_codes: Ints,
    data: Ints,
    work: Ints,
    out: Ints,
) -> int:
    """Write a rectangle of MCUs to `out` as an unstuffed scan with no restarts, and return its bytes.

    Args:
        band: the part of the file that the checkpoints span, and one byte more.
        band_start: where in the file that begins.
        checkpoints: from the last one before the rectangle to the first one after it.
        first_checkpoint: the number of the first of them.
        step: MCUs from one checkpoint to the next.
        grid: the rectangle's first MCU, its columns and rows, and the photo's columns.
        blocks: as in `Coding`.
        lookups: as in `Coding`.
        interval: the restart interval.
        dc_codes: as in `Coding`.
        data: room for the band and `SLACK`.
        work: zeros: twice as many as a checkpoint has numbers, and one for each checkpoint.
        out: room for the result and `SLACK`.
    """
    corner, columns, rows, stride = grid
    width = checkpoints.shape[1]
    state, written_dc, places = work[:width], work[width : 2 * width], work[2 * width :]
    written = _ZERO
    for row in range(rows):
        start, end = corner + row * stride, corner + row * stride + columns
        first, last = start // step - first_checkpoint, (end + step - 1) // step - first_checkpoint
        if first < 0 or last >= min(len(checkpoints), len(places)):
            return -1
        length = _ZERO
        for number in range(first, last + 1):
            position = _position_of(checkpoints, number)
            byte = (position >> 3) - band_start
            until = (_position_of(checkpoints, number + 1) >> 3) - band_start if number < last else byte + 1
            places[number] = 8 * length + (position & 7)
            length = _unstuff(band, byte, until, data, length)
            if length < 0:
                return -1

        # A stretch ends at a restart or at the row's end. Each turn seeks the end of one, copies it, and
        # then begins the next by coding its first MCU anew.
        state[_MCU], target, copy_from = -1, start, _ZERO - 1
        while True:
            if target // step * step > state[_MCU]:
                number = target // step - first_checkpoint
                state[_POSITION], state[_MCU] = places[number], target // step * step
                for column in range(_DC, width):
                    state[column] = checkpoints[number, column]
            if not _walk(data, length, state, target, blocks, lookups, interval):
                return -1
            if copy_from >= 0:
                written = _copy(data, copy_from, state[_POSITION], out, written)
                for column in range(_DC, width):
                    written_dc[column] = state[column]
            if written < 0:
                return -1
            if target == end:
                break
            if not _restart(data, state, interval):
                return -1
            for block in range(len(blocks)):
                dc = _DC + blocks[block, 0]
                difference, middle, after = _block(
                    data, state[_POSITION], lookups, blocks[block, 1], blocks[block, 2]
                )
                state[dc] += difference
                written = _put_difference(
                    out, written, state[dc] - written_dc[dc], dc_codes, blocks[block, 0]
                )
                if written < 0 or after > 8 * length:
                    return -1
                written, written_dc[dc], state[_POSITION] = (
                    _copy(data, middle, after, out, written),
                    state[dc],
                    after,
                )
                if written < 0:
                    return -1
            state[_MCU], copy_from = target + 1, state[_POSITION]
            target = min((target // interval + 1) * interval, end) if interval else end
    return _put(out, written, _ZERO - 1, -written & 7) >> 3
