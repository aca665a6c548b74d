"""How a JPEG's scan is coded, as tables for the compiled loops. All that they rely on is checked here."""

import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rrdata.geometry import Ints, Size
from rrdata.imaging import jpeg
from rrdata.imaging.windows.scan import DC_SIZES, END_OF_BLOCK, FIRST_BITS, INVALID, LENGTH_BITS, LONGEST_CODE

_BLOCK_SIDE, _MAX_BLOCKS, _MAX_SYMBOLS = 8, 10, 256
_AC = 0x10  # in a Huffman table's number
_SIXTEEN_ZEROS = 0xF0


class Coding(NamedTuple):
    """What is the same for all files with one header."""

    mcu_size: Size  # in pixels
    is_subsampled: tuple[bool, bool]  # across and down
    components: int
    restart_interval: int  # in MCUs; 0 if there are no restart markers
    blocks: Ints  # a row for each block of an MCU: its component, and where its DC and AC lookups start
    lookups: Ints  # see `_lookup`
    dc_codes: Ints  # (components, DC_SIZES, 2): the code and its length
    before_size: bytes  # the header of a spliced JPEG, up to its height and width
    after_size: bytes


@lru_cache(maxsize=64)
def coding_of(header: jpeg.Header) -> Coding | None:
    """The coding that `header` gives; None unless it is one 8-bit sequential scan, of grey or colour."""
    (kind, frame), scan, count = header.frame, header.segments[-1][1], header.bands
    if kind not in jpeg.SEQUENTIAL_FRAMES or header.bits != 8 or count not in (1, 3):
        return None
    if (len(frame), len(scan), scan[0]) != (6 + 3 * count, 4 + 2 * count, count) or frame[6::3] != scan[
        1:-3:2
    ]:
        return None
    # With one component an MCU is one block, whatever the frame says.
    sampling = [divmod(factors, 16) for factors in frame[7::3]] if count > 1 else [(1, 1)]
    across, down = zip(*sampling, strict=True)
    owners = [component for component, (wide, high) in enumerate(sampling) for _ in range(wide * high)]
    numbers = [(choice >> 4, _AC | choice & 15) for choice in scan[2:-3:2]]
    tables = _tables_in(header, {number for pair in numbers for number in pair})
    if tables is None or len(owners) > _MAX_BLOCKS or 0 in across + down:
        return None

    completed = {number: table if number >= _AC else _completed(table) for number, table in tables.items()}
    if not all(map(_fits_code_space, completed.values())):
        return None
    # The walk uses the file's own tables, since an added code in its scan is damage.
    lookups = [_lookup(table, number >= _AC) for number, table in tables.items()]
    starts = dict(zip(tables, np.cumsum([0, *map(len, lookups)]).tolist(), strict=False))
    # The file's own segments stay, and later ones override them, so libjpeg finds the same faults in both.
    kept = list(header.segments[:-1])
    kept.remove(header.frame)
    kept += [(jpeg.HUFFMAN_TABLES, bytes([dc]) + completed[dc]) for dc in completed if dc < _AC]
    kept.append((jpeg.RESTART_INTERVAL, bytes(2)))
    frame_and_scan = jpeg.join([header.frame, header.segments[-1]])
    return Coding(
        mcu_size=(_BLOCK_SIDE * max(across), _BLOCK_SIDE * max(down)),
        is_subsampled=(min(across) < max(across), min(down) < max(down)),
        components=count,
        restart_interval=int.from_bytes(dict(header.segments).get(jpeg.RESTART_INTERVAL, b"")[:2]),
        blocks=np.array(
            [(owner, *(starts[number] for number in numbers[owner])) for owner in owners], np.int64
        ),
        lookups=np.concatenate(lookups),
        dc_codes=np.array([_dc_codes(completed[dc]) for dc, _ in numbers], np.int64),
        before_size=jpeg.START + jpeg.join(kept) + frame_and_scan[:5],
        after_size=frame_and_scan[9:],
    )


def spliced_file(coding: Coding, size: Size, bits: bytes) -> bytes:
    """A JPEG of `size` in this `coding`, whose scan is `bits`."""
    stuffed = bits.replace(b"\xff", b"\xff\0")
    return b"".join(
        [coding.before_size, struct.pack(">HH", *size[::-1]), coding.after_size, stuffed, jpeg.END]
    )


def _tables_in(header: jpeg.Header, wanted: set[int]) -> dict[int, bytes] | None:
    """The wanted Huffman tables, each as 16 counts of codes by length and then its symbols."""
    found = {}
    for marker, content in header.segments:
        while marker == jpeg.HUFFMAN_TABLES and content:
            end = 1 + LONGEST_CODE + sum(content[1 : 1 + LONGEST_CODE])
            if end > len(content) or end > 1 + LONGEST_CODE + _MAX_SYMBOLS - DC_SIZES * (content[0] < _AC):
                return None
            found[content[0]], content = content[1:end], content[end:]
    return {number: found[number] for number in sorted(wanted)} if wanted <= found.keys() else None


def _completed(table: bytes) -> bytes:
    """An optimised DC table may lack a size that a new difference needs. Longest codes move no others."""
    missing = bytes(size for size in range(DC_SIZES) if size not in table[LONGEST_CODE:])
    last = LONGEST_CODE - 1
    return table[:last] + bytes([min(table[last] + len(missing), 255)]) + table[LONGEST_CODE:] + missing


def _fits_code_space(table: bytes) -> bool:
    counts = table[:LONGEST_CODE]
    used = sum(count << (LONGEST_CODE - length) for length, count in enumerate(counts, 1))
    return used < 1 << LONGEST_CODE and sum(counts) == len(table) - LONGEST_CODE


def _lengths_and_symbols(table: bytes) -> tuple[Ints, Ints]:
    numbers = np.frombuffer(table, np.uint8).astype(np.int64)
    return np.arange(1, LONGEST_CODE + 1).repeat(numbers[:LONGEST_CODE]), numbers[LONGEST_CODE:]


@lru_cache(maxsize=64)
def _dc_codes(table: bytes) -> list[tuple[int, int]]:
    codes: dict[int, tuple[int, int]] = {}
    code, symbols = 0, iter(table[LONGEST_CODE:])
    for length, count in enumerate(table[:LONGEST_CODE], 1):
        codes |= {next(symbols): (code + offset, length) for offset in range(count)}
        code = (code + count) << 1
    return [codes[size] for size in range(DC_SIZES)]


@lru_cache(maxsize=64)
def _lookup(table: bytes, is_ac: bool) -> Ints:
    """What the next bits mean, indexed by the first `FIRST_BITS` of them.

    A DC entry holds the size of the difference above the code's length. An AC entry holds the coefficients
    that it passes above the bits that it takes. For a longer code the entry is negative, and points to a
    second table, which the rest of the 16 bits index.
    """
    lengths, symbols = _lengths_and_symbols(table)
    if is_ac:
        zeros, sizes = symbols >> 4, symbols & 15
        passed = np.where((sizes == 0) & (symbols != _SIXTEEN_ZEROS), END_OF_BLOCK, zeros + 1)
        entries = passed << LENGTH_BITS | (lengths + sizes)
    else:
        entries = symbols << LENGTH_BITS | lengths
    short = int(lengths.searchsorted(FIRST_BITS, side="right"))
    first = entries[:short].repeat(1 << (FIRST_BITS - lengths[:short]))
    second = entries[short:].repeat(1 << (LONGEST_CODE - lengths[short:]))
    first_size, second_size = 1 << FIRST_BITS, 1 << (LONGEST_CODE - FIRST_BITS)
    pointers = np.arange(first_size, first_size + len(second), second_size)
    lookup = np.full(first_size + len(pointers) * second_size, INVALID << LENGTH_BITS, np.int16)
    lookup[: len(first)] = first
    lookup[len(first) : len(first) + len(pointers)] = -pointers
    lookup[first_size : first_size + len(second)] = second
    return lookup
