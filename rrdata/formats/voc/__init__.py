"""Pascal VOC: an XML file an image."""

from rrdata.formats.voc.finding import find_beside_images, find_splits
from rrdata.formats.voc.writer import VocWriter as Writer

__all__ = ["Writer", "find_beside_images", "find_splits"]
