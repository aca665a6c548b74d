"""COCO: one JSON file a split."""

from rrdata.formats.coco.finding import find_splits
from rrdata.formats.coco.writer import CocoWriter as Writer

__all__ = ["Writer", "find_splits"]
