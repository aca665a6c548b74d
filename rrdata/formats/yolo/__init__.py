"""YOLO and Darknet: a text file an image, with boxes as shares of its size."""

from rrdata.formats.yolo.finding import find_beside_images, find_splits
from rrdata.formats.yolo.writer import YoloWriter as Writer

__all__ = ["Writer", "find_beside_images", "find_splits"]
