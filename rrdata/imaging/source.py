"""Where a canvas gets its pixels: it asks for a rectangle at a scale, and never for all of them."""

from abc import ABC, abstractmethod

import cv2

from rrdata.geometry import Pixels, Size, Window


class Source(ABC):
    """Pixels of a known `size`, which may not have been decoded yet."""

    size: Size

    def read(self, window: Window, size: Size) -> Pixels:
        """The pixels in `window`, area-filtered down to `size`. They may be shared: do not edit them."""
        pixels = self._read(window)
        return (
            pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        )

    def read_all(self) -> Pixels:
        """Every pixel, for what must see the whole picture once, such as the road estimate."""
        return self._read((0, 0, *self.size))

    @property
    def is_decoded(self) -> bool:
        """Whether the whole picture is held in memory."""
        return True

    def forget(self) -> None:  # noqa: B027  # only files have anything to free
        """Free whatever can be decoded again."""

    def prepare(self) -> None:  # noqa: B027  # only files have anything to prepare
        """Do now, on this thread, whatever makes later windows quick to read."""

    @abstractmethod
    def _read(self, window: Window) -> Pixels: ...


class ArraySource(Source):
    """`pixels`, an (H, W, 3) uint8 RGB array, which is not copied."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels, self.size = pixels, (pixels.shape[1], pixels.shape[0])

    def _read(self, window: Window) -> Pixels:
        left, top, right, bottom = window
        return self._pixels[top:bottom, left:right]
