"""VisDrone-DET: images/ and annotations/, with a row of eight numbers an object."""

from rrdata.formats.visdrone.finding import find_splits
from rrdata.formats.visdrone.writer import VisDroneWriter as Writer

__all__ = ["Writer", "find_splits"]
